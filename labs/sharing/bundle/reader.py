"""Reading a bundle. All of it is checked here, and nothing is written, so a refusal leaves nothing behind."""

from __future__ import annotations

import hashlib
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from labs.model.errors import UsageError
from labs.model.lock import LOCK_FORMAT, Lock
from labs.model.recipe import Recipe, is_inside
from labs.model.recipe_file import build_recipe, check_format, parse_toml
from labs.model.snapshot import FAILURES, Snapshot
from labs.sharing.bundle import layout
from labs.sharing.bundle.archive import Archive, damaged, open_archive
from labs.sharing.bundle.layout import Manifest, Member
from labs.sharing.bundle.origins import is_local, named_downloads
from labs.store.bundled import bundled_recipes
from labs.store.trees import TreeEntry

_LONGEST_LINK = 1023


class Bundle(Struct, frozen=True):
    path: Path
    digest: str
    """Of bundle.json, and so of all that the bundle holds."""
    run: Snapshot
    """As the sender tells it."""
    members: dict[str, Member]
    trees: dict[str, dict[str, TreeEntry]]
    """The files of each source that it carries: by the source's `dest`, then by member."""

    @property
    def downloads(self) -> dict[str, Member]:
        return {name: member for name, member in self.members.items() if name.startswith(layout.DOWNLOADS)}


class _Format(msgspec.Struct):
    format: int


def read_bundle(path: Path) -> Bundle:
    label = str(path)
    with open_archive(path) as archive:
        if layout.MANIFEST not in archive.sizes:
            raise _no_manifest(archive)
        listing = b"".join(archive.chunks(layout.MANIFEST))
        digest = hashlib.sha256(listing).hexdigest()
        try:
            check_format(
                {"format": msgspec.json.decode(listing, type=_Format).format}, layout.BUNDLE_FORMAT, label
            )
            manifest = msgspec.json.decode(listing, type=Manifest)
            _check_listing(archive, manifest)
            run = _run(archive, manifest, digest)
        except (msgspec.DecodeError, ValueError, OverflowError, RecursionError) as error:
            raise damaged(label, str(error)) from error
        trees = {dest: dict(_tree(manifest, folder)) for dest, folder in manifest.carried.items()}
        bundle = Bundle(path, digest, run, manifest.members, trees)
        for problem in _contradictions(bundle):
            raise UsageError(f"{label} is refused: {problem}.")
        for name, member in manifest.members.items():
            if member.kind == "link" and b"\0" in b"".join(archive.checked(name, member)):
                raise damaged(label, f"the link {name!r} has no valid target")
            deque(archive.checked(name, member), maxlen=0)
    return bundle


def _no_manifest(archive: Archive) -> UsageError:
    cause = f"{archive.label} is not a bundle: it has no {layout.MANIFEST}."
    for name in archive.sizes:
        if name.endswith((".lab", ".zip")):
            return UsageError(cause, f"It holds {name!r}: unzip it, and give lab that file.")
        if name.endswith(f"/{layout.MANIFEST}"):
            return UsageError(cause, "It was unpacked and zipped again inside a folder. Use the original file.")
    return UsageError(cause, "`lab share` writes bundles.")


def _check_listing(archive: Archive, manifest: Manifest) -> None:
    if missing := {layout.RECIPE, layout.LOCK} - manifest.members.keys() or (
        manifest.members.keys() - archive.sizes.keys()
    ):
        raise damaged(archive.label, f"it lacks {min(missing)!r}")
    if unlisted := archive.sizes.keys() - manifest.members.keys() - {layout.MANIFEST}:
        raise damaged(archive.label, f"it holds {min(unlisted)!r}, which {layout.MANIFEST} does not list")
    for name, member in manifest.members.items():
        if member.size != archive.sizes[name]:
            raise damaged(archive.label, f"{name!r} does not have the sha256 and size that it is listed with")


