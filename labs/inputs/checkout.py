"""The files of a commit or of a folder, with those of its submodules."""

from __future__ import annotations

import contextlib
import fnmatch
import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from labs.inputs.access import Access, local_path, repository_around
from labs.inputs.download import without_credentials
from labs.inputs.git import GitError, Repository, start_git
from labs.inputs.lfs import with_large_files
from labs.inputs.locker import Locker, incomplete
from labs.model.errors import LabError, UsageError, did_you_mean
from labs.model.lock import Entry, LockKey
from labs.model.recipe import Source
from labs.store import cache, objects, trees
from labs.store.context import Context
from labs.store.home import digest
from labs.store.trees import TreeEntry

_GITLINK = "160000"
SKIP = "skip"
_KINDS: dict[str, trees.Kind] = {"120000": "link", "100755": "program"}


class MissingSubmodule(LabError):
    """A submodule that could not be fetched."""

    path = ""


class Checkout(Struct):
    """Reads one source. Afterwards it knows the commit of the source and of each submodule."""

    ctx: Context
    locker: Locker
    access: Access
    source: Source
    commit: str | None = None
    submodules: dict[str, str] = {}
    recorded: dict[str, str] = {}
    repositories: dict[str, Repository] = {}
    """By path; the source's own is at ""."""

    def read(self) -> list[TreeEntry]:
        source, subdir = self.source, self.source.subdir
        if source.git is not None:
            assert source.rev
            repository = self.repositories[""] = Repository.at(self.ctx, source.git, self.access)
            self.commit = self._locked(repository, source.git, source.rev, "source")
            entries = self._commit(repository, self.commit, "")
        else:
            folder = self.access.path(source.path or ".")
            if not folder.is_dir():
                raise UsageError(f"The source {folder} is not a folder.", "An archive takes `url` and `sha256`.")
            entries, subdir = self._path(folder)
        # One that is to be skipped may be missing, since a search of commits keeps the setting.
        if unknown := {path for path, rev in source.submodules.items() if rev != SKIP} - self.submodules.keys():
            path = min(unknown)
            raise UsageError(f"The source has no submodule {path!r}.", did_you_mean(path, self.submodules))
        if source.lfs and self.repositories:
            entries = with_large_files(self.ctx, self.access, entries, self.repositories, subdir)
        return trees.below(subdir, entries)

    def _path(self, folder: Path) -> tuple[list[TreeEntry], str]:
        top = repository_around(folder)
        if self.source.rev:
            if top is None:
                raise UsageError(f"The source has a `rev`, but {folder} is not in a git repository.")
            repository = self.repositories[""] = Repository(self.ctx, top)
            self.commit = repository.resolve(self.source.rev)
            inner = posixpath.join(folder.relative_to(top).as_posix(), self.source.subdir)
            return self._commit(repository, self.commit, ""), inner
        if top is None or self._is_ignored(folder):
            paths = self._wanted(folder, trees.walk(folder, skip=[self.ctx.store.home]))
            return trees.ingest(self.ctx.store, folder, paths, lasting=True), self.source.subdir
        self.repositories[""] = Repository(self.ctx, top)
        self.commit = self.repositories[""].commit_of("HEAD")
        return self._on_disk(folder, ""), self.source.subdir

    def _wanted(self, folder: Path, paths: Iterable[str], at: str = "") -> list[str]:
        patterns = [
            fnmatch.translate(each.rstrip("/") + end) for each in self.source.exclude for end in ("", "/*")
        ]
        is_excluded = re.compile("|".join(patterns) or "(?!)").match
        return _without_cmake_state(folder, (path for path in paths if not is_excluded(at + path)))

    def _is_ignored(self, folder: Path) -> bool:
        here = Repository(self.ctx, folder)
        with contextlib.suppress(GitError):
            return bool(here.git("rev-parse", "--show-prefix") and here.git("check-ignore", "."))
        return False

    def _on_disk(self, folder: Path, at: str) -> list[TreeEntry]:
        """What git tracks or would add."""
        here = Repository(self.ctx, folder)
        tracked = [line.split("\t", 1) for line in here.git("ls-files", "-z", "--stage").split("\0") if line]
        nested: dict[str, str | None] = {
            path: facts.split()[1] for facts, path in tracked if facts.startswith(_GITLINK)
        }
        others = [
            path for path in here.git("ls-files", "-z", "--others", "--exclude-standard").split("\0") if path
        ]
        home = f"{self.ctx.store.home}/"
        others = [path for path in others if not f"{folder}/{path}".startswith(home)]
        nested |= {path[:-1]: None for path in others if path.endswith("/")}  # a clone that is no submodule
        # In git's order, since neighbours are quicker to look at together.
        paths = list(dict.fromkeys(path for _, path in tracked)) + [path for path in others if path[-1] != "/"]
        # A tracked folder may since have become a link, and what is behind it is not the source's.
        if linked := {
            parent for parent in {path.rpartition("/")[0] for path in paths} if _via_link(folder, parent)
        }:
            paths = [path for path in paths if path.rpartition("/")[0] not in linked]
        entries = trees.ingest(self.ctx.store, folder, self._wanted(folder, paths, at), lasting=True)
        for path, recorded in nested.items():
            if _via_link(folder, path):
                continue
            if self._skips(at + path):
                entries = [*trees.overlaid(entries, path, []), trees.folder_entry(self.ctx.store, path)]
                continue
            inner = Repository(self.ctx, folder / path)
            is_there = (inner.folder / ".git").exists()
            if at + path in self.source.submodules:
                if not is_there:
                    raise UsageError(
                        f"The submodule {at + path} is not checked out.", "Run: git submodule update --init"
                    )
                commit: str | None = inner.resolve(self.source.submodules[at + path])
                entries = trees.overlaid(entries, path, self._commit(inner, str(commit), f"{at}{path}/"))
            elif is_there:
                commit = inner.commit_of("HEAD")
                entries = trees.overlaid(entries, path, self._on_disk(inner.folder, f"{at}{path}/"))
            else:
                commit = None
                if inner.folder.is_dir() and (copied := list(trees.walk(inner.folder))):
                    entries = trees.overlaid(entries, path, trees.ingest(self.ctx.store, inner.folder, copied))
            self._record(at + path, inner, commit, recorded)
        return entries

    def _record(self, path: str, repository: Repository, commit: str | None, recorded: str | None) -> None:
        self.repositories[path] = repository
        if commit:
            self.submodules[path] = commit
        if recorded and recorded != commit:
            self.recorded[path] = recorded

    def _locked(self, repository: Repository, location: str, rev: str, name: str) -> str:
        key = str(LockKey.of_git(without_credentials(location), rev))
        given = None if repository.url else str(repository.folder)
        entry = self.locker.entry(key, lambda: Entry(commit=repository.tip(rev)), names=[name], given=given)
        if not entry.commit:
            raise incomplete(key)
        return entry.commit

    def _commit(self, repository: Repository, commit: str, at: str) -> list[TreeEntry]:
        entries, links = _read_commit(self.ctx, repository, commit)
        for path, (url, recorded) in links.items():
            if self._skips(at + path):
                continue
            rev = self.source.submodules.get(at + path)
            inner = self._submodule(repository, path, url, rev or recorded)
            if inner is None:
                continue
            try:
                chosen = recorded
                if rev and self.source.git:
                    chosen = self._locked(inner, inner.url or at + path, rev, at + path)
                elif rev:
                    chosen = inner.tip(rev)
                self._record(at + path, inner, chosen, recorded)
                entries = trees.overlaid(entries, path, self._commit(inner, chosen, f"{at}{path}/"))
            except LabError as error:
                if error.fix or error.trouble:
                    raise
                cause = f"Cannot get the submodule {at + path}: {error.cause}"
                fix = f'If no step needs it, give the source: submodules = {{ "{at + path}" = "{SKIP}" }}'
                if isinstance(error, UsageError):
                    raise UsageError(cause, fix) from error
                missing = MissingSubmodule(cause, fix)
                missing.path = at + path
                raise missing from error
        return entries

    def _skips(self, path: str) -> bool:
        return self.source.submodules.get(path) == SKIP

    def _submodule(self, parent: Repository, path: str, url: str, rev: str) -> Repository | None:
        if not parent.url and (parent.folder / path / ".git").exists():
            checked_out = Repository(self.ctx, self.access.path(str(parent.folder / path)))
            if checked_out.commit_of(rev) or not url:
                return checked_out
        if not url:
            return None  # a clone that was committed by accident; git leaves its folder empty too
        if url.startswith(("./", "../")):
            base = parent.url or str(parent.folder)
            if not parent.url:
                with contextlib.suppress(GitError):
                    base = parent.git("config", "--get", "remote.origin.url")
            url = _relative_url(base, url)
        elif local_path(url) == url:
            url = str(parent.folder / url)
        self.access.require_origin(url, self.ctx.settings)
        return Repository.at(self.ctx, url, self.access)


