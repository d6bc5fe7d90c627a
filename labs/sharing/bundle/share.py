"""`lab share`: a snapshot as one file that another machine can replay."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from labs.diagnostics.signature import is_silent
from labs.model.errors import UsageError
from labs.model.keys import full_key
from labs.model.lock import Lock, LockKey, lock_text
from labs.model.overrides import Data
from labs.model.recipe import Expect, Recipe
from labs.model.recipe_file import recipe_data, recipe_toml
from labs.model.snapshot import FAILURES, Snapshot
from labs.privacy import secrets
from labs.privacy.rule import REDACTED
from labs.privacy.scrub import Content, Scrubber
from labs.runner.verdict import signature
from labs.sharing.bundle import contents as gathering
from labs.sharing.bundle import layout, screening
from labs.sharing.bundle.archive import write_archive
from labs.sharing.bundle.contents import Contents
from labs.sharing.bundle.layout import Manifest, Member
from labs.sharing.bundle.origins import is_local
from labs.sharing.bundle.reader import Bundle, read_bundle
from labs.sharing.review import Patterns
from labs.store import objects, runs, trees
from labs.store.context import Context
from labs.store.home import Store
from labs.store.user_file import UserFile

_ORIGIN_KEYS = ("path", "git", "rev", "submodules", "sha256", "url", "debian", "pypi", "subdir", "patches")


class ShareOptions(Struct, frozen=True, kw_only=True):
    with_tools: bool = False
    without_downloads: bool = False
    exclude: Sequence[str] = ()
    allow: Sequence[str] = ()
    allow_all: bool = False
    """Send every file as it is. The recipe and the logs are still redacted."""


class Shared(Struct, frozen=True, kw_only=True):
    bundle: Bundle
    """As a receiver reads it."""
    excluded: list[str]
    withheld: list[str]
    """The tools that may not be redistributed."""
    replaced: list[str]
    warnings: list[str]


def share(ctx: Context, snapshot: Snapshot, target: UserFile, options: ShareOptions) -> Shared:
    """Write the bundle, whole or not at all."""
    if snapshot.bundle:
        raise UsageError("That is a bundle already.", "To add tools or a change, replay it and share that run.")
    if snapshot.status not in ("passed", *FAILURES):
        raise UsageError(
            f"Run {snapshot.id} has status {snapshot.status}, which says nothing about the project.",
            "Share a run that passed or failed.",
        )
    if snapshot.incremental:
        raise UsageError(
            f"Run {snapshot.id} began in an earlier run's work tree, so no replay could repeat it.",
            f"`lab run {snapshot.id}` builds the same source afresh. Share that run.",
        )
    exclude, allow = Patterns("--exclude", options.exclude), Patterns("--allow", options.allow)
    if options.with_tools and options.without_downloads:
        raise UsageError("--with-tools sends every input, so it does not go with --without-downloads.")
    contents = gathering.gather(
        ctx,
        snapshot,
        screening.excluding(ctx.store, snapshot, exclude, allow),
        with_tools=options.with_tools,
        with_downloads=not options.without_downloads,
    )
    exclude.require_all_used()
    recipe = contents.run.recipe
    hidden = [k for k, v in recipe.env.items() if secrets.is_secret_variable(k, v) and not allow.match(f"env.{k}")]
    rules = screening.rules_for(ctx, snapshot, contents, allow)
    review = screening.review_of(ctx, snapshot, contents, rules, allow)
    if not options.allow_all:
        named = " --without-downloads leaves out the steps' downloads," if contents.recorded else ""
        review.require_clean("Nothing was shared", f"--exclude PATTERN leaves a file out,{named}")
    tools, withheld = gathering.downloads(ctx, snapshot, contents.run) if options.with_tools else ({}, [])
    scrubber = Scrubber(
        rules, [*_sent(ctx.store, contents), *_allowed(recipe, allow)], list(_named(ctx.store, contents))
    )
    run = _without_values(contents.run, hidden)
    run = replace(run, recipe=replace(run.recipe, expect=_expectation(ctx.store, snapshot, scrubber)))
    with ctx.store.scratch() as scratch:
        files, manifest = _members(ctx.store, run, contents, scrubber, scratch)
        for sha256, file in ({path.name: path for path in contents.recorded.values()} | tools).items():
            files[layout.DOWNLOADS + sha256] = file
            manifest.members[layout.DOWNLOADS + sha256] = Member(sha256, file.stat().st_size)
        bundle = _write(
            target, {layout.MANIFEST: msgspec.json.format(msgspec.json.encode(manifest), indent=1), **files}
        )
    return Shared(
        bundle=bundle,
        excluded=sorted(contents.excluded),
        withheld=withheld,
        replaced=sorted({*scrubber.replaced, *(f"the value of {name}" for name in hidden)}),
        warnings=[*review.warnings(), *_warnings(ctx.store, snapshot, contents, bundle, scrubber, options)],
    )


def can_be_made_again(store: Store, path: Path) -> bool:
    """Whether it is a bundle of a run that is still here. One that came with a report may be the only copy."""
    try:
        created = read_bundle(path).run.created
    except UsageError:
        return False
    stamp = re.sub(r"\D", "", created)[:14]
    return any(
        runs.load_run(store, name).created == created for name in runs.run_names(store) if name.startswith(stamp)
    )


def _expectation(store: Store, snapshot: Snapshot, scrubber: Scrubber) -> Expect | None:
    """The recipe's own, where the run met it and it says as much as the run does. Otherwise the logs decide."""
    expect = snapshot.recipe.expect
    if expect is None or snapshot.verdict != "reproduced":
        return None
    if expect.error and scrubber.text(expect.error) != expect.error:
        return None  # a replay may print what was replaced
    return expect if expect.error or expect.test or not _is_recognisable(store, snapshot) else None


