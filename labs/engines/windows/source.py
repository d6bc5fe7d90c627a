"""Moving a work tree into and out of a Windows container without asking the host to hold all of it.

A Windows host makes links only in Developer Mode, and by default no path over 260 characters. The container has
neither limit.
"""

from __future__ import annotations

import os
import shutil
import tarfile
from pathlib import Path
from typing import IO

from labs.engines.docker.daemon import Daemon, docker_errors
from labs.engines.docker.transfer import archive_of, fetched, tar_of
from labs.engines.windows.scripts import SOURCE_DIR
from labs.model.errors import trouble_of
from labs.model.plan import SOURCE_DATE_EPOCH, StoredTree
from labs.store import objects, trees
from labs.store.folders import remove_tree
from labs.store.home import Store, can_hold

REST = ".lab-rest.tar"
"""In a work tree on the host: its links, and whatever else the host could not hold."""


def send_stored(daemon: Daemon, container: str, tree: StoredTree) -> None:
    """Copy a tree straight from the store."""
    with archive_of(daemon, lambda archive: _add_tree(daemon.ctx.store, tree, archive)) as file:
        _put(daemon, container, file)


def _add_tree(store: Store, stored: StoredTree, archive: tarfile.TarFile) -> None:
    # Links come last: Windows must see whether a link's target is a folder.
    for entry in sorted(trees.load_tree(store, stored.tree), key=lambda entry: entry.kind == "link"):
        member = tarfile.TarInfo(entry.path)
        member.mode, member.mtime = 0o755, SOURCE_DATE_EPOCH
        if entry.kind == "link":
            member.type = tarfile.SYMTYPE
            member.linkname = objects.read_object(store, entry.sha256).decode(errors="surrogateescape")
            archive.addfile(member)
        elif entry.kind == "folder":
            member.type = tarfile.DIRTYPE
            archive.addfile(member)
        else:
            member.size = entry.size
            with open(objects.checked_path(store, entry.sha256), "rb") as content:
                member.mtime = trees.source_time(entry.path, content.read(8), stored.newer)
                content.seek(0)
                archive.addfile(member, content)


def send_folder(daemon: Daemon, container: str, folder: Path) -> None:
    """Copy a folder of the host's, such as one that `receive` left."""
    with tar_of(daemon, folder, lambda _: 0, without=REST) as archive:
        _put(daemon, container, archive)
    if (folder / REST).exists():
        with open(folder / REST, "rb") as archive:
            _put(daemon, container, archive)


def _put(daemon: Daemon, container: str, archive: IO[bytes]) -> None:
    with docker_errors(f"copy files to {SOURCE_DIR}"):
        daemon.api.put_archive(container, SOURCE_DIR, archive)


def receive(daemon: Daemon, container: str, folder: Path) -> None:
    """Replace `folder` with the container's work tree."""
    with fetched(daemon, container, SOURCE_DIR) as file, tarfile.open(fileobj=file) as archive:
        remove_tree(folder)
        folder.mkdir()
        left = []
        for member in archive:
            member.name = member.name.partition("/")[2]
            if member.name not in ("", REST) and not _write(archive, member, folder):
                left.append(member)
        if left:
            with tarfile.open(folder / REST, "w") as rest:
                for member in left:
                    member.pax_headers = {}  # which would give a long path its first folder back
                    rest.addfile(member, archive.extractfile(member) if member.isfile() else None)


def _write(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> bool:
    """Whether the host can hold it. No link is ever made, so nothing is written through one."""
    if not (can_hold(member.name) and (member.isfile() or member.isdir())):
        return False
    path = folder / member.name
    try:
        (path if member.isdir() else path.parent).mkdir(parents=True, exist_ok=True)
        if content := archive.extractfile(member):
            with open(path, "wb") as file:
                shutil.copyfileobj(content, file)
            os.utime(path, (member.mtime, member.mtime))
    except OSError as error:
        if trouble_of(error) == "disk-full":
            raise
        return False
    return True
