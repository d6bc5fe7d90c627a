"""The sources, patches and downloads that go into a bundle, and the recipe and lock that name them there."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from labs.inputs.access import local_path
from labs.inputs.archive import fetch_archive
from labs.inputs.conda import fetch_package
from labs.inputs.download import download_path, without_credentials
from labs.inputs.patches import patched
from labs.inputs.recorded.layer import recorded_contents
from labs.jobs.job import RunOptions
from labs.jobs.loading import job_from_snapshot
from labs.model.errors import LabError, UsageError
from labs.model.lock import Lock, LockKey
from labs.model.platform import LINUX
from labs.model.recipe import Container, Recipe, Source
from labs.model.snapshot import Snapshot, SourceRecord
from labs.model.text import file_name
from labs.runner.provision import fetch
from labs.runner.resolve import resolve
from labs.sharing.bundle import layout
from labs.sharing.bundle.origins import has_local_rootfs, is_local, may_redistribute, named_downloads
from labs.sharing.review import shown
from labs.store import objects, trees
from labs.store.bundled import bundled_recipes
from labs.store.context import Context
from labs.store.parallel import in_parallel
from labs.store.trees import TreeEntry

S = TypeVar("S", bound=Source)
Excluding = Callable[[str, TreeEntry], bool]
"""Whether to leave out the file with this path in the work tree."""

_NO_ORIGIN: dict[str, Any] = {
    **dict.fromkeys(("git", "rev", "sha256", "url", "debian", "pypi")),
    "submodules": {},
    "origins": (),
    "exclude": (),  # which has been applied, and may name private files
    "subdir": "",
}


class Carried(Struct, frozen=True):
    """A source whose files are in the bundle."""

    record: SourceRecord
    folder: str
    entries: list[TreeEntry]


class Contents(Struct):
    run: Snapshot
    """With its recipe, lock and records as the receiver needs them."""
    carried: list[Carried] = []
    excluded: dict[str, TreeEntry] = {}
    patches: dict[str, tuple[str, str]] = {}
    """By member: the file's own name, and its sha256."""
    recorded: dict[str, Path] = {}
    """What the steps download, by its key in the lock. It goes along by default, since such URLs seldom last."""


def gather(
    ctx: Context, snapshot: Snapshot, exclude: Excluding, *, with_tools: bool, with_downloads: bool
) -> Contents:
    recipe, contents = snapshot.recipe, Contents(snapshot)
    for name, spec in recipe.tools.items():
        if spec.recipe and spec.recipe.partition(":")[0] not in bundled_recipes():
            raise UsageError(
                f"{name} is built by the recipe {spec.recipe!r}, and a bundle holds only one recipe.",
                "Send both recipes with their locks instead.",
            )
    records = {record.dest: record for record in snapshot.sources}

    def place(dest: str, source: S) -> S:
        record = _with_patches_renamed(contents, records[dest])
        # msgspec omits a default by identity, and Python 3.10 makes a new empty tuple of a generator.
        names = tuple(patch.path for patch in record.patches) or ()
        folder = f"inputs/{len(contents.carried) + 1}" if dest else "source"
        if is_local(source) or (with_tools and source.git):
            record = _carry(ctx, contents, record, folder, exclude)
        records[dest] = record
        if is_local(source):
            return replace(source, path=folder, patches=names, **_NO_ORIGIN)
        locked = snapshot.lock.entries.get(str(LockKey.of_file(without_credentials(source.url or ""))))
        sha256 = source.sha256 or (locked.sha256 if locked else None)
        return replace(source, git=_public(source.git), url=_public(source.url), sha256=sha256, patches=names)

    container, lock = _root(recipe, snapshot.lock, with_tools)
    recipe = replace(
        recipe,
        source=recipe.source and place("", recipe.source),
        inputs=tuple(place(extra.dest, extra) for extra in recipe.inputs),
        container=container,
    )
    entries = {key: entry for key, entry in lock.entries.items() if not _is_local_git(key)}
    if lock.recorded and with_downloads:
        access = job_from_snapshot(ctx.store, snapshot).access(ctx)
        for key, path in recorded_contents(ctx, access, lock.recorded).items():
            contents.recorded[key] = path
            entries[key] = replace(entries[key], sha256=path.name)  # for a repository, that of its pack
    contents.run = replace(
        snapshot, recipe=recipe, lock=replace(lock, entries=entries), sources=tuple(records.values())
    )
    return contents


