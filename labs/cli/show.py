from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.destinations import check_views, write_page
from labs.cli.output import print_json, say, tell


def command(
    run: common.RunArgument = "last",
    extract: Annotated[
        Path | None,
        typer.Option(
            "--extract", metavar="DIR", help="Write its source, artifacts, recipe and lock to a new folder."
        ),
    ] = None,
    html: common.Html = None,
    markdown: common.Markdown = False,
    as_json: common.Json = False,
) -> None:
    """Show a run."""
    check_views(as_json, markdown, html)
    with common.open_lab() as lab:
        shown = lab.show(run, extract=extract)
    if extract:
        say(f"Wrote {extract}", error=True)
    write_page(html, shown.html)
    if as_json:
        print_json(shown)
    elif markdown or not extract:
        tell(shown.markdown() if markdown else shown.text(full=True), as_it_is=markdown)
