from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, say
from labs.cli.progress import Reporter


def command(
    recipe: common.RecipeArgument,
    vary: Annotated[
        str | None, typer.Option("--vary", help="What differs in the second build: clock,order,cpus.")
    ] = None,
    sets: common.Sets = None,
    source: common.SourceFolder = None,
    engine: common.EngineName = None,
    host: common.HostName = None,
    until: common.Until = None,
    gpus: common.Gpus = "all",
    offline: common.Offline = False,
    locked: common.Locked = False,
    allow_paths: common.AllowPaths = None,
    licences: common.Licences = None,
    trust: common.Trust = False,
    as_json: common.Json = False,
) -> None:
    """Build twice, under conditions that should not matter, and compare the artifacts."""
    varied = None if vary is None else vary.replace(",", " ").split()
    with common.open_lab(
        Reporter(output=False),
        engine=engine,
        host=host,
        gpus=gpus,
        offline=offline,
        allow_paths=allow_paths,
        licences=licences,
        trust=trust,
        locked=locked,
    ) as lab:
        found = common.even_if_cancelled(
            lambda: lab.verify(recipe, vary=varied, set=sets or (), source=source, until=until)
        )
    if as_json:
        print_json(found)
    say(found.text(), error=as_json)
    raise typer.Exit(found.exit_status)
