"""What was changed in a shell, as a patch for the source and a second one for all other changes."""

from __future__ import annotations

import hashlib
import os
import posixpath
import stat
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import msgspec

from labs.buildsystems.known import MARKS, OWN_FOLDERS
from labs.inputs.git import GitError, start_git
from labs.inputs.sources import work_tree_entries
from labs.model.snapshot import SourceRecord
from labs.store import objects, trees
from labs.store.context import Context
from labs.store.trees import TreeEntry

_BUILD_FOLDERS = {*OWN_FOLDERS, "__pycache__"}
_CODE = (".c", ".h", ".cc", ".hh", ".cpp", ".hpp", ".cxx", ".hxx", ".cu", ".cuh", ".cmake")
_BY_PRODUCTS = (".log", ".trs", ".d", ".orig", ".rej", ".out", ".pc", ".status", ".swp", "")
_LARGEST_OTHER_FILE = 2**20

_Content = tuple[str, str]
"""A file's kind and sha256."""


class _Stamp(msgspec.Struct, frozen=True, gc=False):
    kind: str
    size: int
    modified: int
    """In whole seconds, as a container may give a tree back with no finer times."""
    touched: int
    """The inode's time, which no program can set back."""


class Edits(msgspec.Struct, frozen=True):
    patch: bytes
    """The source's files that were changed or deleted, and the new ones that look like source."""
    other_patch: bytes
    others: list[str]
    """The files in `other_patch`: those of inputs, and those that may or may not be a build's."""
    dropped: list[str]
    """The files in neither patch, because they are compiled or large, or were made in a build folder."""


class Baseline:
    """A work tree as it was when a shell started."""

    def __init__(self, ctx: Context, sources: Sequence[SourceRecord], tree: Path) -> None:
        self.ctx, self.tree, self.stamps = ctx, tree, _stamps_of(tree)
        self._sources, self._given = sources, _files_of(ctx, sources)
        self._changed_by_steps = {
            path: _content_of(tree, path, stamp)
            for path, entry in self._given.items()
            if (stamp := self.stamps.get(path)) and not _is_as_given(stamp, entry)
        }

    def edits(self, sources: Sequence[SourceRecord]) -> Edits:
        """Compare the tree with how it was. `sources` is what it has been given by now, as by `--watch`."""
        given = self._given if sources == self._sources else _files_of(self.ctx, sources)
        after = _stamps_of(self.tree)
        changed = [path for path, entry in given.items() if self._is_edited(entry, path, after.get(path))]
        changed += [path for path in after if path not in given and self._is_written(path, after[path])]
        inputs = tuple(f"{one.dest}/" for one in sources if one.dest)
        marks = (path for path in after if posixpath.basename(path) in MARKS and path not in given)
        build_folders = tuple(f"{folder}/" for folder in map(posixpath.dirname, marks) if folder)
        has_new_files = any(path not in given for path in changed)
        kinds = {*_CODE, *(posixpath.splitext(path)[1] for path in given if has_new_files)} - set(_BY_PRODUCTS)
        own, others, dropped = list[str](), list[str](), list[str]()
        for path in sorted(changed):
            is_input = f"{path}/".startswith(inputs)
            start = _start_of(self.tree / path) if path in after else b""
            is_in_build = path.startswith(build_folders) or not _BUILD_FOLDERS.isdisjoint(path.split("/"))
            if (start and trees.is_compiled(path, start)) or (is_in_build and path not in given):
                dropped.append(path)
            elif not is_input and (path in given or (b"\0" not in start and self._is_source(path, kinds, after))):
                own.append(path)
            else:
                (others if path in given or after[path].size <= _LARGEST_OTHER_FILE else dropped).append(path)
        return Edits(self._diff(given, own), self._diff(given, others), others, dropped)

    def _is_edited(self, entry: TreeEntry, path: str, stamp: _Stamp | None) -> bool:
        if stamp == self.stamps.get(path):
            return False
        unedited = ((entry.kind, entry.sha256), self._changed_by_steps.get(path))
        return stamp is None or _content_of(self.tree, path, stamp) not in unedited

    def _is_written(self, path: str, stamp: _Stamp) -> bool:
        before = self.stamps.get(path)
        return before is None or (before.size, before.modified) != (stamp.size, stamp.modified)

    def _is_source(self, path: str, kinds: Collection[str], after: Collection[str]) -> bool:
        """Whether the file is new, of a kind that the source has, and no output of configuring."""
        is_configured = f"{path}.in" in after or posixpath.basename(path) in MARKS
        return path not in self.stamps and posixpath.splitext(path)[1] in kinds and not is_configured

    def _diff(self, given: Mapping[str, TreeEntry], paths: Sequence[str]) -> bytes:
        if not paths:
            return b""
        store = self.ctx.store
        # A folder on the way may have become a link, which must not lead out of the tree.
        inside = [path for path in paths if _is_reached_directly(self.tree, path)]
        new = [entry for entry in trees.ingest(store, self.tree, inside) if entry.kind != "folder"]
        with store.scratch() as scratch:
            for name, entries in (("a", [given[path] for path in paths if path in given]), ("b", new)):
                (scratch / name).mkdir()
                trees.materialise(store, entries, scratch / name)
            plain = ("--no-prefix", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--binary")
            command = ("-c", "core.autocrlf=false", "diff", "--no-index", *plain, "-U3", "a", "b")
            with start_git(self.ctx, scratch, *command) as git:
                patch, complaint = git.communicate()
        if git.returncode > 1:
            raise GitError("diff", complaint.decode(errors="replace"))
        return patch


def _files_of(ctx: Context, sources: Sequence[SourceRecord]) -> dict[str, TreeEntry]:
    return {entry.path: entry for entry in work_tree_entries(ctx.store, sources) if entry.kind != "folder"}


def _stamps_of(tree: Path) -> dict[str, _Stamp]:
    """Stamp each file and link that is not in a `.git`."""
    found, pending = {}, [""]
    while pending:
        folder = pending.pop()
        try:
            children = list(os.scandir(f"{tree}/{folder}"))
        except OSError:  # as for a path that is too long to name
            continue
        for child in children:
            facts = child.stat(follow_symlinks=False)
            if stat.S_ISDIR(mode := facts.st_mode):
                pending += [] if child.name == ".git" else [f"{folder}{child.name}/"]
            elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                kind = "link" if stat.S_ISLNK(mode) else "program" if mode & 0o100 else "file"
                found[folder + child.name] = _Stamp(kind, facts.st_size, int(facts.st_mtime), facts.st_ctime_ns)
    return found


def _is_as_given(stamp: _Stamp, entry: TreeEntry) -> bool:
    return stamp.kind == entry.kind and stamp.size == entry.size and trees.is_source_time(stamp.modified)


def _content_of(tree: Path, path: str, stamp: _Stamp) -> _Content:
    if stamp.kind == "link":
        return stamp.kind, hashlib.sha256(os.readlink(os.fsencode(tree / path))).hexdigest()
    return stamp.kind, objects.hash_file(tree / path)


def _is_reached_directly(tree: Path, path: str) -> bool:
    return not any((tree / folder).is_symlink() for folder in Path(path).parents[:-1])


def _start_of(file: Path) -> bytes:
    if file.is_symlink():
        return b""
    with open(file, "rb") as content:
        return content.read(8000)
