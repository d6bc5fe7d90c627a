"""Checking all that is stored against its hash."""

from __future__ import annotations

import re
from collections.abc import Iterator

from labs.model.errors import UsageError
from labs.store import layers, runs
from labs.store.home import Store
from labs.store.objects import hash_file


def audit(store: Store) -> Iterator[str]:
    """Say what is damaged. All but snapshots is removed too, to be fetched or stored again when it is needed."""
    store.lease()
    for path in (*store.downloads.glob("*"), *store.objects.glob("*/*")):
        if re.fullmatch("[0-9a-f]{64}", path.name) and hash_file(path) != path.name:
            path.unlink()
            yield f"removed the damaged file {path.relative_to(store.home)}"
    for folder in store.layers.glob("[0-9a-f]" * 32):
        if not layers.is_intact(folder):
            info = layers.layer_info(folder)
            layers.evict(store, folder)
            yield f"removed the damaged layer {info.label if info else folder.name}"
    for name in runs.run_names(store):
        try:
            runs.load_run(store, name)
        except UsageError as error:
            yield error.cause
