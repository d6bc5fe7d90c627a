"""Writing a recipe's lock file."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from labs.model.errors import UsageError
from labs.model.lock import Entry, Lock, lock_text, read_lock
from labs.store.context import Context
from labs.store.home import digest
from labs.store.user_file import UserFile


def add_to_lock(ctx: Context, path: Path, lock: Lock, replacing: Mapping[str, Entry] = {}) -> None:
    """Entries that are there stay, but for `replacing`: other variants and parallel runs have their own."""
    if replacing or lock.entries.keys() - read_lock(path).entries.keys():
        try:
            with ctx.store.lock(f"lock-{digest(os.fsencode(path))[:32]}"):
                file = UserFile(path, replace=True)
                file.write(lock_text(lock.adding(read_lock(path).entries).adding(replacing)))
        except UsageError as error:
            ctx.observer.warn(f"{error.cause} The snapshot holds the lock.")
        except OSError as error:
            ctx.observer.warn(f"Cannot write {path}: {error.strerror}. The snapshot holds the lock.")