def _with_patches_renamed(contents: Contents, record: SourceRecord) -> SourceRecord:
    """Their paths are the sender's own business."""
    patches = []
    for patch in record.patches:
        name = file_name(patch.path)
        plain = re.sub(r"[^\w.+-]", "-", name, flags=re.ASCII)[-100:]
        is_numbered = re.search(r"[/\\]patches[/\\]\d+-[^/\\]+$", patch.path)  # as in the replay of a bundle
        member = f"patches/{len(contents.patches) + 1}-{plain.partition('-')[2] if is_numbered else plain}"
        contents.patches[member] = name, patch.sha256
        patches.append(replace(patch, path=member))
    return replace(record, patches=tuple(patches))


def _carry(
    ctx: Context, contents: Contents, record: SourceRecord, folder: str, exclude: Excluding
) -> SourceRecord:
    carried = Carried(record, folder, [])
    contents.carried.append(carried)
    for entry in trees.load_tree(ctx.store, record.base):
        if exclude(shown(record, entry), entry):
            contents.excluded[shown(record, entry)] = entry
        elif layout.is_plain_path(entry.name):
            carried.entries.append(entry)
        else:
            raise UsageError(f"A bundle cannot hold the path {entry.path!r}.", "Leave it out with --exclude.")
    base = trees.save_tree(ctx.store, carried.entries)
    if base == record.base:
        return record
    if record.edited:  # which must not name a file that is left out
        kept = {entry.path for entry in carried.entries}
        record = replace(record, edited={path: place for path, place in record.edited.items() if path in kept})
    try:
        return replace(record, base=base, tree=patched(ctx, base, record.patches))
    except LabError as error:
        raise UsageError(f"--exclude leaves out a file that a patch needs. {error.cause}") from error


def _public(location: str | None) -> str | None:
    if location is None or re.fullmatch(r"ssh://git@[^@?]*", location):
        return location
    return without_credentials(location)


def _is_local_git(key: str) -> bool:
    git = LockKey.parse(key).git
    return git is not None and local_path(git[0]) is not None


def _root(recipe: Recipe, lock: Lock, with_tools: bool) -> tuple[Container, Lock]:
    """A tarball on the sender's disk goes by its hash."""
    container = recipe.container
    if not has_local_rootfs(recipe):
        return replace(container, rootfs=_public(container.rootfs)), lock
    if not with_tools:
        raise UsageError(
            "The run's root file system is a file on this machine, so nobody else could fetch it.",
            "--with-tools sends it too, as it is: lab does not look for secrets in it.",
        )
    key, entry = next((key, entry) for key, entry in lock.entries.items() if entry.channel == "rootfs")
    sha256 = entry.files[0].sha256
    entries = {name: other for name, other in lock.entries.items() if name != key}
    return (
        replace(container, rootfs="rootfs.tar", rootfs_sha256=sha256),
        replace(lock, entries={**entries, f"{LINUX.conda} rootfs {sha256}": entry}),
    )


def downloads(ctx: Context, snapshot: Snapshot, shared: Snapshot) -> tuple[dict[str, Path], list[str]]:
    """The files that an offline replay needs, by sha256, and the names of those that are withheld."""
    files = [(entry, file) for entry in shared.lock.entries.values() for file in entry.files]
    withheld = {file.sha256: file for entry, file in files if not may_redistribute(shared.recipe, entry, file)}
    paths = {
        sha256: download_path(ctx, sha256)
        for sha256 in sorted(named_downloads(shared.recipe, shared.lock) - withheld.keys())
    }
    lacking = {sha256 for sha256, path in paths.items() if not _is_intact(path)}
    job = job_from_snapshot(ctx.store, snapshot) if lacking else None
    if job:
        packages = {file for entry, file in files if entry.channel == "conda-forge" and file.sha256 in lacking}
        in_parallel(ctx, lambda file: fetch_package(ctx, file), packages)
        for dest, source in job.recipe.sources.items():
            if (sha256 := shared.recipe.sources[dest].sha256) in lacking:
                fetch_archive(ctx, replace(source, sha256=sha256), job.access(ctx))
        if not all(_is_intact(paths[sha256]) for sha256 in lacking):
            fetch(ctx, resolve(ctx, job, RunOptions()))
    if lost := [file.name for _, file in files if file.sha256 in lacking and not _is_intact(paths[file.sha256])]:
        raise LabError(
            f"The store no longer holds {lost[0]}.", "Run `lab gc --all`, repeat the run, and share that."
        )
    return paths, sorted({f"{file.name} {file.version}" for file in withheld.values()})


def _is_intact(download: Path) -> bool:
    return download.exists() and objects.hash_file(download) == download.name
