"""Where each file of a local source stands: the project's own, changed or added by the user, or ignored."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import os
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from labs.inputs.access import Access, repository_around
from labs.inputs.git import git, start_git
from labs.model.errors import LabError
from labs.model.recipe import Source
from labs.model.snapshot import SourceRecord
from labs.store import objects, trees
from labs.store.context import Context
from labs.store.trees import TreeEntry

_HOUR = 3600
# A release holds what Autotools made, and its .gitignore names that too.
_AUTOTOOLS = re.compile(
    rb"""(?x) (?:^|/) (?: configure | [^/]+\.(?:in|m4) | config\.(?:guess|sub|rpath) | compile | depcomp
    | missing | install-sh | ltmain\.sh | test-driver | ar-lib | ylwrap | py-compile | mdate-sh
    | mkinstalldirs | texinfo\.tex | \.gitignore | INSTALL | ChangeLog | ABOUT-NLS ) $"""
)


class Provenance:
    """Asks git and the disk about a snapshot's files. A file that they cannot account for is the user's."""

    def __init__(
        self, ctx: Context, access: Access, source: Source, record: SourceRecord, entries: Sequence[TreeEntry]
    ) -> None:
        self.ctx, self.record, self.entries = ctx, record, entries
        # A bisect takes the folder's uncommitted files along to other commits.
        self.is_folder = source.path is not None and (not source.rev or bool(record.edited))
        self._top: Path | None = None
        self._subdir = Path(source.subdir)
        if self.is_folder:
            with contextlib.suppress(LabError):
                self._top = access.path(source.path or ".")
        self.folder = self._top and self._top / self._subdir

    def is_upstream(self, entry: TreeEntry) -> bool:
        """Whether it is as it was committed, or as it came out of an archive."""
        if not self.is_folder:
            return True
        if self.record.commit:
            blob = self._committed.get(entry.name)
            data = objects.read_object(self.ctx.store, entry.sha256) if blob else b""
            hashed = hashlib.new("sha256" if len(blob or "") == 64 else "sha1", b"blob %d\0" % len(data) + data)
            return hashed.hexdigest() == blob
        # Unpacking gives a file its old modification time, and all files about one time of change.
        facts = self._on_disk.get(entry.name)
        return bool(facts and facts.st_mtime + _HOUR < facts.st_ctime < self._unpacked_at + _HOUR / 6)

    def is_untracked(self, entry: TreeEntry) -> bool:
        is_known = self.is_folder and self.record.commit and self._committed
        return bool(is_known) and entry.kind != "folder" and entry.name not in self._committed

    def concern(self, entry: TreeEntry) -> str | None:
        """What the user has done that says the file is not for others, whatever it holds."""
        if not self.is_folder or entry.kind == "folder":
            return None
        facts = self._on_disk.get(entry.name)
        if facts and not facts.st_mode & 0o044 and self._modes_tell and not self._is_committed(entry):
            return "can be read only by you"
        if facts is None and self.is_untracked(entry):
            return "is untracked, and has been deleted since the run"
        if entry.name in self._ignored and not self._is_released(entry):
            return "is named by a .gitignore"
        return None

    def _is_released(self, entry: TreeEntry) -> bool:
        """Whether an ignored file came with a release. `git archive` gives all that is tracked one time."""
        if _AUTOTOOLS.search(entry.name):
            return True
        return self.is_upstream(entry) and self._on_disk[entry.name].st_mtime_ns == self._archived_at

    @functools.cached_property
    def _archived_at(self) -> int | None:
        times = {facts.st_mtime_ns for name, facts in self._on_disk.items() if name.endswith(b".gitignore")}
        return times.pop() if len(times) == 1 else None

    def _is_committed(self, entry: TreeEntry) -> bool:
        return bool(self.record.commit) and self.is_upstream(entry)

    @functools.cached_property
    def _committed(self) -> dict[bytes, str]:
        """Each file's blob, in the commits that the run recorded."""
        blobs: dict[bytes, str] = {}
        for path, commit in sorted({"": self.record.commit or "", **self.record.submodules}.items()):
            if self._top is None or (path and os.fsencode(path) not in blobs):
                continue  # a clone that is no submodule is as untracked as any other folder
            with contextlib.suppress(LabError, OSError):
                listed = git(self.ctx, self._top / path, "ls-tree", "-r", "-z", commit)
                for facts, _, name in (line.partition("\t") for line in listed.split("\0") if line):
                    blobs[os.fsencode(f"{path}/{name}".lstrip("/"))] = facts.split()[2]
        prefix = os.fsencode(f"{self._subdir.as_posix()}/") if self._subdir.parts else b""
        return {name[len(prefix) :]: blob for name, blob in blobs.items() if name.startswith(prefix)}

    @functools.cached_property
    def _on_disk(self) -> dict[bytes, os.stat_result]:
        found = {}
        for entry in self.entries if self.folder else ():
            with contextlib.suppress(OSError):
                found[entry.name] = os.lstat(
                    str(self.folder) if self.record.is_file else f"{self.folder}/{entry.path}"
                )
        return found

    @functools.cached_property
    def _unpacked_at(self) -> float:
        old = [facts.st_ctime for facts in self._on_disk.values() if facts.st_mtime + _HOUR < facts.st_ctime]
        return statistics.median(old) if len(old) > 1 else 0

    @functools.cached_property
    def _modes_tell(self) -> bool:
        """Under a umask of 077, every file is its owner's alone."""
        if self.record.is_file and self.folder:
            return bool(self.folder.parent.stat().st_mode & 0o044)
        files = (self._on_disk.get(entry.name) for entry in self.entries if entry.kind in ("file", "program"))
        return any(facts and facts.st_mode & 0o044 for facts in files)

    @functools.cached_property
    def _ignored(self) -> set[bytes]:
        """What git would have left out of a folder that was read without it."""
        if self.record.commit:
            return set()
        ctx = self.ctx
        lists = [e for e in self.entries if e.kind != "link" and os.path.basename(e.name) == b".gitignore"]
        inherited = b"\n".join(_inherited_patterns(ctx, self.folder)) if self.folder else b""
        if not lists and not inherited:
            return set()
        with ctx.store.scratch() as scratch, ctx.store.scratch() as outside:
            trees.materialise(ctx.store, lists, scratch)
            (outside / "inherited").write_bytes(inherited)
            git(ctx, scratch, "init", "--quiet", "--template=")
            arguments = ("-c", f"core.excludesFile={outside / 'inherited'}", "check-ignore", "--no-index")
            with start_git(ctx, scratch, *arguments, "--stdin", "-z") as process:
                said, _ = process.communicate(b"".join(b"./%s\0" % entry.name for entry in self.entries))
        return {path[2:] for path in said.split(b"\0") if path}


def _inherited_patterns(ctx: Context, folder: Path) -> Iterator[bytes]:
    """The patterns of the repository around an ignored folder, restated for that folder.

    Those that ignore the folder as a whole are left out: the user chose to build it.
    """
    top = repository_around(folder)
    if top is None:
        return
    own = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    with contextlib.suppress(LabError):
        own = Path(git(ctx, top, "config", "--type=path", "--get", "core.excludesFile"))
    above = [place for place in reversed(folder.parents) if place.is_relative_to(top)]
    for place, file in ((top, own), (top, top / ".git/info/exclude"), *((at, at / ".gitignore") for at in above)):
        prefix = os.fsencode(folder.relative_to(place).as_posix()) + b"/"
        for line in file.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines() if file.is_file() else ():
            negation = b"!" if line.startswith(b"!") else b""
            pattern = line.removeprefix(negation).rstrip()
            if b"/" in pattern.rstrip(b"/") and not pattern.startswith(b"**/"):
                inner = pattern.lstrip(b"/")
                pattern = b"/" + inner.removeprefix(prefix) if inner.startswith(prefix) else b""
            if pattern.strip(b"*/"):
                yield negation + pattern
