from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, print_table, say

_SCREENFUL = 20


def command(
    limit: Annotated[
        int | None,
        typer.Option("--limit", "-n", min=1, metavar="N", help="How many; 20, or with --json all of them."),
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every run.")] = False,
    as_json: common.Json = False,
) -> None:
    """List runs, newest first."""
    with common.open_lab() as lab:
        listed = lab.runs(limit or (None if everything or as_json else _SCREENFUL))
    if as_json:
        print_json(listed)
        return
    rows = [run.row() for run in listed.runs]
    if not rows:
        say("No runs yet. `lab recipes` lists some to try.")
        return
    print_table([("ID", "WHEN (UTC)", "OUTCOME", "TOOK", "RECIPE"), *rows])
    if (limit or not everything) and (older := listed.total - len(rows)):
        say(f"and {older} older; --all lists them")
