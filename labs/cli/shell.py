from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from labs.cli import common


@common.shared_options(without=["locked"])
def command(
    reference: Annotated[str, typer.Argument(metavar="RECIPE|RUN")] = "lab.toml",
    script: Annotated[
        str | None, typer.Option("--command", "-c", metavar="SCRIPT", help="Run this and leave.")
    ] = None,
    gpu: Annotated[bool, typer.Option("--gpu", help="Give the shell the GPUs.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Show your checkout's edits as you make them.")] = False,
    patch: Annotated[
        Path | None, typer.Option("--patch", metavar="FILE", help="Write the shell's edits here when it ends.")
    ] = None,
    incremental: Annotated[
        bool, typer.Option("--incremental", "-i", help="Start from the tree that `lab run --incremental` keeps.")
    ] = False,
    sets: common.Sets = None,
    source: common.SourceFolder = None,
    **shared: Any,
) -> None:
    """Open a shell in a recipe's container; for a failed run, in a copy of its work tree as it was left."""
    with common.open_lab(**shared) as lab:
        raise typer.Exit(
            lab.shell(
                reference,
                script,
                gpu=gpu,
                watch=watch,
                patch=patch,
                incremental=incremental,
                set=sets or (),
                source=source,
            )
        )
