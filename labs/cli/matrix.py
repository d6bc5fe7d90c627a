from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from labs.cli import ci, common
from labs.cli.destinations import check_views, write_page
from labs.cli.output import print_json, say, tell
from labs.cli.progress import Reporter

if TYPE_CHECKING:
    from labs.api.comparing import MatrixPlan


@common.shared_options()
def command(
    recipe: common.RecipeArgument,
    axes: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[KEY=A,B]...", help="Axes in place of [matrix]: gcc=9,13, cmake=all, variant=all."
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option("--exclude", metavar="KEY=VALUE,...", help="Leave out combinations, as in gcc=9,cmake=3.20."),
    ] = None,
    sets: common.Sets = None,
    source: common.SourceFolder = None,
    jobs: common.Jobs = None,
    executor: common.ExecutorName = None,
    until: common.Until = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the combinations, and run nothing.")] = False,
    html: common.Html = None,
    junit: ci.Junit = None,
    markdown: common.Markdown = False,
    as_json: common.Json = False,
    **shared: Any,
) -> None:
    """Run a recipe under each combination of the axes, and group the failures."""
    check_views(as_json, markdown, html)
    ci.check_junit(junit)
    with common.open_lab(Reporter(steps=False), **shared) as lab:
        if dry_run:
            _print_cells(
                lab.plan_matrix(recipe, axes or (), exclude=exclude or (), set=sets or (), source=source), as_json
            )
            return
        found = common.even_if_cancelled(
            lambda: lab.matrix(
                recipe,
                axes or (),
                exclude=exclude or (),
                set=sets or (),
                source=source,
                until=until,
                jobs=jobs,
                executor=executor,
            )
        )
    tell(found.markdown() if markdown else found.text(), as_it_is=markdown, error=as_json)
    write_page(html, found.html)
    ci.report(found, junit, as_json=as_json or markdown)
    if as_json:
        print_json(found)
    raise typer.Exit(found.exit_status)


def _print_cells(plan: MatrixPlan, as_json: bool) -> None:
    if as_json:
        print_json(plan)
    else:
        say("\n".join(f"{cell.label}: {cell.problem}" if cell.problem else cell.label for cell in plan.cells))
