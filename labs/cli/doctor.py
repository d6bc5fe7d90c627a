from __future__ import annotations

from typing import Annotated, Any

import typer

from labs.cli import common
from labs.cli.output import print_json, print_table, say, tell
from labs.cli.progress import Reporter


@common.shared_options(without=("locked", "allow_paths", "trust"))
def command(
    trial: Annotated[
        bool,
        typer.Option("--try", help="Build and run a tiny program on each engine, host and GPU; print a report."),
    ] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="Show each change that this machine needs, ask, and make it.")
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
        found = lab.doctor(store=deep, try_=trial, fix=fix, set=sets or ())
    if as_json:
        print_json(found)
    elif found.report:
        say(found.report)
    else:
        print_table(("ok" if check.ok else "no", check.name, check.detail) for check in found.checks)
        for check in found.checks:
            if check.fix:  # apart from the table, so that a command in it can be copied
                tell(f"\n{check.name}: {check.fix}")
        tell("\nlab can run recipes here." if found.ok else "\nlab is not ready to run recipes here.")
    raise typer.Exit(found.exit_status)
