"""Writing a recipe's lock file."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from labs.model.lock import Lock, lock_text, read_lock
from labs.store.context import Context
from labs.store.home import digest


def add_to_lock(ctx: Context, path: Path, lock: Lock) -> None:
    """Entries that are there stay: other variants and runs at the same time have their own."""
    if lock.entries.keys() - read_lock(path).entries.keys():
        try:
            with ctx.store.lock(f"lock-{digest(os.fsencode(path))[:32]}"):
                write_lock(path, lock.adding(read_lock(path).entries))
        except OSError as error:
            ctx.observer.warn(f"Cannot write {path} ({error.strerror}); the snapshot holds the lock.")


def write_lock(path: Path, lock: Lock) -> None:
    staged = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        staged.write_bytes(lock_text(lock).encode())
        os.replace(staged, path)
    finally:
        with contextlib.suppress(OSError):
            staged.unlink()
