from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, say
from labs.cli.references import resolve_run
from labs.report.run import run_json, run_text


def command(
    run: common.RunArgument = "last",
    extract: Annotated[
        Path | None,
        typer.Option(
            "--extract", metavar="DIR", help="Write its source, artifacts, recipe and lock to a new folder."
        ),
    ] = None,
    as_json: common.Json = False,
) -> None:
    """Show a run."""
    ctx = common.make_context()
    snapshot = resolve_run(ctx, run)
    if extract:
        from labs.experiments.extract import extract_run

        extract_run(ctx.store, snapshot, extract)
        say(f"Wrote {extract}", error=True)
    if as_json:
        print_json(run_json(ctx.store, snapshot))
    elif not extract:
        say(run_text(ctx.store, snapshot, full=True))
