"""A shell in a job's container."""

from __future__ import annotations

import dataclasses
from pathlib import Path

from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.runner.execute import open_session
from labs.runner.provision import provision
from labs.runner.resolve import backend_for, resolve
from labs.store.context import Context
from labs.store.folders import copy_tree


def open_shell(
    ctx: Context, job: Job, options: RunOptions, *, command: str | None, gpu: bool, left: Path | None = None
) -> int:
    """In a copy of the work tree that a failed run `left`, or else of the source. No snapshot is made."""
    backend = backend_for(ctx, job, options)
    backend.engine()
    provisioned = provision(ctx, resolve(ctx, job, options, backend))
    if command is None:
        plan = replace(provisioned.plan, env={**provisioned.plan.env, "TERM": "xterm"})
        provisioned = dataclasses.replace(provisioned, plan=plan)
    with ctx.store.scratch() as work:
        if left:
            ctx.store.pin(left)
            copy_tree(left, work / "src")
        with open_session(ctx, provisioned, work) as session:
            return session.shell(command, gpu)
