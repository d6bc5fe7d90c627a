"""A shell in a job's container."""

from __future__ import annotations

import dataclasses
import shutil
import stat
from pathlib import Path

from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.runner.execute import open_session
from labs.runner.provision import provision
from labs.runner.resolve import backend_for, resolve
from labs.store.context import Context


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
            shutil.copytree(left, work / "src", symlinks=True, ignore=_special_files)
        with open_session(ctx, provisioned, work) as session:
            return session.shell(command, gpu)


def _special_files(folder: str, names: list[str]) -> list[str]:
    kinds = {name: stat.S_IFMT(Path(folder, name).lstat().st_mode) for name in names}
    return [name for name, kind in kinds.items() if kind not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)]
