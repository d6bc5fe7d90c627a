"""What was edited in a shell, as a patch for the source."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path

from labs.inputs.git import GitError, start_git
from labs.model.snapshot import SourceRecord
from labs.store import objects, trees
from labs.store.context import Context
from labs.store.folders import walk
from labs.store.trees import TreeEntry

_MARKS_A_BUILD_FOLDER = ("CMakeCache.txt", "build.ninja", "config.status")
_NEVER_A_SOURCE = (".git", "CMakeFiles", ".deps", ".libs", "autom4te.cache", "__pycache__")
_CODE = (".c", ".h", ".cc", ".hh", ".cpp", ".hpp", ".cxx", ".hxx", ".cu", ".cuh", ".cmake")
_BY_PRODUCTS = (".log", ".trs", ".d", ".orig", ".rej", ".out", ".pc", ".status", ".swp", "")

Stamps = dict[str, tuple[int, int]]


def stamps_of(tree: Path) -> Stamps:
    """Each file's time and size. Whole seconds, as a container may give a tree back with no finer times."""
    found = {}
    for folder, folders, files in walk(tree):
        folders[:] = [name for name in folders if name not in _NEVER_A_SOURCE]
        for path in (Path(folder, name) for name in files):
            facts = path.lstat()
            found[path.relative_to(tree).as_posix()] = int(facts.st_mtime), facts.st_size
    return found


def patch_of(ctx: Context, sources: Sequence[SourceRecord], tree: Path, before: Stamps) -> bytes:
    """The source's files that differ and were touched since `before`, and new ones that look like source."""
    own = [entry for one in sources if not one.dest for entry in trees.load_tree(ctx.store, one.tree)]
    old = {entry.path: entry for entry in own if entry.kind != "folder"}
    inputs = tuple(f"{one.dest}/" for one in sources if one.dest)
    after = stamps_of(tree)
    touched = [path for path in old if before.get(path) != after.get(path)]
    touched += _new_sources(old, [path for path in after if path not in before and path not in old], after)
    touched = [path for path in touched if not f"{path}/".startswith(inputs)]
    new = [
        entry
        for entry in trees.ingest(ctx.store, tree, (path for path in touched if path in after))
        if entry.kind == "link" or not _is_binary(ctx, entry)
    ]
    wanted = {entry.path for entry in new} | {path for path in touched if path not in after}
    with ctx.store.scratch() as scratch:
        for name, entries in (("a", [old[path] for path in wanted & old.keys()]), ("b", new)):
            (scratch / name).mkdir()
            trees.materialise(ctx.store, entries, scratch / name)
        plain = ("--no-prefix", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--binary", "-U3")
        with start_git(ctx, scratch, "-c", "core.autocrlf=false", "diff", "--no-index", *plain, "a", "b") as git:
            patch, complaint = git.communicate()
    if git.returncode > 1:
        raise GitError("diff", complaint.decode(errors="replace"))
    return patch


def _new_sources(old: dict[str, TreeEntry], created: list[str], after: Stamps) -> Iterator[str]:
    """Of a kind that the source has, and not in a build folder."""
    kinds = {*_CODE, *(os.path.splitext(path)[1] for path in old)} - set(_BY_PRODUCTS)
    marks = (path for path in after if posixpath.basename(path) in _MARKS_A_BUILD_FOLDER and path not in old)
    built = tuple(f"{folder}/" for folder in map(posixpath.dirname, marks) if folder)
    for path in created:
        is_configured = f"{path}.in" in after or posixpath.basename(path) in _MARKS_A_BUILD_FOLDER
        if os.path.splitext(path)[1] in kinds and not path.startswith(built) and not is_configured:
            yield path


def _is_binary(ctx: Context, entry: TreeEntry) -> bool:
    with open(objects.object_path(ctx.store, entry.sha256), "rb") as file:
        return b"\0" in file.read(8000)
