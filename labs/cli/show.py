from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.destinations import check_views
from labs.cli.output import print_json, say, write_file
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
    html: common.Html = None,
    markdown: common.Markdown = False,
    as_json: common.Json = False,
) -> None:
    """Show a run."""
    check_views(as_json, markdown, html)
    ctx = common.make_context()
    snapshot = resolve_run(ctx, run)
    if extract:
        from labs.sharing.extract import extract_run

        extract_run(ctx.store, snapshot, extract)
        say(f"Wrote {extract}", error=True)
    if html:
        from labs.report.html import run_page

        write_file(html, run_page(ctx.store, snapshot))
    if as_json:
        print_json(run_json(ctx.store, snapshot))
    elif markdown:
        from labs.report.run_markdown import run_markdown

        say(run_markdown(ctx.store, snapshot))
    elif not extract:
        say(run_text(ctx.store, snapshot, full=True))
