import time
from concurrent.futures import ThreadPoolExecutor

from labs.store.gc import live_pins


def test_threads_that_pin_at_once_never_sleep(ctx, monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ctx.store.pin, [ctx.store.layers / str(number) for number in range(200)]))
    assert len(live_pins(ctx.store)) == 200
    assert slept == []
