"""What the store holds that can be made again, and the disk that it takes.

LAB_HOME may be a folder with a `downloads` or a `cache` of the user's. A name that looks like lab's is no proof,
so each kind of entry is also known by what it holds.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec import Struct

from labs.store import layers, objects
from labs.store.folders import walk
from labs.store.home import CACHES, RUN_NAME, Store, children

_SHA256 = re.compile(r"[0-9a-f]{64}")
_CACHE_ENTRY = re.compile(r"[0-9a-f]{12,64}")


class Item(Struct, frozen=True):
    path: Path
    used: float
    needs: tuple[str, ...] = ()
    """Downloads that stay for as long as it does."""
    is_proven: bool = True
    """False for a download that is lab's only if its content has the hash in its name."""


def items(store: Store) -> list[Item]:
    """Least recently used first."""
    found = []
    for path in _candidates(store):
        with contextlib.suppress(FileNotFoundError):
            info = layers.layer_info(path) if path.parent == store.layers else None
            found.append(Item(path, path.stat().st_mtime, info.needs if info else ()))
    vouched = {sha256 for item in found for sha256 in item.needs}
    vouched |= {path.name for path in children(store.unpacked("any").parent, _SHA256)}
    names = {path.name for path in children(store.downloads, re.compile(rf"{_SHA256.pattern}(\.part)?"))}
    for name in names | vouched:
        path, used = store.downloads / name, 0.0
        with contextlib.suppress(FileNotFoundError):
            facts = path.stat()
            used = max(facts.st_mtime, facts.st_atime)  # each use reads it
        found.append(Item(path, used, is_proven=name in vouched or name.endswith(".part")))
    foreign = store.foreign()
    return sorted((item for item in found if item.path not in foreign), key=lambda item: item.used)


def _candidates(store: Store) -> Iterator[Path]:
    yield from layers.layer_folders(store)
    yield from work_trees(store)
    for kind in CACHES:
        yield from children(store.cache / kind, _CACHE_ENTRY)
    yield store.cache / "repodata"


def work_trees(store: Store) -> list[Path]:
    """Newest first."""
    return sorted(children(store.work_trees, RUN_NAME), reverse=True)


def live_pins(store: Store) -> set[str]:
    """What any process has pinned, from the store's top. It holds for as long as `gc_lock` is held."""
    pins: set[str] = set()
    for folder in store.leases():
        with contextlib.suppress(FileNotFoundError):
            pins.update((folder / "pins").read_text(encoding="utf-8").splitlines())
    return pins


def is_ours(item: Item) -> bool:
    return item.is_proven or (item.path.is_file() and objects.hash_file(item.path) == item.path.name)


def stored_objects(store: Store) -> Iterator[Path]:
    for folder in children(store.objects, re.compile("[0-9a-f]{2}")):
        yield from children(folder, re.compile(folder.name + "[0-9a-f]{62}"))


def parts(store: Store, path: Path) -> list[Path]:
    """A download comes and goes with its unpacked package."""
    return [path, store.unpacked(path.name)] if path.parent == store.downloads else [path]


class Usage:
    """The size of some files and trees on disk, with each hard-linked file counted once."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._links: Counter[int] = Counter()
        self.total = 0
        for inode, size in itertools.chain.from_iterable(map(_files, paths)):
            self.total += 0 if self._links[inode] else size
            self._links[inode] += 1

    def forget(self, path: Path) -> None:
        for inode, size in _files(path):
            self._links[inode] -= 1
            self.total -= size if self._links[inode] == 0 else 0


def _files(root: Path) -> Iterator[tuple[int, int]]:
    below = (f"{folder}/{name}" for folder, folders, files in walk(root) for name in (*folders, *files))
    for path in itertools.chain([str(root)], below):
        try:
            found = os.lstat(path)
        except OSError:
            continue
        yield found.st_ino, getattr(found, "st_blocks", found.st_size // 512) * 512
