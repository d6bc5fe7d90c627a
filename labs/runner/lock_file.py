"""Writing a recipe's lock file."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from labs.model.lock import Entry, Lock, lock_text, read_lock
from labs.store.context import Context
from labs.store.home import digest


def add_to_lock(ctx: Context, path: Path, lock: Lock, replacing: Mapping[str, Entry] = {}) -> None:
    """Entries that are there stay, but for `replacing`: other variants and parallel runs have their own."""
    if replacing or lock.entries.keys() - read_lock(path).entries.keys():
        try:
            with ctx.store.lock(f"lock-{digest(os.fsencode(path))[:32]}"):
                write_lock(path, lock.adding(read_lock(path).entries).adding(replacing))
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
