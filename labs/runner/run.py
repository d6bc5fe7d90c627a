"""One run, from a job to a snapshot."""

from __future__ import annotations

from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.model.errors import INTERRUPTS, LabError, UsageError
from labs.model.lock import LockKey
from labs.model.snapshot import Snapshot
from labs.runner.execute import execute
from labs.runner.provision import provision
from labs.runner.record import Attempt, record
from labs.runner.resolve import backend_for, resolve
from labs.runner.stages import Executed
from labs.runner.steps import StepLog
from labs.store.context import Context


def run(ctx: Context, job: Job, options: RunOptions | None = None) -> Snapshot:
    """Run a job. The lab's trouble and Ctrl-C give a snapshot too; a wrong recipe raises UsageError."""
    options = options or RunOptions()
    attempt, backend = Attempt(job=job, options=options), backend_for(ctx, job, options)
    with ctx.store.scratch() as logs, ctx.store.scratch() as work:
        try:
            engine = backend.engine()
            attempt = replace(attempt, engine=engine.name, host=engine.facts())
            resolved = resolve(ctx, job, options, backend)
            attempt = replace(attempt, resolved=resolved)
            _tell_what_the_lock_lacked(ctx, job, resolved.job)
            provisioned = provision(ctx, resolved)
            attempt = replace(attempt, provisioned=provisioned)
            executed = execute(ctx, provisioned, work, StepLog(ctx, logs, attempt.began))
        except UsageError:
            raise
        except (LabError, OSError, *INTERRUPTS) as error:
            executed = Executed.ended_by(error)
        if executed.status == "interrupted":
            ctx.cancel.set()
        return record(ctx, attempt, executed, logs, work)


def _tell_what_the_lock_lacked(ctx: Context, job: Job, frozen: Job) -> None:
    """A lock that is there suggests that everything is pinned. What `--set` brings is plainly not."""
    if (
        job.lock.entries
        and (job.lock_path or not job.folder)  # a search keeps the lock of its tries in memory
        and not job.sets
        and (keys := sorted(frozen.lock.entries.keys() - job.lock.entries.keys()))
    ):
        requests = ", ".join(LockKey.parse(key).request for key in keys)
        ctx.observer.note(f"Not in the lock, so resolved now: {requests}")


def error_snapshot(ctx: Context, job: Job, options: RunOptions, error: LabError | OSError) -> Snapshot:
    """Record a run that could not be started anywhere."""
    with ctx.store.scratch() as logs, ctx.store.scratch() as work:
        return record(ctx, Attempt(job=job, options=options), Executed.ended_by(error), logs, work)
