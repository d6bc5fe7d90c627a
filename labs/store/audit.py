"""Checking all that is stored against its hash."""

from __future__ import annotations

import re
from collections.abc import Iterator

from labs.model.errors import LabError, UsageError
from labs.model.snapshot import Snapshot
from labs.store import checksums, inventory, layers, objects, runs, trees
from labs.store.home import Store, children


def audit(store: Store) -> Iterator[str]:
    """Say what is damaged. All but snapshots is removed too, to be fetched or stored again when it is needed."""
    store.lease()
    snapshots = []
    for name in runs.run_names(store):
        try:
            snapshots.append(runs.load_run(store, name))
        except UsageError as error:
            yield error.cause
    yield from _damaged_files(store, snapshots)
    yield from _damaged_layers(store)


def _damaged_files(store: Store, snapshots: list[Snapshot]) -> Iterator[str]:
    """A file that lacks the hash in its name, and that nothing of lab's names, may be the user's own."""
    sha256 = re.compile("[0-9a-f]{64}")
    paths = [*children(store.downloads, sha256), *inventory.stored_objects(store)]
    wrong = [path for path in paths if path.is_file() and objects.hash_file(path) != path.name]
    named = set(_named(store, snapshots)) if wrong else set()
    for path in wrong:
        if path.name in named or (path.parent != store.downloads and objects.has_object(store, path.name)):
            path.unlink(missing_ok=True)
            yield f"removed the damaged file {path.relative_to(store.home)}"


def _named(store: Store, snapshots: list[Snapshot]) -> Iterator[str]:
    yield from (item.path.name for item in inventory.items(store) if item.is_proven)
    for snapshot in snapshots:
        yield from snapshot.objects
        yield from (file.sha256 for entry in snapshot.lock.entries.values() for file in entry.files)
        yield from (entry.sha256 for entry in snapshot.lock.entries.values() if entry.sha256)
        yield from (source.sha256 for source in snapshot.recipe.sources.values() if source.sha256)
    for tree in {tree for snapshot in snapshots for tree in snapshot.trees}:
        try:
            if objects.hash_file(objects.object_path(store, tree)) == tree:
                yield from (entry.sha256 for entry in trees.load_tree(store, tree))
        except (LabError, FileNotFoundError):
            continue


def _damaged_layers(store: Store) -> Iterator[str]:
    """Layers and packages share files by hard links, so damage is followed by inode."""
    folders = layers.layer_folders(store)
    packages = children(store.unpacked("any").parent, re.compile("[0-9a-f]{64}"))
    in_packages = {package: checksums.changed_in_package(package) for package in packages}
    changed = set[int]().union(*in_packages.values(), *map(checksums.changed_in_layer, folders))
    for folder in folders:
        files = checksums.files_of(folder / "tree") if changed else ()
        if not layers.is_intact(folder) or any(facts.st_ino in changed for _, facts in files):
            info = layers.layer_info(folder)
            layers.evict(store, folder)
            yield f"removed the damaged layer {info.label if info else folder.name}"
    for package, inodes in in_packages.items():
        if inodes and package.exists():
            store.discard(package)
            yield f"removed the damaged package {package.name[:12]}"
