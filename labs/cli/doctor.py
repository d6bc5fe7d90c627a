from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, print_table


def command(
    host: common.HostName = None,
    deep: Annotated[
        bool, typer.Option("--store", help="Also check all that is stored, and drop what is damaged.")
    ] = False,
    offline: common.Offline = False,
    as_json: common.Json = False,
) -> None:
    """Say what this machine can run, and how to mend what it cannot."""
    with common.open_lab(host=host, offline=offline) as lab:
        found = lab.doctor(store=deep)
    if as_json:
        print_json(found)
    else:
        rows = [[("ok" if c.ok else "no", c.name, c.detail), ("", "", c.fix)] for c in found.checks]
        print_table(row for pair in rows for row in pair if row[2])
    raise typer.Exit(found.exit_status)
