"""Going back into a job's container, to run commands of which no snapshot is made."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from pathlib import Path

from labs.engines.engine import Session
from labs.jobs.job import Job, RunOptions
from labs.model.snapshot import Snapshot
from labs.runner.execute import open_session
from labs.runner.provision import provision
from labs.runner.resolve import backend_for, resolve
from labs.store import runs
from labs.store.cap import one_of_many
from labs.store.context import Context
from labs.store.folders import copy_tree


def copy_left_tree(ctx: Context, snapshot: Snapshot, work: Path) -> bool:
    """Copy the work tree that a failed run left to `work`/src. False if it is no longer kept."""
    left = runs.work_tree(ctx.store, snapshot)
    ctx.store.pin(left)
    if not left.is_dir():
        return False
    copy_tree(left, work / "src")
    return True


@contextlib.contextmanager
def reopen(ctx: Context, job: Job, options: RunOptions, work: Path) -> Iterator[Session]:
    """The job's container on the work tree in `work`/src. If there is none, the job's source is put there."""
    with one_of_many(ctx) as own:
        backend = backend_for(own, job, options)
        backend.engine()
        with open_session(own, provision(own, resolve(own, job, options, backend)), work) as session:
            yield session
