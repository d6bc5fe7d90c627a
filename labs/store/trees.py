"""A tree is a sorted list of files and links, itself an object. It is how a source is kept exactly."""

from __future__ import annotations

import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

import msgspec

from labs.model.errors import LabError, UsageError
from labs.model.plan import SOURCE_DATE_EPOCH
from labs.model.recipe import Sha256
from labs.store import cache, objects
from labs.store.folders import ignores_case
from labs.store.home import Store, can_hold, digest, make_link

# A file can change again within the tick of its file system's clock, which on some is two seconds.
_SETTLED_NS = 2 * 10**9
_MANY_FILES = 5000

# ELF, Mach-O, static libraries, LLVM bitcode and precompiled headers; libtool's stand-ins go by name.
_COMPILED = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"!<arch>\n", b"!<thin>\n", b"BC\xc0\xde", b"gpch", b"CPCH")
_LIBTOOL = (".lo", ".la")

Kind = Literal["file", "program", "link", "folder"]


class TreeEntry(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A file, folder or link, whose object holds its target. `name` is bytes, since names need not be text."""

    name: bytes
    kind: Kind
    sha256: Sha256
    size: int

    @property
    def path(self) -> str:
        return os.fsdecode(self.name)


def save_tree(store: Store, entries: Iterable[TreeEntry]) -> str:
    return objects.add_bytes(store, msgspec.msgpack.encode(sorted(entries, key=lambda entry: entry.name)))


def load_tree(store: Store, tree: str) -> list[TreeEntry]:
    try:
        return msgspec.msgpack.decode(objects.read_object(store, tree), type=list[TreeEntry])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise LabError(f"{tree[:12]} is not a source tree: {error}") from error


def is_whole(store: Store, tree: str) -> bool:
    store.lease()
    return objects.has_object(store, tree) and all(
        objects.has_object(store, entry.sha256, entry.size) for entry in load_tree(store, tree)
    )


def folder_entry(store: Store, path: str) -> TreeEntry:
    return TreeEntry(os.fsencode(path), "folder", objects.add_bytes(store, b""), 0)


def _prefix(folder: str) -> bytes:
    return b"".join(os.fsencode(part) + b"/" for part in folder.split("/") if part not in ("", "."))


def overlaid(lower: Iterable[TreeEntry], dest: str, upper: Iterable[TreeEntry]) -> list[TreeEntry]:
    """`upper` at `dest`, in place of whatever `lower` has there."""
    prefix = _prefix(dest)
    if not prefix:
        return list(upper)
    kept = [entry for entry in lower if not (entry.name + b"/").startswith(prefix)]
    return kept + [TreeEntry(prefix + entry.name, entry.kind, entry.sha256, entry.size) for entry in upper]


def walk(root: Path, skip: Iterable[Path] = ()) -> Iterator[str]:
    """The files, links and empty folders under `root`, without `.git`. Links are not followed."""
    skipped = {str(path) for path in skip}
    pending = [""]
    while pending:
        folder = pending.pop()
        with os.scandir(root / folder) as found:
            children = [child for child in found if child.name != ".git" and child.path not in skipped]
        if folder and not children:
            yield folder[:-1]
        for child in children:
            if child.is_dir(follow_symlinks=False):
                pending.append(f"{folder}{child.name}/")
            else:
                yield folder + child.name


def ingest(store: Store, root: Path, paths: Iterable[str], *, lasting: bool = False) -> list[TreeEntry]:
    """Store these paths under `root`. In a `lasting` folder, files that have not changed are not read again."""
    store.lease()
    lasting = lasting and os.name != "nt"  # where st_ctime is a file's creation, and shows no change
    key, now = digest(os.fsencode(root)), time.time_ns()
    known = (cache.get(store, "stat", key, dict[bytes, tuple[str, str]]) if lasting else None) or {}
    seen: dict[bytes, tuple[str, str]] = {}
    entries = []
    # Looking for each object would double the work. None has gone from a folder whose time is what it was.
    undisturbed = set()
    for folder in os.scandir(store.objects) if len(known) > _MANY_FILES and store.objects.is_dir() else ():
        mark = b"/" + os.fsencode(folder.name)
        seen[mark] = str(folder.stat().st_mtime_ns), ""
        if known.get(mark) == seen[mark]:
            undisturbed.add(folder.name)
    top = os.fsencode(root) + b"/"
    for name in map(os.fsencode, paths):
        full = top + name
        try:
            found = os.lstat(full)
        except (FileNotFoundError, NotADirectoryError):
            continue  # git lists a tracked file that has been deleted
        if stat.S_ISLNK(found.st_mode):
            target = os.readlink(full)
            entries.append(TreeEntry(name, "link", objects.add_bytes(store, target), len(target)))
        elif stat.S_ISDIR(found.st_mode):
            entries.append(folder_entry(store, os.fsdecode(name)))
        elif stat.S_ISREG(found.st_mode):
            stamp = f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
            old_stamp, sha256 = known.get(name, ("", ""))
            size = found.st_size
            if old_stamp != stamp or not (sha256[:2] in undisturbed or objects.has_object(store, sha256, size)):
                sha256, size = objects.add_file(store, os.fsdecode(full))
            if now - found.st_ctime_ns > _SETTLED_NS:
                seen[name] = stamp, sha256
            entries.append(TreeEntry(name, "program" if found.st_mode & 0o100 else "file", sha256, size))
    if lasting and seen != known:
        cache.put(store, "stat", key, seen)
    return entries


def materialise(store: Store, entries: Iterable[TreeEntry], root: Path, newer: Mapping[str, int] = {}) -> None:
    """Write a private copy into the empty folder `root`, with fixed modes and times, in the order given.

    Compiled files are older than the rest, or make would take the leftovers of a build on the host for its own.
    `newer` gives the seconds by which a file is newer.
    """
    when = (SOURCE_DATE_EPOCH,) * 2
    folders = {""}
    links = []

    def make(folder: str) -> None:
        missing = []
        while folder not in folders:
            missing.append(folder)
            folder = folder.rpartition("/")[0]
        for folder in reversed(missing):
            os.mkdir(f"{root}/{folder}")
            os.chmod(f"{root}/{folder}", 0o755)
            folders.add(folder)

    try:
        for entry in entries:
            path = entry.path
            if not can_hold(path):
                raise UsageError(f"The source holds the path {path!r}, which leaves the work tree.")
            make(path if entry.kind == "folder" else path.rpartition("/")[0])
            if entry.kind == "link":
                links.append(entry)
            elif entry.kind != "folder":
                start = _copy_object(store, entry, f"{root}/{path}")
                os.chmod(f"{root}/{path}", 0o755 if entry.kind == "program" else 0o644)
                os.utime(f"{root}/{path}", (source_time(path, start, newer),) * 2)
        # Links come last, and every folder is already there, so nothing is written through one.
        for entry in links:
            make_link(os.fsdecode(objects.read_object(store, entry.sha256)), f"{root}/{entry.path}")
    except FileExistsError as error:
        if ignores_case(root):
            raise LabError(
                f"The source has {entry.path!r} and a name that differs only in case, which {root} cannot hold.",
                "Use a folder on a case-sensitive file system.",
            ) from error
        raise UsageError(f"The source holds {entry.path!r} twice, or inside a link or a file.") from error
    for folder in folders:
        os.utime(f"{root}/{folder}", when)


def source_time(path: str, start: bytes, newer: Mapping[str, int]) -> int:
    """The time that a file has in a work tree."""
    return SOURCE_DATE_EPOCH + (-86400 if is_compiled(path, start) else newer.get(path, 0))


def is_compiled(path: str, start: bytes) -> bool:
    """Whether a file is a build's product. `start` is its first eight bytes, or more."""
    return start.startswith(_COMPILED) or path.endswith(_LIBTOOL)


def has_source_time(file: Path) -> bool:
    """Whether it still has the time that `materialise` gave it."""
    return is_source_time(file.stat().st_mtime)


def is_source_time(seconds: float) -> bool:
    return -1 <= seconds - SOURCE_DATE_EPOCH <= 2 * 10**6


def _copy_object(store: Store, entry: TreeEntry, target: str) -> bytes:
    """Gives its first bytes."""
    touched = not objects.has_object(store, entry.sha256, entry.size)
    if touched and objects.checked_path(store, entry.sha256).stat().st_size != entry.size:
        raise objects.damaged(store, entry.sha256)
    source = f"{store.objects}/{entry.sha256[:2]}/{entry.sha256}"
    with open(source, "rb", buffering=0) as reader, open(target, "xb") as writer:
        start = reader.read(2**16)
        writer.write(start)
        if len(start) < entry.size:
            shutil.copyfileobj(reader, writer)
    return start


def below(subdir: str, entries: Iterable[TreeEntry]) -> list[TreeEntry]:
    """The entries under `subdir`, named from there."""
    prefix = _prefix(subdir)
    if not prefix:
        return list(entries)
    found = [
        TreeEntry(entry.name[len(prefix) :], entry.kind, entry.sha256, entry.size)
        for entry in entries
        if entry.name.startswith(prefix)
    ]
    if not found:
        raise UsageError(f"The source has no folder {subdir!r}.")
    return found