def _is_recognisable(store: Store, snapshot: Snapshot) -> bool:
    observed = signature(store, snapshot)
    return observed is not None and not is_silent(observed)


def _sent(store: Store, contents: Contents) -> Iterator[Content]:
    for carried in contents.carried:
        yield b"\n".join(entry.name for entry in carried.entries)
        yield from (objects.object_path(store, entry.sha256) for entry in carried.entries)
    yield from (objects.object_path(store, sha256) for _, sha256 in contents.patches.values())


def _allowed(recipe: Recipe, allow: Patterns) -> Iterator[bytes]:
    return (text.encode() for key, text in secrets.recipe_texts(recipe).items() if allow.match(key))


def _named(store: Store, contents: Contents) -> Iterator[Content]:
    run = contents.run
    yield lock_text(run.lock).encode()
    yield msgspec.json.encode([run.recipe.container, run.recipe.toolchain])
    for record in run.sources:
        source = run.recipe.sources[record.dest]
        if not is_local(source):
            entries = trees.load_tree(store, record.base)
            yield msgspec.json.encode([getattr(source, key) for key in _ORIGIN_KEYS])
            yield b"\n".join(entry.name for entry in entries)
            yield from (objects.object_path(store, entry.sha256) for entry in entries)


def _without_values(run: Snapshot, names: list[str]) -> Snapshot:
    blanks = dict.fromkeys(names, REDACTED.decode())
    # The recipe has them applied already. Those of tools are kept to name the run by.
    sets = tuple(text for text in run.sets if full_key(text.partition("=")[0]).startswith("toolchain."))
    return replace(run, recipe=replace(run.recipe, env=run.recipe.env | blanks), env=run.env | blanks, sets=sets)


def _recipe_text(recipe: Recipe, scrubber: Scrubber) -> bytes:
    """The recipe as it ran, so without the comments and the other variants of its file."""
    data: Data = recipe_data(recipe)
    for key in data.keys() - {"source", "input", "container", "toolchain"}:  # which say what to fetch
        data[key] = scrubber.values(data[key])
    for extra in data.get("input", ()):
        extra["dest"] = scrubber.text(extra["dest"])
    if "env" in data:
        data["env"] = {scrubber.text(name): value for name, value in data["env"].items()}
    return recipe_toml(data).encode()


def _lock_text(lock: Lock, scrubber: Scrubber) -> bytes:
    """A recorded URL loses its token as the step that asks for it does, so the two still match."""
    recorded = lock.recorded
    entries = {scrubber.text(key) if key in recorded else key: entry for key, entry in lock.entries.items()}
    return lock_text(replace(lock, entries=entries)).encode()


