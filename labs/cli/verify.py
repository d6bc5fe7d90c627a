from __future__ import annotations

from typing import Annotated, Any

import typer

from labs.cli import common
from labs.cli.output import print_json, tell
from labs.cli.progress import Reporter


@common.shared_options()
def command(
    recipe: common.RecipeArgument,
    vary: Annotated[
        str | None,
        typer.Option("--vary", metavar="LIST", help="What differs in the second build: clock,order,cpus."),
    ] = None,
    sets: common.Sets = None,
    source: common.SourceFolder = None,
    until: common.Until = None,
    as_json: common.Json = False,
    **shared: Any,
) -> None:
    """Build twice, under conditions that should not matter, and compare the artifacts."""
    varied = None if vary is None else vary.replace(",", " ").split()
    with common.open_lab(Reporter(output=False), **shared) as lab:
        found = common.even_if_cancelled(
            lambda: lab.verify(recipe, vary=varied, set=sets or (), source=source, until=until)
        )
    if as_json:
        print_json(found)
    tell(found.text(), error=as_json)
    raise typer.Exit(found.exit_status)
