"""Writing the files that a user asks for. None of their own is replaced unasked."""

from __future__ import annotations

from pathlib import Path

from labs.model.errors import UsageError


def check_replaceable(path: Path, text: str, force: bool) -> None:
    """For a file that is made to be edited, so that not even lab's own is known to be spare."""
    if not force and holds_something(path) and path.read_bytes() != text.encode(errors="replace"):
        raise UsageError(f"{path} exists, so it is not replaced.", "Name another file, or add --force.")


def holds_something(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def write_file(path: Path, text: str) -> None:
    try:
        path.write_text(text, encoding="utf-8", errors="replace", newline="\n")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
