from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.destinations import Force, check_replaceable
from labs.cli.output import print_json, say, write_file


def command(
    report: Annotated[
        str, typer.Argument(metavar="REPORT|-", help="A bug report or a build log, or - for standard input.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the recipe to this file.")
    ] = None,
    force: Force = False,
    as_json: common.Json = False,
) -> None:
    """Draft a recipe from a bug report or a build log."""
    from labs.authoring.draft import draft_recipe

    draft = draft_recipe(sys.stdin.buffer if report == "-" else Path(report))
    if output:
        check_replaceable(output, draft.toml, force)
        write_file(output, draft.toml)
    if as_json:
        print_json({"recipe": draft.toml, "missing": draft.missing})
    elif not output:
        say(draft.toml.rstrip("\n"))
    if draft.missing:
        say(f"Still to fill in: {', '.join(draft.missing)}", error=True)
