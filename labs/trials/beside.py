"""Work on another thread, whose progress is shown once the caller's own work has ended."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from labs.store.context import Context, Forwarding, Observer


class _HeldBack(Forwarding):
    """Keeps notes until it is released. Warnings, questions and downloads do not wait."""

    def __init__(self, observer: Observer) -> None:
        super().__init__(observer)
        self._guard = threading.Lock()
        self._notes: list[str] | None = []

    def note(self, message: str) -> None:
        with self._guard:
            (self.observer.note if self._notes is None else self._notes.append)(message)

    def release(self) -> None:
        with self._guard:
            for message in self._notes or ():
                self.observer.note(message)
            self._notes = None


@contextlib.contextmanager
def in_background(ctx: Context, work: Callable[[Context], None]) -> Iterator[None]:
    """Do `work` while the block runs, and then wait for it. If the block raises, the work is cancelled."""
    held = _HeldBack(ctx.observer)
    with ThreadPoolExecutor(1) as pool:
        try:
            done = pool.submit(work, replace(ctx, observer=held))
            yield
            held.release()
            done.result()
        except BaseException:
            ctx.cancel.set()
            raise