def _without_cmake_state(folder: Path, found: Iterable[str]) -> list[str]:
    """A build folder that was configured in place holds the host's compilers, and CMake refuses it elsewhere."""
    paths, state = list(found), list[str]()
    for path in paths:
        if (
            f"/{path}".endswith("/CMakeCache.txt")
            and (cache := folder / path).is_file()
            and not cache.is_symlink()
        ):
            made_in = re.search(rb"^CMAKE_CACHEFILE_DIR:INTERNAL=([^\r\n\0]+)", cache.read_bytes(), re.MULTILINE)
            if made_in and Path(os.path.realpath(os.fsdecode(made_in[1]))) == cache.parent:
                state += [f"{path}/", f"{path.removesuffix('CMakeCache.txt')}CMakeFiles/"]
    return [path for path in paths if not f"{path}/".startswith(tuple(state))] if state else paths


def _via_link(folder: Path, path: str) -> bool:
    return os.path.realpath(folder / path) != os.path.normpath(folder / path)


def _relative_url(base: str, relative: str) -> str:
    for part in relative.split("/"):
        if part == "..":
            cut = max(base.rstrip("/").rfind(separator) for separator in "/:\\")
            base = base[: cut + 1]
        elif part not in ("", "."):
            base += part if base.endswith(("/", ":", "\\")) else f"/{part}"
    return base