def _run(archive: Archive, manifest: Manifest, digest: str) -> Snapshot:
    """The recipe and the lock stand once, as text, so what a person reads there is what runs."""
    recipe_text, lock_text = (
        b"".join(archive.checked(name, manifest.members[name])).decode() for name in (layout.RECIPE, layout.LOCK)
    )
    label = f"The recipe in {archive.label}"
    recipe = build_recipe(parse_toml(recipe_text, label), label)
    label = f"The lock in {archive.label}"
    lock = parse_toml(lock_text, label)
    check_format(lock, LOCK_FORMAT, label)
    fields = (*layout.RUN_FIELDS, *layout.EVIDENCE_FIELDS)
    told = {name: value for name, value in manifest.run.items() if name in fields}
    # The id is not the sender's to choose, or a bundle could pass for one of this machine's runs.
    ours = {"id": digest[:12], "recipe": recipe, "lock": msgspec.convert(lock, Lock), "recipe_text": recipe_text}
    return replace(msgspec.convert({**told, **ours}, Snapshot), bundle=digest)


def _tree(manifest: Manifest, folder: str) -> Iterator[tuple[str, TreeEntry]]:
    for name, member in manifest.members.items():
        if name.startswith(f"{folder}/"):
            path = layout.source_path(name[len(folder) + 1 :])
            yield name, TreeEntry(path, member.kind, member.sha256, member.size)


def _contradictions(bundle: Bundle) -> Iterator[str]:
    run, members = bundle.run, bundle.members
    names = [step.name for step in run.recipe.steps]
    if run.status not in ("passed", *FAILURES) or not run.steps:
        yield "its run did not finish"
    if [step.name for step in run.steps] != names[: len(run.steps)] or run.until not in (None, *names):
        yield "its run and its recipe have different steps"
    if sorted(record.dest for record in run.sources) != sorted(run.recipe.sources):
        yield "its run and its recipe have different sources"
    if bundle.trees.keys() - run.recipe.sources.keys():
        yield "it carries a source that its recipe does not have"
    yield from _host_files(run.recipe, bundle)
    patches = [patch for record in run.sources for patch in record.patches]
    for record in run.sources:
        if tuple(patch.path for patch in record.patches) != run.recipe.sources[record.dest].patches:
            yield "its run and its recipe have different patches"
    for patch in patches:
        is_named_well = re.fullmatch(r"patches/\d+-[\w.+-]+", patch.path, re.ASCII)
        if not is_named_well or members.get(patch.path) != Member(patch.sha256, patch.size):
            yield f"it does not hold the patch {patch.path!r}"
    for step in run.steps:
        if step.log not in members:
            yield f"it does not hold {step.log!r}"
    for artifact in run.artifacts:
        if not is_inside(artifact.path):
            yield f"its artifact {artifact.path!r} is outside the work tree"
    used = {layout.RECIPE, layout.LOCK, *(step.log for step in run.steps), *(patch.path for patch in patches)}
    wanted = named_downloads(run.recipe, run.lock)
    for name, member in bundle.downloads.items():
        if name != layout.DOWNLOADS + member.sha256 or member.sha256 not in wanted:
            yield f"{name!r} is not a file that its recipe or lock names"
    for tree in bundle.trees.values():
        yield from _tree_problems(list(tree.values()))
        used |= tree.keys()
    for name, member in members.items():
        if name not in used and not name.startswith(layout.DOWNLOADS):
            yield f"it holds {name!r}, which is no part of its run"
        if member.kind == "link" and not 0 < member.size <= _LONGEST_LINK:
            yield f"the link {name!r} has no valid target"


def _host_files(recipe: Recipe, bundle: Bundle) -> Iterator[str]:
    for dest, source in recipe.sources.items():
        if is_local(source) and not (source.path is not None and dest in bundle.trees):
            yield f"its recipe names {source.path or source.git or source.url!r} on this machine"
    for name, spec in recipe.tools.items():
        if spec.recipe and spec.recipe.partition(":")[0] not in bundled_recipes():
            yield f"its {name} is built by the recipe {spec.recipe!r}, which does not come with lab"


def _tree_problems(entries: list[TreeEntry]) -> Iterator[str]:
    paths = {entry.name for entry in entries}
    leaves = {entry.name for entry in entries if entry.kind != "folder"}
    if len(paths) < len(entries):
        yield "its source holds a path twice"
    for entry in entries:
        if not layout.is_plain_path(entry.name):
            yield f"its source holds {entry.path!r}, which is not a plain path inside it"
        parent = entry.name
        while parent := parent.rpartition(b"/")[0]:
            if parent in leaves:
                yield f"its source holds {entry.path!r} inside a link or a file"
