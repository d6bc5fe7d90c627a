from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.references import Trust, resolve_either, resolve_job
from labs.jobs.job import RunOptions
from labs.runner.shell import open_shell
from labs.store.runs import work_tree


def command(
    reference: Annotated[str, typer.Argument(metavar="RECIPE|RUN")],
    script: Annotated[str | None, typer.Option("--command", "-c", help="Run this and leave.")] = None,
    gpu: Annotated[bool, typer.Option("--gpu", help="Give the shell the GPUs.")] = False,
    sets: common.Sets = None,
    source: common.SourceFolder = None,
    engine: common.EngineName = None,
    host: common.HostName = None,
    gpus: common.Gpus = "all",
    offline: common.Offline = False,
    allow_paths: common.AllowPaths = None,
    licences: common.Licences = None,
    trust: Trust = False,
) -> None:
    """Open a shell in a recipe's container; for a failed run, in a copy of its work tree as it was left."""
    ctx = common.make_context(offline=offline, allow_paths=allow_paths, licences=licences)
    job, snapshot = resolve_job(ctx, reference, sets, source, trust=trust), resolve_either(ctx, reference)
    left = work_tree(ctx.store, snapshot) if snapshot and snapshot.failed_step and not source else None
    if left and not left.exists():
        ctx.observer.warn("That run's work tree is not kept here, so this is its source before any step.")
        left = None
    options = RunOptions(engine=engine, host=host, gpus=common.gpu_list(gpus))
    raise typer.Exit(open_shell(ctx, job, options, command=script, gpu=gpu, left=left))
