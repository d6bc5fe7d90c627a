"""From a recipe's source, of any kind, to an exact tree in the store."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from labs.inputs.access import Access, local_path
from labs.inputs.archive import archive_tree, fetch_archive, file_name, import_file, unpacked_tree
from labs.inputs.checkout import Checkout
from labs.inputs.download import fetch_unhashed, without_credentials
from labs.inputs.edits import edits_in
from labs.inputs.git_metadata import read_facts, write_repository
from labs.inputs.locker import DAY, Locker, incomplete
from labs.inputs.patches import patched
from labs.model.errors import UsageError
from labs.model.lock import Entry, LockKey
from labs.model.recipe import Source
from labs.model.snapshot import SourceRecord, StoredFile
from labs.store import objects, trees
from labs.store.context import Context
from labs.store.home import Store
from labs.store.trees import TreeEntry

# Under such a name, anything but an archive is a mistake, such as a login page.
_ARCHIVE_NAME = re.compile(r"(?i)\.(tar(\.\w+)?|t[gbx]z2?|zip|whl|deb|crate)$")


def read_source(ctx: Context, locker: Locker, access: Access, dest: str, source: Source) -> SourceRecord:
    patches = tuple(_stored(ctx, access, written) for written in source.patches)
    checkout = Checkout(ctx, locker, access, source)
    file, edited = _plain_file(ctx, locker, access, dest, source), {}
    if file:
        base = trees.save_tree(ctx.store, [file])
    elif source.is_archive:
        base = archive_tree(ctx, with_sha256(ctx, locker, access, source), access)
    else:
        entries = checkout.read()
        base = trees.save_tree(ctx.store, entries)
        if source.path is not None and not source.rev:
            edited = edits_in(access.path(source.path), source.subdir, entries, checkout.repositories)
    facts = None
    if source.git_metadata and checkout.commit:
        facts = read_facts(checkout.repositories[""], checkout.commit, is_on_disk=not source.rev)
    return SourceRecord(
        dest=dest,
        base=base,
        tree=patched(ctx, base, patches),
        patches=patches,
        commit=checkout.commit,
        submodules=checkout.submodules,
        recorded_submodules=checkout.recorded,
        is_file=True if file else UNSET,
        git=facts or UNSET,
        edited=edited or UNSET,
    )


def with_sha256(ctx: Context, locker: Locker, access: Access, source: Source) -> Source:
    """The source with the hash that its recipe left out: the lock's or, for a file on this machine, today's."""
    if source.sha256 or not source.url:
        return source
    url, name = source.url, file_name(source)
    if (written := local_path(url)) is not None:
        return replace(source, sha256=import_file(ctx, access.path(written), None)[1])
    key = str(LockKey.of_file(without_credentials(url)))
    entry = locker.entry(
        key, lambda: Entry(sha256=fetch_unhashed(ctx, url, name)[1]), names=["source"], fresh_for=DAY
    )
    if not entry.sha256:
        raise incomplete(key)
    return replace(source, sha256=entry.sha256)


def _plain_file(ctx: Context, locker: Locker, access: Access, dest: str, source: Source) -> TreeEntry | None:
    """The one file that the source is, if it is neither a folder nor an archive to unpack."""
    if source.is_archive:
        source = with_sha256(ctx, locker, access, source)
        name = file_name(source)
        if source.unpack and (_ARCHIVE_NAME.search(name) or source.subdir or unpacked_tree(ctx, source)):
            return None
        from labs.store.unpack import is_archive

        path = fetch_archive(ctx, source, access)
        if source.unpack and is_archive(path):
            return None
    elif dest and source.path and not source.rev and (path := access.path(source.path)).is_file():
        name = path.name
    else:
        return None
    sha256, size = objects.add_file(ctx.store, path)
    with open(path, "rb") as content:
        is_program = content.read(4).startswith((b"#!", b"\x7fELF"))
    if posixpath.basename(dest) not in ("", "."):  # else it goes into that folder under its own name
        name = posixpath.basename(dest)
    return TreeEntry(os.fsencode(name), "program" if is_program else "file", sha256, size)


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
        own = trees.load_tree(store, source.tree)
        if source.is_file:
            for file in own:
                place = posixpath.normpath(posixpath.join(posixpath.dirname(source.dest), file.path))
                entries = [*trees.overlaid(entries, place, []), replace(file, name=os.fsencode(place))]
        else:
            entries = trees.overlaid(entries, source.dest, own)
    return entries


def add_git_metadata(ctx: Context, sources: Iterable[SourceRecord], root: Path) -> None:
    """Give each source that asks for it a `.git`, in the work tree at `root`."""
    for source in sorted(sources, key=lambda source: source.dest):
        folder = root / source.dest
        is_real = folder.is_dir() and folder.resolve().is_relative_to(root.resolve())
        if source.git and source.commit and is_real and not os.path.lexists(folder / ".git"):
            write_repository(ctx, folder, source.commit, source.git)
