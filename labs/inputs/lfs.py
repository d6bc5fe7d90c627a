"""Git LFS: the files that a repository's pointers stand for."""

from __future__ import annotations

import contextlib
import os
import posixpath
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from labs.inputs.access import Access, is_usual_url, local_path
from labs.inputs.download import transfer, without_credentials
from labs.inputs.git import GitError, Repository, git, git_reading
from labs.model.errors import LabError
from labs.model.text import first_names
from labs.store import objects, trees
from labs.store.context import Context
from labs.store.parallel import in_parallel
from labs.store.trees import TreeEntry

_POINTER = re.compile(rb"version https://git-lfs\S+\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,15})\s*")
_POINTER_SIZES = range(120, 160)
_SSH_START = re.compile(r"^(?:(?:ssh|git)://(?:[^@/]*@)?([^:/]+)(?::\d+)?/|(?:[^@/]*@)?([^:/]+):(?!//))")
_BATCH = 100


class _Action(msgspec.Struct):
    href: str
    header: dict[str, str] | None = None


class _Object(msgspec.Struct):
    oid: str
    actions: dict[str, _Action] | None = None


class _Batch(msgspec.Struct):
    objects: list[_Object]


def with_large_files(
    ctx: Context, access: Access, entries: list[TreeEntry], repositories: Mapping[str, Repository], subdir: str
) -> list[TreeEntry]:
    """The entries, with each pointer under `subdir` replaced by its file. `repositories` are by their path."""
    start = posixpath.join(posixpath.normpath(f"/{subdir}"), "")
    files = [file for file in _pointers(ctx, entries) if f"/{file.path}".startswith(start)]
    lacking: dict[str, list[TreeEntry]] = {}
    for file in files:
        if not objects.has_object(ctx.store, file.sha256, file.size):
            owner = max((at for at in repositories if file.path.startswith(f"{at}/")), key=len, default="")
            lacking.setdefault(owner, []).append(file)
    for owner, wanted in lacking.items():
        reason = _fetch(repositories[owner], access, wanted) if owner in repositories else "it is not in git"
        if lost := [file.path for file in wanted if not objects.has_object(ctx.store, file.sha256, file.size)]:
            raise LabError(
                f"The source keeps {first_names(lost, 5)} in Git LFS, and lab cannot get it: {reason}.",
                "Use a checkout after `git lfs fetch`. If no step needs it, give the source `lfs = false`.",
            )
    found = {file.name: file for file in files}
    return [found.get(entry.name, entry) for entry in entries] if found else entries


def _pointers(ctx: Context, entries: Sequence[TreeEntry]) -> list[TreeEntry]:
    """What each pointer stands for. A file that only looks like one, as a test's may, has no filter."""
    rules = [e for e in entries if e.kind == "file" and (b"/" + e.name).endswith(b"/.gitattributes")]
    if not any(b"filter=lfs" in objects.read_object(ctx.store, entry.sha256) for entry in rules):
        return []
    found = [
        TreeEntry(entry.name, entry.kind, pointer[1].decode(), int(pointer[2]))
        for entry in entries
        if entry.kind != "link" and entry.size in _POINTER_SIZES
        if (pointer := _POINTER.fullmatch(objects.read_object(ctx.store, entry.sha256)))
    ]
    if not found:
        return []
    with ctx.store.scratch() as scratch:
        (scratch / "tree").mkdir()
        trees.materialise(ctx.store, rules, scratch / "tree")
        git(ctx, scratch, "init", "--quiet", "--bare", "--template=", "git")
        names = b"".join(entry.name + b"\0" for entry in found)
        env = {"GIT_DIR": str(scratch / "git"), "GIT_WORK_TREE": str(scratch / "tree")}
        answers = git_reading(ctx, scratch / "tree", names, "check-attr", "-z", "--stdin", "filter", env=env)
    return [entry for entry, value in zip(found, answers.split("\0")[2::3], strict=True) if value == "lfs"]


def _fetch(repository: Repository, access: Access, files: Sequence[TreeEntry]) -> str:
    """Store what the checkout or its server has of these files, and say why any may be missing."""
    ctx, remote = repository.ctx, repository.url
    if remote is None:
        kept = Path(repository.folder, repository.git("rev-parse", "--git-common-dir"), "lfs/objects")
        for file in files:
            path = kept / file.sha256[:2] / file.sha256[2:4] / file.sha256
            if path.is_file() and Path(os.path.realpath(path)).is_relative_to(kept.parent.parent.resolve()):
                objects.add_file(ctx.store, path)
        with contextlib.suppress(GitError):
            remote = repository.git("config", "--get", "remote.origin.url")
    sizes = {file.sha256: file.size for file in files if not objects.has_object(ctx.store, file.sha256, file.size)}
    if not sizes or not remote or local_path(remote) is not None:
        return f"{repository} does not hold the file, and has no server to ask"
    if ctx.offline:
        return "it is offline"
    # As git-lfs does, a server that is reached by ssh is asked over https.
    server = _SSH_START.sub(r"https://\1\2/", ctx.settings.mirrored(remote))
    wanted = [{"oid": oid, "size": size} for oid, size in sizes.items()]
    try:
        for start in range(0, len(wanted), _BATCH):
            offered = _ask(ctx, server, wanted[start : start + _BATCH])
            in_parallel(ctx, lambda found: _download(ctx, access, server, found), offered)
    except LabError as error:
        if error.exit_status != LabError.exit_status or error.trouble:
            raise
        return error.cause
    return f"{without_credentials(server)} does not have the file"


def _ask(ctx: Context, server: str, wanted: Sequence[object]) -> list[_Object]:
    import httpx

    from labs.inputs.http_client import client

    url, kind = (
        f"{server.rstrip('/').removesuffix('.git')}.git/info/lfs/objects/batch",
        "application/vnd.git-lfs+json",
    )
    request = {"operation": "download", "transfers": ["basic"], "objects": wanted}
    try:
        reply = client(ctx.settings.network).post(
            url, json=request, headers={"Accept": kind, "Content-Type": kind}
        )
        if not reply.is_success:
            raise LabError(f"{without_credentials(url)} answers {reply.status_code} {reply.reason_phrase}")
        return msgspec.json.decode(reply.content, type=_Batch).objects
    except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError) as error:
        raise LabError(without_credentials(f"{url}: {error}")) from error


def _download(ctx: Context, access: Access, server: str, found: _Object) -> None:
    if action := (found.actions or {}).get("download"):
        if not is_usual_url(server, ctx.settings):  # a well-known site keeps the files on hosts of its own
            access.require_origin(action.href, ctx.settings)
        with ctx.store.scratch() as scratch:
            transfer(ctx, action.href, scratch / "file", f"the LFS file {found.oid[:12]}", headers=action.header)
            objects.add_file(ctx.store, scratch / "file")
