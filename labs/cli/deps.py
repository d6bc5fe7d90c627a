from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from labs.cli import common
from labs.cli.output import print_json, tell
from labs.cli.progress import Reporter

if TYPE_CHECKING:
    from labs.api.projects import DepsResult

Record = Annotated[bool, typer.Option("--record", help="Let the steps' downloads through, and lock each one.")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show the steps' output.")]


@common.shared_options(without=("locked", "trust"))
def command(
    recipe: common.RecipeArgument = "lab.toml",
    record: Record = False,
    verbose: Verbose = False,
    as_json: common.Json = False,
    **shared: Any,
) -> None:
    """Run a recipe, and add to it the packages and tools that its steps lack."""
    with common.open_lab(Reporter(steps=verbose), **shared) as lab:
        done = lab.deps(recipe, record=record)
    show(done, as_json)


def show(done: DepsResult, as_json: bool) -> None:
    if as_json:
        print_json(done)
    tell(done.text(), error=as_json)
    raise typer.Exit(done.exit_status)
