"""A shell in a job's container."""

from __future__ import annotations

import shutil
import stat
from pathlib import Path

from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.runner.resolve import Preparation
from labs.store.context import Context


def open_shell(
    ctx: Context, job: Job, options: RunOptions, *, command: str | None, gpu: bool, left: Path | None = None
) -> int:
    """In a copy of the work tree that a failed run `left`, or else of the source. No snapshot is made."""
    preparation = Preparation(ctx, job, options)
    engine = preparation.target.engine()
    preparation.fetch()
    preparation.target.check()
    plan = preparation.plan()
    plan = replace(plan, env={**plan.env, "TERM": "xterm"} if command is None else plan.env)
    with ctx.store.scratch() as work:
        if left:
            ctx.store.pin(left)
            shutil.copytree(left, work / "src", symlinks=True, ignore=_special_files)
        else:
            preparation.write_work_tree(work / "src")
        with engine.open(plan, work) as session:
            return session.shell(command, gpu)


def _special_files(folder: str, names: list[str]) -> list[str]:
    kinds = {name: stat.S_IFMT(Path(folder, name).lstat().st_mode) for name in names}
    return [name for name, kind in kinds.items() if kind not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)]
