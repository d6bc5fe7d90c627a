"""What a run may have left behind."""

import contextlib
import uuid
from pathlib import Path


def marker() -> str:
    """A number to sleep for, by which a step's processes can be found from outside."""
    return f"9999.{uuid.uuid4().int % 10**12}"


def processes_with(text) -> list[int]:
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if str(text).encode() in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return found
