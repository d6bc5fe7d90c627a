"""Bringing changes of the source into a work tree that has been built in.

The container applies them itself, so that no link that a step has made can lead a write out of it.
"""

from __future__ import annotations

import io
import tarfile
from collections.abc import Sequence

from msgspec import Struct

from labs import guest
from labs.engines.engine import Session
from labs.inputs.sources import work_tree_entries
from labs.model.plan import FILES_DIR, SOURCE_DIR
from labs.model.snapshot import SourceRecord
from labs.store import objects
from labs.store.home import Store
from labs.store.trees import TreeEntry

APPLY = guest.code("editing/apply.sh", SOURCE_DIR=SOURCE_DIR, FILES_DIR=FILES_DIR)
"""Defines the bash function `apply NUMBER`."""


class Changes(Struct, frozen=True):
    written: Sequence[TreeEntry] = ()
    removed: Sequence[bytes] = ()

    def __bool__(self) -> bool:
        return bool(self.written or self.removed)


def changes_between(store: Store, old: Sequence[SourceRecord], new: Sequence[SourceRecord]) -> Changes:
    if [(one.dest, one.tree) for one in old] == [(one.dest, one.tree) for one in new]:
        return Changes()
    before = {entry.name: entry for entry in work_tree_entries(store, old)}
    written = [entry for entry in work_tree_entries(store, new) if before.pop(entry.name, None) != entry]
    # An empty folder that is gone from the list may only have got its first file, or the build's.
    removed = [name for name, entry in before.items() if entry.kind != "folder"]
    folders = {name[:at] for name in removed for at, letter in enumerate(name) if letter == ord("/")}
    removed += [entry.name for entry in written if entry.name in folders and entry.kind != "folder"]
    return Changes(written, removed)


def send(store: Store, session: Session, changes: Changes, number: int) -> None:
    with store.scratch() as staged:
        gone, packed = staged / f"changes-{number}.gone", staged / f"changes-{number}.tar"
        gone.write_bytes(b"".join(name + b"\0" for name in changes.removed))
        with tarfile.open(packed, "w", format=tarfile.GNU_FORMAT) as archive:
            for entry in changes.written:
                content, member = objects.read_object(store, entry.sha256), tarfile.TarInfo(entry.path)
                member.mode = 0o644 if entry.kind == "file" else 0o755
                if entry.kind == "link":
                    member.type, member.linkname = tarfile.SYMTYPE, content.decode(errors="surrogateescape")
                elif entry.kind == "folder":
                    member.type = tarfile.DIRTYPE
                else:
                    member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        for file in (gone, packed):
            file.chmod(0o644)
        session.add_files(staged)
