"""`git_metadata = true`: a repository in the work tree that answers questions about its version.

It is made up from a few facts, so it holds no real commit, author, message or remote.
"""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import zlib
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from labs.inputs.git import GitError, Repository, git, git_reading
from labs.model.snapshot import GitFacts, GitTag
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest

# As builds call `git describe`: plain, with --tags, and with the patterns of version tools.
_DESCRIPTIONS = [
    [*tags, *match]
    for match in ([], ["--match=v[0-9]*"], ["--match=*[0-9]*"], ["--match=*[0-9].[0-9]*"])
    for tags in ([], ["--tags"])
]
_LONGEST_HISTORY = 50_000
"""Past it, `git rev-list --count HEAD` is cut short, since every run makes the commits anew."""
_REF_NAME = re.compile(r"(?!.*(\.\.|/[./]|\.lock(/|$)))\w[\w.+@/-]*(?<![./])")
_ALONE = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def read_facts(repository: Repository, commit: str, *, is_on_disk: bool) -> GitFacts:
    """What git says of a commit. With `is_on_disk`, the checkout's branch and edits count too."""
    repository.resolve(commit)  # which fetches the history and the tags
    # Walking a long history takes seconds, so the answer is kept until a tag or the depth changes.
    store, shallow = (
        repository.ctx.store,
        Path(repository.folder, repository.git("rev-parse", "--git-path", "shallow")),
    )
    cut_at = shallow.read_bytes() if shallow.exists() else b""
    key = digest(
        os.fsencode(repository.folder), commit, cut_at, os.fsencode(repository.git("for-each-ref", "refs/tags"))
    )
    facts = cache.get(store, "git-facts", key, GitFacts)
    if facts is None:
        facts = _history_facts(repository, commit)
        cache.put(store, "git-facts", key, facts)
    facts = replace(facts, abbrev=len(repository.git("rev-parse", "--short", commit)))
    if not is_on_disk:
        return facts
    branch = _asked(repository, "symbolic-ref", "--quiet", "--short", "HEAD")
    return replace(facts, branch=branch, is_dirty=_is_dirty(repository))


def _history_facts(repository: Repository, commit: str) -> GitFacts:
    asked = partial(_asked, repository)
    described = [asked("describe", "--long", *options, commit).rsplit("-", 2) for options in _DESCRIPTIONS]
    distances = {parts[0]: int(parts[1]) for parts in described if len(parts) == 3}
    distances |= dict.fromkeys(asked("tag", "--points-at", commit).split(), 0)
    tags = [
        GitTag(name=name, distance=distance, is_annotated=asked("cat-file", "-t", f"refs/tags/{name}") == "tag")
        for name, distance in list(distances.items())[:100]
    ]
    return GitFacts(
        date=repository.git("rev-list", "-1", "--date=raw", "--format=%cd", commit).splitlines()[1],
        count=int(repository.git("rev-list", "--count", commit)),
        abbrev=7,
        tags=tuple(tags),
    )


def _asked(repository: Repository, *arguments: str) -> str:
    """Git's answer, or an empty string if it has none."""
    with contextlib.suppress(GitError):
        return repository.git(*arguments)
    return ""


def _is_dirty(repository: Repository) -> bool:
    """Comparing a file runs its filter, which is a program that the repository's own settings may name."""
    listed = repository.git("config", "--name-only", "--list").splitlines()
    names = {key.rpartition(".")[0] for key in listed if key.startswith("filter.")}
    blanks = [f"{name}.{key}" for name in names for key in ("clean", "process", "required")]
    env = {"GIT_CONFIG_COUNT": str(len(blanks))}
    for number, key in enumerate(blanks):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": ""}
    arguments = ["status", "--porcelain", "--untracked-files=no", "--ignore-submodules=dirty"]
    return bool(git(repository.ctx, repository.folder, *arguments, env=env))


def write_repository(ctx: Context, folder: Path, commit: str, facts: GitFacts) -> None:
    """Give `folder` a `.git` whose HEAD has the id `commit`, and holds the files that are there."""
    with ctx.store.scratch() as scratch:
        # Made aside, so that nothing in the source has a say in how git behaves on the host.
        made = scratch / "git"

        def run(*arguments: str, text: str = "") -> str:
            env = {**_ALONE, "GIT_DIR": str(made), "GIT_WORK_TREE": str(folder)}
            return git_reading(ctx, folder, text.encode(), *arguments, env=env)

        hashes = "sha256" if len(commit) == 64 else "sha1"
        git(
            ctx,
            scratch,
            "init",
            "--quiet",
            "--bare",
            "--template=",
            f"--object-format={hashes}",
            "git",
            env=_ALONE,
        )
        for key, value in {"bare": "false", "abbrev": str(facts.abbrev), "logAllRefUpdates": "false"}.items():
            git(ctx, made, "config", f"core.{key}", value, env=_ALONE)
        # With this threshold the files go into one pack, which is quicker than an object each.
        run("-c", "core.bigFileThreshold=1", "-c", "core.compression=0", "add", "--all", "--force")
        stream, length = _history(facts, run("write-tree"))
        run("fast-import", "--quiet", f"--export-marks={scratch / 'marks'}", text=stream)
        marks = dict(line[1:].split() for line in (scratch / "marks").read_text().splitlines())
        stand_in = marks[str(length)]
        _file_under(made, commit, run("cat-file", "commit", stand_in) + "\n")
        refs = {f"refs/replace/{commit}": stand_in}
        for order, tag in enumerate(tag for tag in facts.tags if _REF_NAME.fullmatch(tag.name)):
            target = marks[str(length - tag.distance)] if tag.distance else commit
            # Of two tags on one commit git names the newer, and the real checkout's choice comes first.
            text = f"object {target}\ntype commit\ntag {tag.name}\ntagger lab <> {10**9 - order} +0000\n\n"
            refs[f"refs/tags/{tag.name}"] = (
                run("hash-object", "-t", "tag", "-w", "--stdin", text=text) if tag.is_annotated else target
            )
        is_on_branch = _REF_NAME.fullmatch(facts.branch)
        refs |= {f"refs/heads/{facts.branch}": commit} if is_on_branch else {}
        shutil.rmtree(made / "refs/heads")
        (made / "refs/heads").mkdir()
        for name, target in {
            **refs,
            "HEAD": f"ref: refs/heads/{facts.branch}" if is_on_branch else commit,
        }.items():
            (made / name).parent.mkdir(parents=True, exist_ok=True)
            (made / name).write_bytes(f"{target}\n".encode())
        made.rename(folder / ".git")


def _history(facts: GitFacts, tree: str) -> tuple[str, int]:
    """Input for `git fast-import`: a line of empty commits that ends in the tree, and its length."""
    length = max([min(facts.count, _LONGEST_HISTORY), *(tag.distance + 1 for tag in facts.tags)])
    commits = (
        f"commit refs/heads/made\nmark :{number}\ncommitter lab <> {facts.date}\ndata 0\n\n"
        for number in range(1, length + 1)
    )
    # A file that only the commit has makes the work tree differ from it.
    edit = "M 100644 inline uncommitted-changes\ndata 0\n" if facts.is_dirty else ""
    return "".join(commits).removesuffix("\n") + f'M 040000 {tree} ""\n{edit}', length


def _file_under(repository: Path, commit: str, content: str) -> None:
    """Git reads the real commit's replacement, but passes over a ref whose own object does not exist."""
    path = repository / "objects" / commit[:2] / commit[2:]
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(zlib.compress(f"commit {len(content)}\0{content}".encode()))
