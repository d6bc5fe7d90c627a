"""Where the many runs of a matrix or a bisect happen."""

from __future__ import annotations

from typing import Protocol

from labs.model.snapshot import Snapshot
from labs.runner.job import Job, RunOptions
from labs.runner.run import run
from labs.store.context import Context


class Executor(Protocol):
    workers: int
    """How many calls of `run` are worth making at once."""

    def run(self, job: Job, options: RunOptions) -> Snapshot:
        """As `labs.runner.run.run`, from any thread. The snapshot is in this machine's store."""


class LocalExecutor:
    def __init__(self, ctx: Context, workers: int) -> None:
        self.ctx, self.workers = ctx, workers

    def run(self, job: Job, options: RunOptions) -> Snapshot:
        return run(self.ctx, job, options)


def executor_for(ctx: Context, name: str | None, jobs: int | None) -> Executor:
    """For `--executor` and `-j`."""
    return LocalExecutor(ctx, jobs or 1)