_Links = dict[str, tuple[str, str]]


def _read_commit(ctx: Context, repository: Repository, commit: str) -> tuple[list[TreeEntry], _Links]:
    """A commit's own files as they were committed, and each submodule's URL and recorded commit."""
    key = digest(str(repository), commit)
    known = cache.get(ctx.store, "commits", key, tuple[str, _Links])
    if known and trees.is_whole(ctx.store, known[0]):
        return trees.load_tree(ctx.store, known[0]), known[1]
    repository.tip(commit)
    listed = [line.split("\t", 1) for line in repository.git("ls-tree", "-r", "-z", commit).split("\0") if line]
    urls = _submodule_urls(repository, commit)
    entries, links = [], {}
    with start_git(ctx, repository.folder, "cat-file", "--batch") as blobs:
        assert blobs.stdin and blobs.stdout
        for facts, path in listed:
            ctx.check_cancel()
            mode, _, blob = facts.split()
            if mode == _GITLINK:
                links[path] = urls.get(path, ""), blob
                entries.append(trees.folder_entry(ctx.store, path))
                continue
            blobs.stdin.write(f"{blob}\n".encode())
            blobs.stdin.flush()
            header = blobs.stdout.readline().split()
            content = blobs.stdout.read(int(header[2]) + 1) if len(header) == 3 else b""
            if not content or len(content) != int(header[2]) + 1:
                raise LabError(f"{repository} lacks {path} at {commit[:12]}.", "Is it a partial clone?")
            sha256 = objects.add_bytes(ctx.store, content[:-1])
            entries.append(TreeEntry(os.fsencode(path), _KINDS.get(mode, "file"), sha256, len(content) - 1))
    cache.put(ctx.store, "commits", key, (trees.save_tree(ctx.store, entries), links))
    return entries, links


def _submodule_urls(repository: Repository, commit: str) -> dict[str, str]:
    try:
        listed = repository.git("config", "-z", "--no-includes", "--blob", f"{commit}:.gitmodules", "--list")
    except GitError:
        return {}
    values = dict(item.partition("\n")[::2] for item in listed.split("\0"))
    return {path: values.get(f"{key[:-4]}url", "") for key, path in values.items() if key.endswith(".path")}
