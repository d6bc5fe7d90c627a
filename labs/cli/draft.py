from __future__ import annotations

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from labs.cli import common
from labs.cli.destinations import Force
from labs.cli.output import print_json, say, tell


@common.shared_options(without=("engine", "host", "gpus", "locked", "allow_paths", "licences", "trust"))
def command(
    report: Annotated[
        str, typer.Argument(metavar="REPORT|-", help="A bug report or a build log, or - for standard input.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the recipe to this file.")
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--source", metavar="DIR", help="The project, for its steps and dependencies.")
    ] = None,
    force: Force = False,
    as_json: common.Json = False,
    **shared: Any,
) -> None:
    """Draft a recipe from a bug report or a build log."""
    with common.open_lab(**shared) as lab:
        draft = lab.draft(sys.stdin.buffer if report == "-" else report, output, source=source, force=force)
    if output:
        say(f"Wrote {output}", error=True)
    if as_json:
        print_json(draft)
    elif not output:
        say(draft.recipe.rstrip("\n"))
    for difference in draft.differences:
        tell(difference, error=True)
    if draft.missing:
        tell(f"Still to fill in: {', '.join(draft.missing)}", error=True)
    elif output and not as_json:
        say(f"Next: lab run {shlex.quote(str(output))}", error=True)
