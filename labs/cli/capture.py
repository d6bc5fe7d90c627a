from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from labs.cli import common
from labs.cli.destinations import Force
from labs.cli.output import print_json, tell
from labs.cli.progress import Reporter


@common.shared_options(without=("gpus", "locked", "licences", "trust"))
def command(
    words: Annotated[
        list[str], typer.Argument(metavar="-- COMMAND", help="Your own command, as in: -- make check")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the recipe here, not to bug.toml.")
    ] = None,
    force: Force = False,
    as_json: common.Json = False,
    **shared: Any,
) -> None:
    """Run a command on this machine, write the recipe that matches, and see whether that fails the same way."""
    with common.open_lab(Reporter(), **shared) as lab:
        done = lab.capture(words, output, force=force)
    if as_json:
        print_json(done)
    tell(done.text(), error=as_json)
    raise typer.Exit(done.exit_status)
