"""From a recipe's source, of any kind, to an exact tree in the store."""

from __future__ import annotations

from collections.abc import Iterable

from labs.inputs.access import Access
from labs.inputs.archive import archive_tree
from labs.inputs.checkout import Checkout
from labs.inputs.locker import Locker
from labs.inputs.patches import patched
from labs.model.errors import UsageError
from labs.model.recipe import Source
from labs.model.snapshot import SourceRecord, StoredFile
from labs.store import objects, trees
from labs.store.context import Context
from labs.store.home import Store
from labs.store.trees import TreeEntry


def read_source(ctx: Context, locker: Locker, access: Access, dest: str, source: Source) -> SourceRecord:
    patches = tuple(_stored(ctx, access, written) for written in source.patches)
    checkout = Checkout(ctx, locker, access, source)
    base = archive_tree(ctx, source, access) if source.sha256 else trees.save_tree(ctx.store, checkout.read())
    return SourceRecord(
        dest=dest,
        base=base,
        tree=patched(ctx, base, patches),
        patches=patches,
        commit=checkout.commit,
        submodules=checkout.submodules,
        recorded_submodules=checkout.recorded,
    )


def _stored(ctx: Context, access: Access, written: str) -> StoredFile:
    path = access.path(written)
    if not path.is_file():
        raise UsageError(f"The patch {written!r} is not a file.", "List each patch, in the order to apply them.")
    sha256, size = objects.add_file(ctx.store, path)
    return StoredFile(path=written, sha256=sha256, size=size)


def work_tree_entries(store: Store, sources: Iterable[SourceRecord]) -> list[TreeEntry]:
    """The source with each input in its place."""
    entries: list[TreeEntry] = []
    for source in sorted(sources, key=lambda source: source.dest):
        entries = trees.overlaid(entries, source.dest, trees.load_tree(store, source.tree))
    return entries
