from __future__ import annotations

from typing import Annotated, Any

import typer

from labs.cli import common
from labs.cli.output import print_json, print_table, say
from labs.cli.progress import Reporter


@common.shared_options(without=("locked", "allow_paths", "trust"))
def command(
    trial: Annotated[
        bool,
        typer.Option("--try", help="Build and run a tiny program on each engine, host and GPU; print a report."),
    ] = False,
    sets: common.Sets = None,
    deep: Annotated[
        bool, typer.Option("--store", help="Also check all that is stored, and drop what is damaged.")
    ] = False,
    as_json: common.Json = False,
    **shared: Any,
) -> None:
    """Say what this machine can run, and how to mend what it cannot."""
    with common.open_lab(Reporter(steps=False), **shared) as lab:
        found = lab.doctor(store=deep, try_=trial, set=sets or ())
    if as_json:
        print_json(found)
    elif found.report:
        say(found.report)
    else:
        rows = [[("ok" if c.ok else "no", c.name, c.detail), ("", "", c.fix)] for c in found.checks]
        print_table(row for pair in rows for row in pair if row[2])
    raise typer.Exit(found.exit_status)
