from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.destinations import check_views, write_page
from labs.cli.output import print_json, tell


def command(
    a: common.RunArgument,
    b: common.RunArgument,
    full: Annotated[bool, typer.Option("--full", help="Every row, and the log lines that differ.")] = False,
    deep: Annotated[bool, typer.Option("--deep", help="Also run diffoscope on the changed artifacts.")] = False,
    html: common.Html = None,
    markdown: common.Markdown = False,
    as_json: common.Json = False,
) -> None:
    """Compare two runs: their inputs, errors, tests and artifacts."""
    check_views(as_json, markdown, html)
    with common.open_lab() as lab:
        diff = lab.diff(a, b, deep=deep)
    write_page(html, diff.html)
    if as_json:
        print_json(diff)
    else:
        tell(diff.markdown(full=full) if markdown else diff.text(full=full), as_it_is=markdown)
    raise typer.Exit(diff.exit_status)
