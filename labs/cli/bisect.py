from __future__ import annotations

from typing import Annotated, Any

import typer

from labs.cli import common
from labs.cli.destinations import check_views, write_page
from labs.cli.output import print_json, tell
from labs.cli.progress import Reporter

Repeat = Annotated[
    int,
    typer.Option("--repeat", min=1, metavar="N", help="Run each probe up to N times, for a very rare failure."),
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Run every probe, even if one with its inputs has run.")]


@common.shared_options(without=["locked"])
def command(
    recipe: common.RecipeArgument,
    axis: Annotated[
        str | None,
        typer.Argument(
            metavar="[AXIS]", help="A tool, `source`, a submodule's path, or a --set key. Left out, lab finds it."
        ),
    ] = None,
    good: Annotated[
        str | None, typer.Option("--good", metavar="VALUE", help="A version or commit without the failure.")
    ] = None,
    bad: Annotated[
        str | None, typer.Option("--bad", metavar="VALUE", help="One with it. If it is older, find the fix.")
    ] = None,
    versions: Annotated[
        list[str] | None, typer.Option("--versions", metavar="A,B,C", help="Try only these, oldest first.")
    ] = None,
    until_gone: Annotated[bool, typer.Option("--until-gone", help="Count other failures as good.")] = False,
    repeat: Repeat = 1,
    confirm: Annotated[
        int, typer.Option("--confirm", min=0, metavar="N", help="Then try N more, in case it comes and goes.")
    ] = 0,
    first_parent: Annotated[bool, typer.Option("--first-parent", help="Stay out of merged branches.")] = False,
    fresh: Fresh = False,
    ccache: Annotated[
        bool | None,
        typer.Option("--ccache/--no-ccache", help="Share compiled files between probes. Commits do by default."),
    ] = None,
    sets: common.Sets = None,
    source: common.SourceFolder = None,
    until: common.Until = None,
    jobs: common.Jobs = None,
    executor: common.ExecutorName = None,
    as_json: common.Json = False,
    markdown: common.Markdown = False,
    html: common.Html = None,
    **shared: Any,
) -> None:
    """Find the tool version, commit or value with which a failure starts or ends."""
    check_views(as_json, markdown, html)
    with common.open_lab(Reporter(steps=False), **shared) as lab:
        found = lab.bisect(
            recipe,
            axis,
            good=good,
            bad=bad,
            versions=_listed(versions or []),
            until_gone=until_gone,
            repeat=repeat,
            confirm=confirm,
            first_parent=first_parent,
            fresh=fresh,
            ccache=ccache,
            set=sets or (),
            source=source,
            until=until,
            jobs=jobs,
            executor=executor,
        )
    if as_json:
        print_json(found)
    else:
        tell(found.markdown() if markdown else f"\n{found.text()}", as_it_is=markdown)
    write_page(html, found.html)
    raise typer.Exit(found.exit_status)


def _listed(versions: list[str]) -> list[str]:
    """The values given. A single option is split at commas; repeated options are each one value."""
    return [value.strip() for value in versions[0].split(",") if value.strip()] if len(versions) == 1 else versions
