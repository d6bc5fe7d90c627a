from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common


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
    trust: common.Trust = False,
) -> None:
    """Open a shell in a recipe's container; for a failed run, in a copy of its work tree as it was left."""
    with common.open_lab(
        engine=engine,
        host=host,
        gpus=gpus,
        offline=offline,
        allow_paths=allow_paths,
        licences=licences,
        trust=trust,
    ) as lab:
        raise typer.Exit(lab.shell(reference, script, gpu=gpu, set=sets or (), source=source))
