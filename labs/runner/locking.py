"""`lab lock`: one lock for a recipe, its variants and its matrix."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from labs.inputs.checkout import Checkout
from labs.inputs.locker import Locker
from labs.inputs.sources import with_sha256
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError, did_you_mean
from labs.model.lock import LOCK_FORMAT, Entry, Lock
from labs.runner.resolve import backend_for, resolve_tools
from labs.store.context import Context


class Locked(Struct, frozen=True):
    lock: Lock
    unresolved: dict[str, str]
    """The reason, for each job of which a part could not be resolved."""


def lock_jobs(ctx: Context, jobs: Iterable[Job], update: Collection[str] | None, options: RunOptions) -> Locked:
    """Resolve what the jobs' lock lacks, and what `update` names. Entries that none of them needs are dropped."""
    jobs = list(jobs)
    names = {
        "base",
        "binutils",
        "libstdcxx",
        "libcxx",
        "source",
        "distro",
        "image",
        "wine",
        "msitools",
        "apt",
        "download-proxy",
    }
    for job in jobs:
        names |= {*job.recipe.tools, *(path for s in job.recipe.sources.values() for path in s.submodules)}
    for name in update or ():
        if name not in names:
            raise UsageError(f"The recipe has no {name!r} to update.", did_you_mean(name, names))
    used: dict[str, Entry] = {}
    unresolved = {}
    for job in jobs:
        locker = Locker(ctx, job.lock.adding(used), update=update)
        backend = backend_for(ctx, job, options)
        tools = partial(resolve_tools, ctx, job, options, backend)
        for part in (tools, backend.resolve_elsewhere, partial(_sources, ctx, job)):
            try:
                part(locker)
            except UsageError:
                raise
            except LabError as error:
                unresolved[" ".join((job.name, *job.sets))] = error.cause
        used |= locker.used
    # What could not be resolved now may need entries that a better-connected machine wrote.
    kept = jobs[0].lock.entries if unresolved else {}
    return Locked(Lock(format=LOCK_FORMAT, entries={**kept, **used}), unresolved)


def _sources(ctx: Context, job: Job, locker: Locker) -> None:
    for source in job.recipe.sources.values():
        if source.git is not None:
            Checkout(ctx, locker, job.access(ctx), replace(source, lfs=False)).read()
        with_sha256(ctx, locker, job.access(ctx), source)


def record_jobs(ctx: Context, jobs: Sequence[Job], options: RunOptions, *, afresh: bool) -> Locked:
    """Run each job with its downloads let through, and give the entries for those.

    `afresh` takes archives as they are today, and not as the lock has them.
    """
    from labs.runner.recording import run_recording

    found: dict[str, Entry] = {}
    unresolved = {}
    for job in jobs:
        lock = job.lock.without_recorded if afresh else job.lock
        run = run_recording(ctx, replace(job, lock=lock, lock_path=None), options)
        ctx.check_cancel()
        found |= {key: entry for key, entry in run.lock.entries.items() if key not in lock.entries}
        found |= run.lock.recorded
        # Tests that fail are often what the recipe is for, and no download comes after them.
        is_through = run.failed_step and len(run.steps) == len(job.recipe.steps) > 1
        if run.status == "error":
            unresolved[job.name] = run.reason
        elif run.failed_step and not (run.as_expected or is_through):
            unresolved[job.name] = f"The step {run.failed_step.name!r} failed, so it may have more to download."
    kept = jobs[0].lock.recorded if unresolved else {}
    return Locked(Lock(format=LOCK_FORMAT, entries={**kept, **found}), unresolved)
