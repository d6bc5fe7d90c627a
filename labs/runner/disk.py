"""Noticing that the disk was full at some moment of a step, though the step has tidied up since."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from msgspec import Struct

from labs.model.errors import LabError

_FASTEST_WRITE = 4 * 2**30
"""Bytes a second. The disk is looked at often enough that it cannot fill and empty between two looks."""
_FULL, _NEARLY_FULL, _AMPLE = 2**17, 2**24, 2**32


class Room(Struct):
    """The free space during a step, in bytes. None if the engine cannot measure it."""

    first: int | None = None
    least: int | None = None

    def note(self, free: int | None) -> None:
        if free is not None:
            self.first = free if self.first is None else self.first
            self.least = free if self.least is None else min(self.least, free)

    def ran_out(self, failed_log: bytes | None) -> bool:
        """Whether the disk was full. The end of the step's log alone does not prove it: a test may print that."""
        if failed_log is None:
            return self.least is not None and self.least < _FULL
        if self.first is not None and self.least is not None:
            was_filling = self.least < self.first / 2
            if self.least < (_NEARLY_FULL if was_filling else 8 * _FULL):
                return True
        from labs.diagnostics.shortages import tool_had_no_room

        lacked = tool_had_no_room(failed_log)
        return lacked == "quota" or (lacked == "disk" and (self.least or 0) < _AMPLE)


@contextlib.contextmanager
def watching_room(free_bytes: Callable[[], int | None]) -> Iterator[Room]:
    room, ended = Room(), threading.Event()

    def watch() -> None:
        pause = 0.0
        while not ended.wait(pause):
            began = time.monotonic()
            try:
                free = free_bytes()
            except (LabError, OSError):  # the step itself will tell what became of its container
                return
            room.note(free)
            cost = time.monotonic() - began
            # A remote daemon takes long to ask. A look that the scheduler held up must not lengthen the pause.
            least_pause = 10 * cost if cost > 0.03 else 0.0005
            pause = max(least_pause, min(0.25, (_AMPLE if free is None else free) / _FASTEST_WRITE / 2))

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield room
    finally:
        ended.set()
        watcher.join()


def disk_full() -> LabError:
    return LabError(
        "The disk ran out of space or of inodes during the step.",
        "Free some: `lab gc --all` removes what can be fetched again.",
        "disk-full",
    )
