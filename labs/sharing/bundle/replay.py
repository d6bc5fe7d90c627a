"""A checked bundle as the sender's run, to look at, and as a job, to repeat.

The store gains only files under their own sha256, and the sender's logs and patches in a folder apart
from this machine's runs. No layer, result or resolved name comes from a bundle.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from labs.diagnostics.gone_past import Compiles
from labs.diagnostics.reader import read_log
from labs.inputs.download import download_path
from labs.inputs.patches import patched
from labs.jobs.job import Job
from labs.jobs.loading import with_overrides
from labs.model.errors import UsageError
from labs.model.recipe import Recipe, Source
from labs.model.snapshot import Snapshot, SourceRecord, StoredFile
from labs.runner.verdict import judge, signature
from labs.sharing.bundle.archive import open_archive
from labs.sharing.bundle.consent import require_consent
from labs.sharing.bundle.reader import Bundle
from labs.store import objects, runs, trees
from labs.store.context import Context
from labs.store.home import Store


def sender_run(store: Store, bundle: Bundle) -> Snapshot:
    run, folder = _located(store, bundle), runs.run_folder(store, bundle.run)
    store.pin(folder)
    patches = [patch for record in bundle.run.sources for patch in record.patches]
    with open_archive(bundle.path) as archive, store.scratch() as scratch:
        staged = scratch / "file"
        for name in (*(step.log for step in run.steps), *(patch.path for patch in patches)):
            archive.copy(name, bundle.members[name], staged)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(staged, folder / name)
        for name in (*(patch.path for patch in patches), *(n for tree in bundle.trees.values() for n in tree)):
            member = bundle.members[name]
            if not objects.has_object(store, member.sha256, member.size):
                archive.copy(name, member, staged)
                objects.add_file(store, staged)
    os.utime(folder)
    run = replace(run, sources=tuple(_with_own_tree(store, bundle, record) for record in run.sources))
    if step := run.failed_step:
        findings = read_log(folder / step.log, Compiles.of(run))
        run = replace(run, errors=findings.errors, hints=findings.hints)
    return replace(run, verdict=judge(folder, run, run.recipe.expect))


def replay_job(
    ctx: Context, bundle: Bundle, sets: Sequence[str] = (), source: Path | None = None, *, trust: bool = False
) -> Job:
    run = _located(ctx.store, bundle)
    job = Job(
        name=run.name,
        recipe=run.recipe,
        text=run.recipe_text,
        lock=run.lock,
        sets=run.sets,
        allowed=(runs.run_folder(ctx.store, run) / "patches",),
        ran_under_wine=run.engine == "wine",
    )
    job = with_overrides(job, sets, source)
    job = replace(job, trusted=require_consent(ctx, bundle, job.recipe, trust=trust))
    run = sender_run(ctx.store, bundle)
    _add_downloads(ctx, bundle)
    stored = [_carried(ctx, job, run, record) for record in run.sources if record.dest in bundle.trees]
    return replace(job, stored=tuple(filter(None, stored)), expected_failure=signature(ctx.store, run))


def _located(store: Store, bundle: Bundle) -> Snapshot:
    """The bundle's run with its patches' real paths, so that they also apply to another revision."""
    run, folder = bundle.run, runs.run_folder(store, bundle.run)
    recipe: Recipe = run.recipe

    def paths(source: Source) -> tuple[str, ...]:
        return tuple(str(folder / patch) for patch in source.patches)

    recipe = replace(
        recipe,
        source=recipe.source and replace(recipe.source, patches=paths(recipe.source)),
        inputs=tuple(replace(extra, patches=paths(extra)) for extra in recipe.inputs),
        # A step can write anything to a compiler cache, and a later run would believe it.
        container=replace(recipe.container, ccache=False),
    )
    records = [
        replace(record, patches=tuple(replace(patch, path=str(folder / patch.path)) for patch in record.patches))
        for record in run.sources
    ]
    return replace(run, recipe=recipe, sources=tuple(records))


def _with_own_tree(store: Store, bundle: Bundle, record: SourceRecord) -> SourceRecord:
    if record.dest not in bundle.trees:
        return record
    base = trees.save_tree(store, bundle.trees[record.dest].values())
    return replace(record, base=base, tree=record.tree if record.patches else base)


def _carried(ctx: Context, job: Job, run: Snapshot, record: SourceRecord) -> SourceRecord | None:
    """The bundle's files with the job's patches, unless the user has put another source in their place."""
    sent, wanted = run.recipe.sources[record.dest], job.recipe.sources.get(record.dest)
    if wanted is None or replace(wanted, patches=()) != replace(sent, patches=()):
        if wanted and wanted.path is not None and wanted.path == sent.path:
            raise UsageError(
                "The bundle holds its source as plain files, with no history.", "Give a checkout with --source."
            )
        return None
    patches = [
        StoredFile(path=path, sha256=sha256, size=size)
        for path in wanted.patches
        for sha256, size in [objects.add_file(ctx.store, job.access(ctx).path(path))]
    ]
    return replace(record, patches=tuple(patches), tree=patched(ctx, record.base, patches))


def _add_downloads(ctx: Context, bundle: Bundle) -> None:
    if not bundle.downloads:
        return
    ctx.observer.note(
        "Tools or downloads come from the bundle itself. They match its lock, but that they are what the lock "
        "calls them is the sender's word."
    )
    with open_archive(bundle.path) as archive, ctx.store.scratch() as scratch:
        for name, member in bundle.downloads.items():
            target = download_path(ctx, member.sha256)
            if not (target.exists() and objects.hash_file(target) == member.sha256):
                archive.copy(name, member, scratch / "file")
                target.parent.mkdir(exist_ok=True)
                os.replace(scratch / "file", target)
