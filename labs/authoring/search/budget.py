"""A limit on the time that a search takes."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator

from labs.model.errors import Cancelled
from labs.store.context import Context


@contextlib.contextmanager
def time_limit(ctx: Context, seconds: float | None) -> Iterator[threading.Event]:
    """Cancel the work inside after `seconds`. The event says whether it came to that. Later work runs as usual."""
    spent = threading.Event()

    def expire() -> None:
        if not ctx.cancel.is_set():
            spent.set()
            ctx.cancel.set()

    timer = threading.Timer(threading.TIMEOUT_MAX if seconds is None else seconds, expire)
    timer.start()
    try:
        yield spent
    except Cancelled:
        if not spent.is_set():
            raise
    finally:
        timer.cancel()
        timer.join()
        if spent.is_set():
            ctx.cancel.clear()