def _members(
    store: Store, run: Snapshot, contents: Contents, scrubber: Scrubber, scratch: Path
) -> tuple[dict[str, Content], Manifest]:
    files: dict[str, Content] = {
        layout.RECIPE: _recipe_text(run.recipe, scrubber),
        layout.LOCK: _lock_text(run.lock, scrubber),
    }
    fields = (*layout.RUN_FIELDS, *(name for name in layout.EVIDENCE_FIELDS if getattr(run, name)))
    record: dict[str, Any] = {name: msgspec.to_builtins(getattr(run, name)) for name in fields}
    record = scrubber.values(record)
    record["env"] = {scrubber.text(name): value for name, value in record["env"].items()}
    for source, told in zip(run.sources, record["sources"], strict=True):
        told["patches"] = msgspec.to_builtins(source.patches)
        for key in ("submodules", "recorded_submodules"):
            told[key] = {scrubber.text(path): commit for path, commit in told[key].items()}
    for number, (step, told) in enumerate(zip(run.steps, record["steps"], strict=True), 1):
        told["log"] = f"logs/{number:02}-{re.sub(r'[^A-Za-z0-9_]+', '-', told['name'])}.log"
        files[told["log"]] = log = scratch / f"{number}.log"
        scrubber.file(runs.log_path(store, run, step), log)
    files |= {name: objects.checked_path(store, sha256) for name, (_, sha256) in contents.patches.items()}
    members = {name: _member(content) for name, content in files.items()}
    for carried in contents.carried:
        for entry in carried.entries:
            name = f"{carried.folder}/{layout.member_name(entry.name)}"
            files[name] = objects.checked_path(store, entry.sha256)
            members[name] = Member(entry.sha256, entry.size, entry.kind)
    folders = {scrubber.text(carried.record.dest): carried.folder for carried in contents.carried}
    return files, Manifest(format=layout.BUNDLE_FORMAT, run=record, carried=folders, members=members)


def _member(content: Content) -> Member:
    if isinstance(content, bytes):
        return Member(hashlib.sha256(content).hexdigest(), len(content))
    return Member(objects.hash_file(content), content.stat().st_size)


def _write(target: UserFile, files: dict[str, Content]) -> Bundle:
    """Write the bundle and read it back, so that none leaves which a receiver would refuse."""
    with target.staging() as staged:
        with open(staged, "wb") as file:
            write_archive(file, files)
        try:
            bundle = read_bundle(staged)
        except UsageError as error:
            cause = error.cause.replace(str(staged), str(target.path))
            raise UsageError(
                f"Nothing was shared. {cause}", "--exclude leaves out files of the source."
            ) from error
    return replace(bundle, path=target.path)


def _warnings(
    store: Store, snapshot: Snapshot, contents: Contents, bundle: Bundle, scrubber: Scrubber, options: ShareOptions
) -> Iterator[str]:
    before, after = snapshot.recipe, bundle.run.recipe
    if contents.excluded or (before.env, before.steps) != (after.env, after.steps):
        yield "The bundle's inputs are not exactly the run's. Replay it yourself before you send it."
    for what in sorted(scrubber.kept):
        yield f"What is sent unchanged holds {what}, so that stays in the recipe and the logs too."
    if snapshot.failed_step and not after.expect and not _is_recognisable(store, snapshot):
        yield "The step failed without a word, so no replay can be called the same failure. Add an [expect]."
    for key, origin in screening.origins_of(before).items():
        if "://" in origin and screening.origins_of(after).get(key) not in (None, origin):
            yield f"The URL of {key} is sent without its credentials and query. The receiver needs access to it."
    if not options.with_tools and any(entry.channel == "daemon" for entry in snapshot.lock.entries.values()):
        yield f"The image {before.container.image} came from this machine's Docker. --with-tools sends it too."
    if hosts := sorted({urlsplit(LockKey.parse(key).url).netloc for key in contents.recorded}):
        yield f"What the steps download from {', '.join(hosts)} is sent as it is, repositories with their history."
    if options.with_tools and (before.container.image or before.container.rootfs):
        yield "The root file system is sent as it is. lab does not look for secrets or licences in it."
    for name, spec in before.tools.items():
        if spec.recipe and options.with_tools:
            yield f"{name} is built from a source that the bundle does not hold, so a replay has to fetch that."
