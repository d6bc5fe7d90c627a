"""The snapshot of a run that could not be started anywhere."""

from __future__ import annotations

from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError
from labs.model.snapshot import Snapshot, Status
from labs.runner.run import Run
from labs.store.context import Context


def unrun(ctx: Context, job: Job, options: RunOptions, trouble: LabError | OSError) -> Snapshot:
    """Its status is `error`, and its reason the `trouble`."""

    class Unrun(Run):
        def _attempt(self) -> Status:
            raise trouble

    with ctx.store.scratch() as scratch:
        return Unrun(ctx, job, options, scratch).snapshot()
