"""Taking a folder's untracked files and uncommitted edits along to other commits."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher

from msgspec import Struct
from msgspec.structs import replace

from labs.model.errors import LabError
from labs.model.snapshot import SourceRecord
from labs.model.text import first_names
from labs.store import objects, trees
from labs.store.home import Store
from labs.store.trees import TreeEntry

_MOST_NAMED = 5


class FileChange(Struct, frozen=True):
    path: str
    committed: TreeEntry | None
    """None for an untracked file."""
    on_disk: TreeEntry | None
    """None for a deleted file."""


def uncommitted_changes(
    store: Store, committed: SourceRecord, on_disk: SourceRecord, *, with_deletions: bool
) -> list[FileChange]:
    """What git calls changed. Other files may differ too, as by their line ends, and are no work of the user's."""
    old, new = ({entry.path: entry for entry in trees.load_tree(store, r.base)} for r in (committed, on_disk))
    paths = set(on_disk.edited or ())
    if with_deletions:
        submodules = tuple(f"{path}/" for path in committed.submodules)  # which may not be checked out
        paths |= {p for p in old.keys() - new.keys() if old[p].kind != "folder" and not p.startswith(submodules)}
    return [
        FileChange(path, old.get(path), new.get(path)) for path in sorted(paths) if old.get(path) != new.get(path)
    ]


def with_changes(store: Store, tree: str, changes: Sequence[FileChange]) -> str:
    """The tree of another commit, with the changes made to it. Raises LabError if an edit does not fit."""
    if not changes:
        return tree
    entries = {entry.path: entry for entry in trees.load_tree(store, tree)}
    for change in changes:
        own, base, edited = entries.pop(change.path, None), change.committed, change.on_disk
        if edited:
            if base and own and own.sha256 not in (base.sha256, edited.sha256):
                edited = _merged_file(store, base, edited, own)
            entries[change.path] = edited
    return trees.save_tree(store, entries.values())


def _merged_file(store: Store, base: TreeEntry, edited: TreeEntry, own: TreeEntry) -> TreeEntry:
    texts = [objects.read_object(store, entry.sha256) for entry in (base, edited, own)]
    is_text = "link" not in (edited.kind, own.kind) and not any(b"\0" in text for text in texts)
    content = merged(*texts) if is_text else None
    if content is None:
        raise LabError(f"Your uncommitted edit of {edited.path} changes lines that this commit does not have.")
    return replace(edited, sha256=objects.add_bytes(store, content), size=len(content))


def merged(base: bytes, edited: bytes, other: bytes) -> bytes | None:
    """`other` with the edits that lead from `base` to `edited`. None if both change the same lines.

    Unlike git's merge, it accepts changes that only touch: a new test usually follows the latest test.
    """
    lines = base.splitlines(keepends=True)
    hunks = sorted({*_hunks(lines, edited), *_hunks(lines, other)})
    result, done = list[bytes](), 0
    for start, end, new in hunks:
        if start < done:
            return None
        result += [*lines[done:start], *new]
        done = end
    return b"".join([*result, *lines[done:]])


def _hunks(old: list[bytes], text: bytes) -> list[tuple[int, int, tuple[bytes, ...]]]:
    """For each change, the range of old lines and the lines that replace it. Line ends are not compared."""
    new = text.splitlines(keepends=True)
    before, after = ([line.rstrip(b"\r\n") for line in lines] for lines in (old, new))
    return [
        (start, end, tuple(line if line.endswith(b"\n") else line + b"\n" for line in new[first:last]))
        for action, start, end, first, last in SequenceMatcher(None, before, after).get_opcodes()
        if action != "equal"
    ]


def described(changes: Sequence[FileChange]) -> str:
    return first_names([change.path for change in changes], _MOST_NAMED)
