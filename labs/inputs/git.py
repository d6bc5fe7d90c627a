"""Running git: on a repository of the host's, which is only read, or on a mirror in the store."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from labs.inputs import conda
from labs.inputs.access import Access, local_path
from labs.inputs.download import without_credentials
from labs.model.errors import LabError, UsageError, trouble_in
from labs.store.context import Context
from labs.store.home import digest

# Set by `git bisect run` and by hooks, for the user's repository rather than ours.
_REPOSITORY_VARIABLES = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE)")


def start_git(ctx: Context, folder: Path, *arguments: str, network: bool = False) -> subprocess.Popen[bytes]:
    """Start git in a way that lets no repository's own configuration run a program."""
    env = {name: value for name, value in os.environ.items() if not _REPOSITORY_VARIABLES.fullmatch(name)}
    env |= ctx.settings.network_env()
    env |= {
        "LC_ALL": "C",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_ALLOW_PROTOCOL": "http:https:ssh:git:file" if network else "none",
        "GIT_CEILING_DIRECTORIES": str(ctx.store.home),
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": str(max(1, round(ctx.settings.network.timeout * 4))),
    }
    program = shutil.which("git") or conda.host_program(ctx, "git", "git")
    options = ["core.fsmonitor=false", f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false"]
    command = [program, *(word for option in options for word in ("-c", option)), *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe)


class GitError(LabError):
    def __init__(self, command: str, complaint: str) -> None:
        self.complaint = without_credentials(complaint)
        super().__init__(f"git {command}: {self.complaint}", trouble=trouble_in(complaint))


def git(ctx: Context, folder: Path, *arguments: str, network: bool = False) -> str:
    with start_git(ctx, folder, *arguments, network=network) as process:
        try:
            while process.returncode is None:
                ctx.check_cancel()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=0.2)
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        raise GitError(arguments[0], errors.decode(errors="replace").strip())
    return os.fsdecode(output).removesuffix("\n")


@dataclass(frozen=True)
class Repository:
    ctx: Context
    folder: Path
    url: str | None = None
    """Set for a mirror in the store; None for one of the host's."""

    @classmethod
    def at(cls, ctx: Context, location: str, access: Access) -> Repository:
        written = local_path(location)
        if written is not None:
            return cls(ctx, access.path(written))
        folder = ctx.store.cache / "git" / digest(location)[:32]
        ctx.store.pin(folder)
        return cls(ctx, folder, location)

    def __str__(self) -> str:
        return without_credentials(self.url or str(self.folder))

    def git(self, *arguments: str) -> str:
        return git(self.ctx, self.folder, *arguments)

    def commit_of(self, rev: str) -> str | None:
        """What `rev` means with what has been fetched so far."""
        if self.url:
            rev = re.sub(r"^origin/", "", re.sub(r"^HEAD\b", "refs/remote-head", rev))
        with contextlib.suppress(GitError, FileNotFoundError):
            return self.git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{rev}^{{commit}}")
        return None

    def resolve(self, rev: str) -> str:
        """The commit that a branch, tag, commit or other ref means now. It is fetched if need be."""
        is_full = re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", rev)
        if self.url and not (is_full and self.commit_of(rev)):
            self._fetch("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            name = re.split(r"[~^]", rev)[0]
            with contextlib.suppress(GitError):
                if name == "HEAD":
                    self._fetch("+HEAD:refs/remote-head")
                elif name.startswith("refs/") and not name.startswith(("refs/heads/", "refs/tags/")):
                    self._fetch(f"+{name}:{name}")
                elif is_full and not self.commit_of(rev):
                    self._fetch(f"+{rev}:refs/commits/{rev}")
        if commit := self.commit_of(rev):
            return commit
        if not self.url:
            self.git("rev-parse", "--git-dir")  # says so if it is no repository at all
        raise UsageError(
            f"{self} has no revision {rev!r}.", "A commit that no branch holds must be written in full."
        )

    def _fetch(self, *refspecs: str) -> None:
        assert self.url
        self.ctx.require_network(f"a revision of {self}")
        self.ctx.observer.note(f"Fetching {self}")
        with self._writable():
            url = self.ctx.settings.mirrored(self.url)
            arguments = ["--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--", url, *refspecs]
            git(self.ctx, self.folder, "fetch", *arguments, network=True)

    @contextlib.contextmanager
    def _writable(self) -> Iterator[None]:
        with self.ctx.store.lock(f"git-{self.folder.name}"):
            if not self.folder.exists():
                with self.ctx.store.scratch() as scratch:
                    git(self.ctx, scratch, "init", "--quiet", "--bare", "--template=", "mirror")
                    self.folder.parent.mkdir(parents=True, exist_ok=True)
                    (scratch / "mirror").rename(self.folder)
            for left_by_a_kill in self.folder.rglob("*.lock"):
                left_by_a_kill.unlink()
            yield
