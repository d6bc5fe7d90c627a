from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.destinations import check_views
from labs.cli.output import print_json, say, write_file
from labs.cli.references import resolve_run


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
    from labs.experiments.diff import diff_runs, diffoscope
    from labs.report.diff import diff_json, diff_markdown, diff_text

    check_views(as_json, markdown, html)
    ctx = common.make_context()
    diff = diff_runs(ctx.store, resolve_run(ctx, a), resolve_run(ctx, b))
    depth = diffoscope.reports(ctx.store, diff.artifacts) if deep else {}
    if html:
        from labs.report.html import diff_page

        write_file(html, diff_page(diff, depth))
    if as_json:
        print_json({**diff_json(diff), **({"diffoscope": depth} if deep else {})})
    elif markdown:
        say(diff_markdown(diff, full=full, diffoscope=depth.values()))
    else:
        say("\n\n".join([*depth.values(), diff_text(diff, full=full)]))
        if diff.artifacts.changed and not deep and diffoscope.program():
            say("Next: --deep looks further into the artifacts, with diffoscope.")
    raise typer.Exit(0 if diff.same else 1)
