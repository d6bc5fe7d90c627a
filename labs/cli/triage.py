from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from labs.cli import common
from labs.cli.destinations import Force, check_views
from labs.cli.output import print_json, say, tell
from labs.cli.progress import Reporter
from labs.model.errors import Cancelled

if TYPE_CHECKING:
    from labs.api.results.triage import TriageResult


@common.shared_options(without=("locked",))
def command(
    report: Annotated[
        str,
        typer.Argument(
            metavar="REPORT|-", help="A bug report or a log, - for standard input, or a bundle, recipe or run."
        ),
    ],
    source: Annotated[
        Path | None, typer.Option("--source", metavar="DIR", help="The project. lab only reads it.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the recipe here, not to bug.toml.")
    ] = None,
    until: Annotated[
        str | None, typer.Option("--until", metavar="STAGE", help="Stop after reproduce, cause or fix.")
    ] = None,
    budget: Annotated[
        str | None, typer.Option("--budget", metavar="TIME", help="Stop after this long, such as 20m.")
    ] = None,
    force: Force = False,
    as_json: common.Json = False,
    markdown: common.Markdown = False,
    **shared: Any,
) -> None:
    """Reproduce a bug report, then find its cause, the commit that fixed it, and ways round it."""
    check_views(as_json, markdown, None)
    given = sys.stdin.buffer if report == "-" else report
    with common.open_lab(Reporter(steps=False), **shared) as lab:
        try:
            found = lab.triage(given, output, source=source, until=until, budget=budget, force=force)
            status = found.exit_status
        except Cancelled as cancelled:
            if cancelled.result is None:
                raise
            found, status = cast("TriageResult", cancelled.result), cancelled.exit_status
    if as_json:
        print_json(found)
    elif markdown:
        say(found.markdown())
    else:
        tell(f"\n{found.text()}")
    raise typer.Exit(status)
