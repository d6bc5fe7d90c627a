"""Where the many runs of a matrix or a bisect happen."""

from __future__ import annotations

from typing import Protocol

from labs.jobs.job import Job, RunOptions
from labs.model.errors import UsageError, did_you_mean
from labs.model.snapshot import Snapshot
from labs.runner.run import run
from labs.store.cap import one_of_many
from labs.store.context import Context

EXECUTORS = ("local", "hosts", "slurm")


class Executor(Protocol):
    workers: int
    """How many calls of `run` are worth making at once."""

    def run(self, job: Job, options: RunOptions) -> Snapshot:
        """Run a job, from any thread. The snapshot is in this machine's store."""


class LocalExecutor:
    def __init__(self, ctx: Context, workers: int) -> None:
        self.ctx, self.workers = ctx, workers

    def run(self, job: Job, options: RunOptions) -> Snapshot:
        with one_of_many(self.ctx) as ctx:
            return run(ctx, job, options)


def executor_for(ctx: Context, name: str | None, jobs: int | None, options: RunOptions | None = None) -> Executor:
    """The executor for `--executor` and `-j`. By default the settings' hosts, unless `options` name a place."""
    if name is not None and name not in EXECUTORS:
        raise UsageError(f"There is no executor {name!r}.", did_you_mean(name, EXECUTORS))
    if name == "slurm":
        from labs.executors.slurm.executor import SlurmExecutor

        return SlurmExecutor(ctx, jobs)
    if name == "hosts" or (name is None and ctx.settings.hosts):
        from labs.executors.hosts import HostsExecutor, is_placed

        if name or not is_placed(ctx, options or RunOptions()):
            return HostsExecutor(ctx, jobs, only_hosts=name == "hosts")
    return LocalExecutor(ctx, jobs or 1)
