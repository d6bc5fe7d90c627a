from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from labs.cli import common
from labs.cli.destinations import AllowAll, Force
from labs.cli.output import print_json, say, tell


def _kinds() -> list[str]:
    from labs.api.sharing import EXPORTS

    return list(EXPORTS)


@common.shared_options(without=["locked", "host", "gpus"])
def command(
    kind: Annotated[str, typer.Argument(metavar="github|dockerfile", autocompletion=_kinds)],
    recipe: common.RecipeArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="PATH", help="The workflow's file, or the Dockerfile's folder."),
    ] = None,
    force: Force = False,
    sets: common.Sets = None,
    until: common.Until = None,
    source: common.SourceFolder = None,
    lab_from: Annotated[
        str | None, typer.Option("--lab-from", metavar="REQUIREMENT", help="github: where pip installs lab from.")
    ] = None,
    runs_on: Annotated[str | None, typer.Option("--runs-on", metavar="LABEL", help="github: the runner.")] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option("--allow", metavar="PATTERN", help="Export this, though it looks private."),
    ] = None,
    allow_all: AllowAll = False,
    as_json: common.Json = False,
    **shared: Any,
) -> None:
    """Export a recipe as a GitHub workflow, or as a folder for plain `docker build`."""
    with common.open_lab(**shared) as lab:
        done = lab.export(
            kind,
            recipe,
            output,
            force=force,
            set=sets or (),
            source=source,
            until=until,
            lab_from=lab_from,
            runs_on=runs_on,
            allow=allow or (),
            allow_all=allow_all,
        )
    for warning in done.warnings:
        tell(f"warning: {warning}", error=True)
    if as_json:
        print_json(done)
    if done.workflow is None:
        say(f"Wrote {done.folder}. Build it with:\n  {done.command}", error=as_json)
    elif output:
        say(f"Wrote {output}", error=True)
    elif not as_json:
        say(done.workflow.rstrip("\n"))
