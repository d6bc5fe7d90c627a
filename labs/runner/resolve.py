"""The first stage of a run: complete the lock and read the sources."""

from __future__ import annotations

from functools import partial

from msgspec.structs import replace

from labs.inputs.locker import Locker
from labs.inputs.sources import read_source
from labs.jobs.job import Job, RunExtension, RunOptions
from labs.model.recipe_file import recipe_meaning
from labs.model.snapshot import SourceRecord
from labs.platforms.backend import Backend
from labs.platforms.features import Feature, require
from labs.runner.extensions.chosen import extensions_of
from labs.runner.lock_file import add_to_lock
from labs.runner.stages import Resolved
from labs.runner.tool_build import Lineage, ToolBuild, find_tool_recipe
from labs.store.context import Context
from labs.store.home import digest
from labs.version import __version__


def backend_for(
    ctx: Context, job: Job, options: RunOptions, *, is_dry: bool = False, lineage: Lineage = ()
) -> Backend:
    """A dry backend starts no container. `lineage` is for the recipe of a tool."""
    if job.recipe.platform.is_windows:
        from labs.platforms.windows.choice import windows_backend

        return windows_backend(ctx, job, options, is_dry=is_dry)
    from labs.platforms.linux.backend import LinuxBackend

    return LinuxBackend(ctx, job, options, partial(_tool_build, ctx, job, options, is_dry, lineage), is_dry)


def resolve(
    ctx: Context, job: Job, options: RunOptions, backend: Backend | None = None, locker: Locker | None = None
) -> Resolved:
    backend = backend or backend_for(ctx, job, options)
    locker = locker or Locker(ctx, job.lock, frozen=options.locked)
    ctx.store.lease()
    extensions = resolve_tools(ctx, job, options, backend, locker)
    sources = _read_sources(ctx, job, locker)
    inputs = digest(
        __version__,
        recipe_meaning(job.recipe),
        locker.lock,
        [_identity(record) for record in sources],
        backend.identity,
        options.until,
        job.expected_failure,
        (options.host, options.gpus) if job.needs_gpu(options) else None,
        [extension.note for extension in extensions if extension.note],
    )
    frozen = replace(job, lock=locker.lock, lock_path=None, stored=sources)
    return Resolved(job=frozen, options=options, backend=backend, extensions=extensions, inputs=inputs)


def _identity(record: SourceRecord) -> tuple[object, ...]:
    git = (record.commit, record.git) if record.git else ()
    return record.dest, record.tree, *git, *([record.edited] if record.edited else ())


def resolve_tools(
    ctx: Context, job: Job, options: RunOptions, backend: Backend, locker: Locker
) -> tuple[RunExtension, ...]:
    """Lock the tools and what the extensions need, without reading any source."""
    backend.resolve(locker)
    return tuple(extension.resolve(ctx, job, locker) for extension in extensions_of(job, options))


def freeze_sources(ctx: Context, job: Job, options: RunOptions) -> Job:
    """The job with only its sources read and locked."""
    locker = Locker(ctx, job.lock, frozen=options.locked)
    sources = _read_sources(ctx, replace(job, lock_path=None), locker)
    return replace(job, lock=job.lock.adding(locker.used), stored=sources)


def _read_sources(ctx: Context, job: Job, locker: Locker) -> tuple[SourceRecord, ...]:
    sources, access = job.recipe.sources, job.access(ctx)
    read = {record.dest: record for record in job.stored if record.dest in sources}
    if read:
        locker.carry("git ")
        locker.carry("file ")
    for is_folder in (False, True):
        if is_folder and job.lock_path:  # first, since the lock may itself be in a folder that is the source
            add_to_lock(ctx, job.lock_path, locker.lock)
        for dest, source in sources.items():
            if dest not in read and (source.path is not None) == is_folder:
                read[dest] = read_source(ctx, locker, access, dest, source)
    return tuple(read[dest] for dest in sorted(read))


def _tool_build(
    ctx: Context,
    outer: Job,
    options: RunOptions,
    is_dry: bool,
    lineage: Lineage,
    reference: str,
    name: str,
    outer_locker: Locker,
) -> ToolBuild:
    job, lineage = find_tool_recipe(ctx, outer, reference, lineage)
    require(job.recipe, Feature.BUILT_TOOLS, f"{job.name}, which is to build {name}, is not one.")
    # One lock gives one answer to a request, so the outer's entries come first.
    job = replace(job, lock=job.lock.adding({**outer_locker.known, **outer_locker.used}), lock_path=None)
    if is_dry:  # which fetches no source
        job = replace(job, recipe=replace(job.recipe, source=None, inputs=()))
    options = replace(options, until=None, extensions=())
    locker = Locker(ctx, job.lock, frozen=outer_locker.frozen, update=outer_locker.update)
    resolved = resolve(ctx, job, options, backend_for(ctx, job, options, is_dry=is_dry, lineage=lineage), locker)
    outer_locker.used.update({**locker.used, **outer_locker.used})
    return ToolBuild(ctx, name, resolved)
