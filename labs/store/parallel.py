"""Running a few slow things at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from labs.model.errors import INTERRUPTS
from labs.store.context import Context

A = TypeVar("A")
B = TypeVar("B")


def in_parallel(ctx: Context, work: Callable[[A], B], items: Iterable[A], most: int = 8) -> list[B]:
    """Results in order. The first error is raised once the work in hand has ended; Ctrl-C ends that too."""
    items = list(items)
    if len(items) < 2:
        return [work(item) for item in items]
    pool = ThreadPoolExecutor(most)
    try:
        return list(pool.map(work, items))
    except INTERRUPTS:
        ctx.cancel.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
