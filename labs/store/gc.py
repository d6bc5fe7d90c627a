"""Freeing disk. Snapshots go only when asked for, and what a live process has pinned never does."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from msgspec import Struct

from labs.model.errors import LabError
from labs.model.lock import LockKey
from labs.store import cache, inventory, objects, runs, trees
from labs.store.home import Store, digest
from labs.store.inventory import Item, Usage, live_pins


class GcPolicy(Struct, frozen=True, kw_only=True):
    unused_for: float
    """Seconds after which what can be made again is removed."""
    max_size: int | None = None
    """For the whole store."""
    cap: int | None = None
    """For what can be made again."""
    keep_runs: int | None = None
    """With a number, all snapshots but that many of the newest are removed."""


class Collected(Struct, frozen=True, kw_only=True):
    freed: int
    size: int
    removable: int
    """How much of `size` could still go, and be fetched again."""
    runs_removed: int


def collect(store: Store, policy: GcPolicy) -> Collected:
    leftovers = Usage(store.leases()).total
    store.lease()  # which clears away what killed processes left
    freed = max(0, leftovers - Usage(store.leases()).total) + _size_of_snapshots(store)
    old_runs = runs.whole_run_names(store)[policy.keep_runs :] if policy.keep_runs is not None else []
    for name in old_runs:
        freed += Usage([store.work_trees / name]).total
        store.discard(store.runs / name)
        store.discard(store.work_trees / name)
    _sweep_objects(store)
    spared = recorded_downloads(store) if policy.unused_for and policy.max_size is None else set()
    kept = _size_of_snapshots(store)
    limits = [policy.cap, None if policy.max_size is None else policy.max_size - kept]
    most = min((limit for limit in limits if limit is not None), default=None)
    before, after = trim(store, most, unused_for=policy.unused_for, spared=spared)
    recorded = Usage(store.downloads / sha256 for sha256 in spared).total
    return Collected(
        freed=max(0, freed - kept + before - after),
        size=kept + recorded + after,
        removable=recorded + after,
        runs_removed=len(old_runs),
    )


def _size_of_snapshots(store: Store) -> int:
    return Usage([*(store.runs / name for name in runs.run_names(store)), *inventory.stored_objects(store)]).total


def recorded_downloads(store: Store) -> set[str]:
    """The files and git packs that the snapshots' steps downloaded. Their URLs may never give the same again."""
    entries = {
        digest(LockKey.parse(key).url, entry.refs) if entry.refs else entry.sha256: entry
        for run in runs.readable_runs(store)
        for key, entry in run.lock.recorded.items()
    }
    packs = (cache.get(store, "packs", key, str) for key, entry in entries.items() if key and entry.refs)
    return set(filter(None, (*packs, *(entry.sha256 for entry in entries.values()))))


def trim(
    store: Store,
    most: int | None,
    *,
    unused_for: float = float("inf"),
    room: int = 0,
    spared: Collection[str] = (),
) -> tuple[int, int]:
    """Remove what can be made again, least recently used first, and return its size before and after.

    Past `most` bytes, it removes enough to leave `room` for more. The `spared` downloads do not count.
    """
    items = [item for item in inventory.items(store) if item.path.name not in spared]
    usage = Usage(part for item in items for part in inventory.parts(store, item.path))
    before = usage.total
    goal = most - room if most is not None and before > most else before
    needed = Counter(sha256 for item in items for sha256 in item.needs)
    downloads = {item.path.name: item for item in items if item.path.parent == store.downloads}
    for item in items:
        is_due = usage.total > goal or time.time() - item.used >= unused_for
        if is_due and not needed[item.path.name] and _remove(store, item, usage):
            needed.subtract(item.needs)
            for sha256 in item.needs:
                if not needed[sha256] and sha256 in downloads:
                    _remove(store, downloads[sha256], usage)
    return before, usage.total


def _remove(store: Store, item: Item, usage: Usage) -> bool:
    """Unless it is pinned, or turns out not to be lab's."""
    if not inventory.is_ours(item):
        return False
    with store.scratch() as scratch:
        moved: list[Path] = []
        with store.gc_lock():
            if item.path.relative_to(store.home).as_posix() in live_pins(store):
                return False
            for number, part in enumerate(inventory.parts(store, item.path)):
                with contextlib.suppress(FileNotFoundError):
                    moved.append(part.rename(scratch / str(number)))
        for part in moved:
            usage.forget(part)
    return True


def _sweep_objects(store: Store) -> None:
    """Remove the objects that no snapshot names. A live process may be about to name any, so none may be live."""
    mine, foreign = store.lease(), store.foreign()
    with store.gc_lock():
        if store.leases() != [mine]:
            return
        named: set[str] = set()
        try:
            snapshots = [runs.load_run(store, name) for name in runs.run_names(store)]
            for tree in {tree for snapshot in snapshots for tree in snapshot.trees}:
                named.update(entry.sha256 for entry in trees.load_tree(store, tree))
        except LabError:
            return  # what cannot be read, being damaged or from a newer lab, may name any object
        named.update(*(snapshot.objects for snapshot in snapshots))
        for path in inventory.stored_objects(store):
            if path.name not in named and (
                objects.has_object(store, path.name)
                or (path.parent not in foreign and path.is_file() and objects.hash_file(path) == path.name)
            ):
                path.unlink()
