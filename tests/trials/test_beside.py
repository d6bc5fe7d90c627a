import threading

import pytest
from msgspec.structs import replace

from labs.store.context import Observer
from labs.trials.beside import in_background


class Listener(Observer):
    def __init__(self):
        self.heard = []

    def note(self, message):
        self.heard.append(message)

    warn = note


def test_notes_wait_for_the_block_and_warnings_do_not(ctx):
    ctx, has_spoken = replace(ctx, observer=Listener()), threading.Event()

    def work(own):
        own.observer.note("held")
        own.observer.warn("urgent")
        has_spoken.set()

    with in_background(ctx, work):
        assert has_spoken.wait(10)
        ctx.observer.note("the block's")
    assert ctx.observer.heard == ["urgent", "the block's", "held"]
    assert not ctx.cancel.is_set()


def test_an_interrupt_of_the_block_ends_the_work_first(ctx):
    cancelled = []
    with pytest.raises(KeyboardInterrupt), in_background(ctx, lambda own: cancelled.append(own.cancel.wait(10))):
        raise KeyboardInterrupt
    assert cancelled == [True]


def test_an_error_of_the_work_reaches_the_caller(ctx):
    with pytest.raises(ZeroDivisionError), in_background(ctx, lambda own: 1 / 0):
        pass
