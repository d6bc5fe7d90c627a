from __future__ import annotations

from itertools import islice
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, print_table, say
from labs.model.units import format_duration
from labs.report.run import outcome, title
from labs.store.runs import readable_runs, run_names

_SCREENFUL = 20


def command(
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", min=1, help="How many; 20, or with --json all of them.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="List every run.")] = False,
    as_json: common.Json = False,
) -> None:
    """List runs, newest first."""
    store = common.make_context().store
    most = limit or (None if everything or as_json else _SCREENFUL)
    snapshots = islice(readable_runs(store), most)
    if as_json:
        keys = ("id", "status", "verdict", "name", "sets", "created", "seconds", "engine", "tools")
        print_json({"runs": [{key: getattr(snapshot, key) for key in keys} for snapshot in snapshots]})
        return
    rows = [
        (run.id, run.created[:16].replace("T", " "), outcome(run), format_duration(run.seconds), title(run))
        for run in snapshots
    ]
    if not rows:
        say("No runs yet. `lab recipes` lists some to try.")
        return
    print_table([("ID", "WHEN (UTC)", "OUTCOME", "TOOK", "RECIPE"), *rows])
    if most and (older := len(run_names(store)) - most) > 0:
        say(f"and {older} older; --all lists them")
