"""Freeing disk. Snapshots go only when asked for, and what a live process has pinned never does."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from labs.model.errors import LabError
from labs.store import runs, trees
from labs.store.home import Store
from labs.store.layers import layer_info

_CACHES = ("git", "compiler", "bundles")
_OUR_NAME = re.compile(r"(\d{20}-)?[0-9a-f]{12,64}(\.part)?")


@dataclass(frozen=True, kw_only=True)
class Policy:
    unused_for: float
    """Seconds after which what can be made again is removed."""
    max_size: int | None = None
    keep_runs: int | None = None
    """With a number, all snapshots but that many of the newest are removed."""


@dataclass(frozen=True, kw_only=True)
class Collected:
    freed: int
    size: int
    removable: int
    """How much of `size` could still go, and be fetched again."""
    runs_removed: int


@dataclass
class _Item:
    """Something that can be made again. `needs` are downloads that stay for as long as it does."""

    path: Path
    used: float
    needs: tuple[str, ...] = ()


def collect(store: Store, policy: Policy) -> Collected:
    before = _Usage(store).total
    store.lease()  # which clears away what killed processes left
    old_runs = runs.run_names(store)[policy.keep_runs :] if policy.keep_runs is not None else []
    for name in old_runs:
        store.discard(store.runs / name)
        store.discard(store.work_trees / name)
    _sweep_objects(store)
    usage = _Usage(store)
    items = sorted(_items(store), key=lambda item: item.used)
    needed = Counter(sha256 for item in items for sha256 in item.needs)
    for item in items:
        if needed[item.path.name]:
            continue
        over = policy.max_size is not None and usage.total > policy.max_size
        if (over or time.time() - item.used >= policy.unused_for) and _remove(store, item.path, usage):
            needed.subtract(item.needs)
            for sha256 in item.needs:
                if not needed[sha256]:
                    _remove(store, store.downloads / sha256, usage)
    kept = sum(usage.size_of(folder) for folder in (store.objects, store.runs))
    size = _Usage(store).total
    return Collected(
        freed=max(0, before - size), size=size, removable=max(0, size - kept), runs_removed=len(old_runs)
    )


def store_size(store: Store) -> int:
    return _Usage(store).total


def _children(folder: Path) -> list[Path]:
    return list(folder.iterdir()) if folder.is_dir() else []


def _ours(folder: Path) -> list[Path]:
    """lab names things by hash or id. LAB_HOME may be a folder that had a `downloads` of its own."""
    return [path for path in _children(folder) if _OUR_NAME.fullmatch(path.name)]


def _items(store: Store) -> Iterator[_Item]:
    folders = (store.layers, store.downloads, store.work_trees, *(store.cache / name for name in _CACHES))
    for path in (*(child for folder in folders for child in _ours(folder)), store.cache / "repodata"):
        with contextlib.suppress(FileNotFoundError):
            info = layer_info(path) if path.parent == store.layers else None
            yield _Item(path, path.stat().st_mtime, info.needs if info else ())


def _remove(store: Store, path: Path, usage: _Usage) -> bool:
    """Unless it is pinned. A download takes its unpacked package along."""
    is_download = path.parent == store.downloads and re.fullmatch("[0-9a-f]{64}", path.name)
    doomed = [path, store.unpacked(path.name)] if is_download else [path]
    with store.scratch() as scratch:
        with store.gc_lock():
            if path.relative_to(store.home).as_posix() in live_pins(store):
                return False
            for number, victim in enumerate(doomed):
                with contextlib.suppress(FileNotFoundError):
                    victim.rename(scratch / str(number))
        usage.forget(scratch)
    return True


def live_pins(store: Store) -> set[str]:
    pins: set[str] = set()
    for folder in _children(store.live):
        with contextlib.suppress(FileNotFoundError):
            pins.update((folder / "pins").read_text(encoding="utf-8").splitlines())
    return pins


def _sweep_objects(store: Store) -> None:
    """Remove the objects that no snapshot names. A live process may be about to name any, so none may be live."""
    mine = store.lease()
    with store.gc_lock():
        if _children(store.live) != [mine]:
            return
        named: set[str] = set()
        try:
            snapshots = [runs.load_run(store, name) for name in runs.run_names(store)]
            for tree in {tree for snapshot in snapshots for tree in snapshot.trees}:
                named.update(entry.sha256 for entry in trees.load_tree(store, tree))
        except LabError:
            return  # what cannot be read, being damaged or from a newer lab, may name any object
        named.update(*(snapshot.objects for snapshot in snapshots))
        for folder in _children(store.objects):
            for path in _ours(folder):
                if path.name not in named:
                    path.unlink()


class _Usage:
    """The store's size on disk, with each hard-linked file counted once."""

    def __init__(self, store: Store) -> None:
        self.links: Counter[int] = Counter()
        self.total = 0
        for inode, size in _files(store.home):
            self.total += 0 if self.links[inode] else size
            self.links[inode] += 1

    def forget(self, folder: Path) -> None:
        for inode, size in _files(folder):
            self.links[inode] -= 1
            self.total -= size if self.links[inode] == 0 else 0

    @staticmethod
    def size_of(folder: Path) -> int:
        return sum(size for _, size in _files(folder))


def _files(root: Path) -> Iterator[tuple[int, int]]:
    for folder, folders, files in os.walk(root):
        for name in (*folders, *files):
            with contextlib.suppress(OSError):
                found = os.lstat(os.path.join(folder, name))
                yield found.st_ino, getattr(found, "st_blocks", found.st_size // 512) * 512
