from __future__ import annotations

import sys
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.destinations import check_views
from labs.cli.output import print_json, tell


def command(
    log: Annotated[
        str, typer.Argument(metavar="LOG|RUN|-", help="A log file, a run, or - for standard input.")
    ] = "last",
    as_json: common.Json = False,
    markdown: common.Markdown = False,
) -> None:
    """Show a log's distinct root errors, first cause first."""
    check_views(as_json, markdown)
    with common.open_lab() as lab:
        found = lab.explain(sys.stdin.buffer if log == "-" else log)
    if as_json:
        print_json(found)
    else:
        tell(found.markdown() if markdown else found.text(), as_it_is=markdown)
