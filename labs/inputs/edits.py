"""Which files of a source were edited or patched, and in what order. Make must see them as newer."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from labs.inputs.git import GitError, Repository
from labs.model.plan import SOURCE_DATE_EPOCH
from labs.model.snapshot import SourceRecord
from labs.store import objects, trees
from labs.store.home import Store
from labs.store.trees import TreeEntry

_MAKEFILES = (b"Makefile", b"makefile", b"Makefile.in", b"Makefile.am")
_SAME_MOMENT_NS = 2 * 10**9


def edits_in(
    top: Path, subdir: str, entries: Sequence[TreeEntry], repositories: Mapping[str, Repository]
) -> dict[str, int]:
    """The edited files among those read from `top`/`subdir`, each with its place in the order of editing."""
    folder, changed = top / subdir, _uncommitted(top, repositories)
    names = {os.fsencode(posixpath.relpath(path, subdir) if subdir else path) for path in changed or () if path}
    if changed is None or all(entry.name in names for entry in entries):
        # With no commit that holds any of them, only their times can tell, and only make would care.
        has_makefile = any(entry.name.endswith(_MAKEFILES) for entry in entries)
        found = _written_since_arrival(_stats(folder, (entry.path for entry in entries))) if has_makefile else {}
    else:
        found = _stats(folder, (entry.path for entry in entries if entry.name in names))
    places = {time: place for place, time in enumerate(sorted({one.st_mtime_ns for one in found.values()}), 1)}
    return {path: places[found[path].st_mtime_ns] for path in sorted(found) if path.isprintable()}


def newer_files(store: Store, sources: Iterable[SourceRecord]) -> dict[str, int]:
    """The stored sources' files that make must see as newer, by their paths in the work tree."""
    return {path: place for record in sources for path, place in _newer_in(store, record).items()}


def _newer_in(store: Store, record: SourceRecord) -> dict[str, int]:
    """Patches come last, in their own order."""
    places = dict(record.edited or {})
    if record.patches and record.tree != record.base:
        first = max([0, *places.values()]) + 1
        headers = [
            b"\n".join(re.findall(rb"(?m)^\+\+\+ [^\t\r\n]*", objects.read_object(store, patch.sha256))) + b"\n"
            for patch in record.patches
        ]
        for entry in set(trees.load_tree(store, record.tree)) - set(trees.load_tree(store, record.base)):
            naming = (at for at, header in enumerate(headers) if b"/" + entry.name + b"\n" in header)
            places[entry.path] = first + max(naming, default=len(headers) - 1)
    return {posixpath.normpath(posixpath.join(record.dest, path)): place for path, place in places.items()}


def _uncommitted(folder: Path, repositories: Mapping[str, Repository]) -> list[str] | None:
    """The files that differ from the commit. None if there is no commit to compare with."""
    if "" not in repositories:
        return None
    changed: list[str] = []
    for at, repository in repositories.items():
        try:
            if not at or (repository.folder / ".git").exists():
                here = repository if at else Repository(repository.ctx, folder)
                changed += (posixpath.join(at, path) for path in _changed_in(here))
        except GitError:
            if not at:
                return None
    return changed


def _changed_in(here: Repository) -> Iterator[str]:
    # To compare a file, git would run the filters that the repository's own configuration names.
    filters = ""
    with contextlib.suppress(GitError):
        filters = here.git("config", "-z", "--name-only", "--get-regexp", r"^filter\.")
    names = [name for name in filters.split("\0") if name]
    if any("=" in name for name in names):  # which -c cannot switch off
        raise GitError("config", "a filter's name holds '='")
    options = [word for name in names for word in ("-c", f"{name}=")]
    how = ("--name-only", "-z", "--relative", "--no-renames", "--no-textconv", "--ignore-submodules=all")
    yield from here.git(*options, "diff", *how, "HEAD", "--").split("\0")
    yield from here.git("ls-files", "-z", "--others", "--exclude-standard").split("\0")


def _stats(folder: Path, paths: Iterable[str]) -> dict[str, os.stat_result]:
    found = {}
    for path in paths:
        with contextlib.suppress(OSError):
            found[path] = os.lstat(f"{folder}/{path}")
    return found


def _written_since_arrival(files: dict[str, os.stat_result]) -> dict[str, os.stat_result]:
    """An unpacked file keeps its old time. Copied ones all have the time of the copy."""
    written = {path: one for path, one in files.items() if one.st_ctime_ns - one.st_mtime_ns < _SAME_MOMENT_NS}
    if len(written) < len(files) or not files:
        if any(one.st_mtime == SOURCE_DATE_EPOCH for one in files.values()):  # as `lab show --extract` wrote them
            return {path: one for path, one in files.items() if one.st_mtime > SOURCE_DATE_EPOCH}
        return written
    arrival = sorted(one.st_mtime_ns for one in files.values())[(len(files) - 1) // 2]
    return {path: one for path, one in files.items() if one.st_mtime_ns - arrival > _SAME_MOMENT_NS}
