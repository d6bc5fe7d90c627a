"""Running git: on a repository of the host's, which is only read, or on a mirror in the store."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, Literal

from msgspec import Struct

from labs.inputs import conda
from labs.inputs.access import Access, local_path
from labs.inputs.download import without_credentials
from labs.model.errors import LabError, UsageError, trouble_in
from labs.store.context import Context
from labs.store.home import digest

# Set by `git bisect run` and by hooks, for the user's repository rather than ours.
_REPOSITORY_VARIABLES = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE)")
_UNREACHABLE = re.compile(
    r"unable to access|Could not read from remote|could not read Username|Authentication failed"
)
_FULL_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_NO_ENV: Mapping[str, str] = {}


def start_git(
    ctx: Context,
    folder: Path,
    *arguments: str,
    network: bool = False,
    env: Mapping[str, str] = _NO_ENV,
    stdin: IO[bytes] | None = None,
) -> subprocess.Popen[bytes]:
    """Start git in a way that lets no repository's own configuration run a program."""
    given, env = (
        env,
        {name: value for name, value in os.environ.items() if not _REPOSITORY_VARIABLES.fullmatch(name)},
    )
    env |= ctx.settings.network_env()
    env |= {
        "LC_ALL": "C",
        "GIT_TERMINAL_PROMPT": "0",
        "GIT_OPTIONAL_LOCKS": "0",
        "GIT_ALLOW_PROTOCOL": "http:https:ssh:git:file" if network else "none",
        "GIT_CEILING_DIRECTORIES": str(ctx.store.home),
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": str(max(1, round(ctx.settings.network.timeout * 4))),
        **given,
    }
    program = shutil.which("git") or conda.host_program(ctx, "git", "git")
    options = ["core.fsmonitor=false", f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false"]
    command = [program, *(word for option in options for word in ("-c", option)), *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=folder, env=env, stdin=stdin or pipe, stdout=pipe, stderr=pipe)


class GitError(LabError):
    def __init__(self, command: str, complaint: str) -> None:
        self.complaint = without_credentials(complaint)
        super().__init__(f"git {command}: {self.complaint}", trouble=trouble_in(complaint))


def git(
    ctx: Context,
    folder: Path,
    *arguments: str,
    network: bool = False,
    env: Mapping[str, str] = _NO_ENV,
    stdin: IO[bytes] | None = None,
    tick: Callable[[], None] = lambda: None,
) -> str:
    """Run git and return its output. `tick` is called now and then while it runs."""
    with start_git(ctx, folder, *arguments, network=network, env=env, stdin=stdin) as process:
        try:
            while process.returncode is None:
                ctx.check_cancel()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(timeout=0.2)
                tick()
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        raise GitError(arguments[0], errors.decode(errors="replace").strip())
    return os.fsdecode(output).removesuffix("\n")


def git_reading(ctx: Context, folder: Path, text: bytes, *arguments: str, env: Mapping[str, str] = _NO_ENV) -> str:
    """Run git with `text` as its standard input."""
    with tempfile.TemporaryFile(dir=ctx.store.lease()) as file:
        file.write(text)
        file.seek(0)
        return git(ctx, folder, *arguments, env=env, stdin=file)


class Repository(Struct, frozen=True):
    ctx: Context
    folder: Path
    url: str | None = None
    """Set for a mirror in the store; None for one of the host's."""
    route: tuple[str, Mapping[str, str]] | None = None
    """The URL that is really fetched and git's variables for that, in place of the settings' and the user's."""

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

    def tip(self, rev: str) -> str:
        """The commit that `rev` means now. It is fetched without its history, where the server allows."""
        if not self.url:
            return self.resolve(rev)
        is_full = _FULL_ID.fullmatch(rev)
        if is_full and self.commit_of(rev):
            return rev
        name, ref = rev.removeprefix("origin/"), f"refs/asked/{digest(rev)[:32]}"
        if re.fullmatch(r"[\w.+/-]+", name):
            try:
                self.fetch(f"+{name}:{ref}", depth="tip")
            except GitError as error:  # some servers give no shallow history, or no commit by its id
                if _UNREACHABLE.search(error.complaint):
                    raise
            else:
                if commit := self.commit_of(ref):
                    return commit
        return self.resolve(rev)

    def resolve(self, rev: str) -> str:
        """The commit that a branch, tag, commit or other ref means now, with its history and every tag."""
        is_full = _FULL_ID.fullmatch(rev)
        if self.url and not (is_full and self._is_cloned() and self._has_history(rev)):
            self.fetch("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")
            name = re.split(r"[~^]", rev)[0]
            with contextlib.suppress(GitError):
                if name == "HEAD":
                    self.fetch("+HEAD:refs/remote-head")
                elif name.startswith("refs/") and not name.startswith(("refs/heads/", "refs/tags/")):
                    self.fetch(f"+{name}:{name}")
                elif _FULL_ID.fullmatch(name) and not self._has_history(name):
                    self.fetch(f"+{name}:refs/commits/{name}")
        if commit := self.commit_of(rev):
            return commit
        if not self.url:
            self.git("rev-parse", "--git-dir")  # says so if it is no repository at all
        elif re.fullmatch(r"[0-9a-f]{4,39}", rev):
            raise UsageError(
                f"No branch or tag of {self} leads to a commit {rev}, and git cannot fetch one by a short id.",
                "Write all 40 digits of it, or name a ref that holds it, such as refs/pull/N/head.",
            )
        raise UsageError(f"{self} has no revision {rev!r}.")

    def _is_cloned(self) -> bool:
        """Whether the mirror has ever been given its branches and tags, and not single commits alone."""
        return self.folder.exists() and bool(self.git("for-each-ref", "--count=1", "refs/heads", "refs/tags"))

    def _has_history(self, commit: str) -> bool:
        shallow = self.folder / "shallow"
        if not (self.commit_of(commit) and shallow.exists()):
            return bool(self.commit_of(commit))
        return set(shallow.read_text().split()).isdisjoint(self.git("rev-list", "--max-parents=0", commit).split())

    def fetch(self, *refspecs: str, depth: Literal["tip", "all"] = "all") -> None:
        assert self.url
        ctx, packs, received = self.ctx, self.folder / "objects/pack", 0
        ctx.require_network(f"a revision of {self}")
        ctx.observer.note(f"Fetching {self}")

        def show_progress() -> None:
            nonlocal received
            with contextlib.suppress(FileNotFoundError):
                received = max([received, *(path.stat().st_size for path in packs.glob("tmp_pack_*"))])
            ctx.observer.download(str(self), received, None)

        with self._writable():
            options = ["--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--keep"]
            if depth == "all":
                options += ["--unshallow"] if (self.folder / "shallow").exists() else []
            elif not self._is_cloned():  # or it would cut off history that a bisect is reading
                options.append("--depth=1")
            url, env = self.route or (ctx.settings.mirrored(self.url), _NO_ENV)
            try:
                git(
                    ctx,
                    self.folder,
                    "fetch",
                    *options,
                    "--",
                    url,
                    *refspecs,
                    network=True,
                    env=env,
                    tick=show_progress,
                )
            finally:
                ctx.observer.download(str(self), received, received)

    @contextlib.contextmanager
    def _writable(self) -> Iterator[None]:
        with self.ctx.store.lock(f"git-{self.folder.name}"):
            if not self.folder.exists():
                with self.ctx.store.scratch() as scratch:
                    git(self.ctx, scratch, "init", "--quiet", "--bare", "--template=", "mirror")
                    self.folder.parent.mkdir(parents=True, exist_ok=True)
                    (scratch / "mirror").rename(self.folder)
            for left_by_a_kill in (*self.folder.rglob("*.lock"), *self.folder.glob("objects/pack/tmp_*")):
                left_by_a_kill.unlink()
            yield
