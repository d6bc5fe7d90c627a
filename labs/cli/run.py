from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from labs.cli import ci, common
from labs.cli.output import print_json, say, tell
from labs.cli.progress import Reporter

if TYPE_CHECKING:
    from labs.api.running import PlanResult


@common.shared_options()
def command(
    recipe: common.RecipeArgument = "lab.toml",
    sets: common.Sets = None,
    source: common.SourceFolder = None,
    until: common.Until = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan, and run nothing.")] = False,
    git_bisect: Annotated[bool, typer.Option("--git-bisect", help="Exit as `git bisect run` expects.")] = False,
    incremental: Annotated[
        bool, typer.Option("--incremental", "-i", help="Keep the last such run's work tree, and bring edits in.")
    ] = False,
    must_use: Annotated[
        list[str] | None, typer.Option("--must-use", metavar="TOOL", help="Count no pass in which it never ran.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Keep the steps' output in their logs.")] = False,
    junit: ci.Junit = None,
    as_json: common.Json = False,
    **shared: Any,
) -> None:
    """Run a recipe in a container, or replay a bundle, and keep a snapshot."""
    ci.check_junit(junit)
    with common.open_lab(Reporter(output=not quiet), **shared) as lab:
        if dry_run:
            _print_plan(lab.plan(recipe, set=sets or (), source=source, until=until), as_json)
            return
        run = common.even_if_cancelled(
            lambda: lab.run(
                recipe,
                set=sets or (),
                source=source,
                until=until,
                git_bisect=git_bisect,
                incremental=incremental,
                must_use=must_use or (),
            )
        )
    if as_json:
        print_json(run)
    tell(run.text(), error=as_json)
    ci.report(run, junit, as_json=as_json)
    raise typer.Exit(run.exit_status)


def _print_plan(result: PlanResult, as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    for section in result.plan:
        say(
            "\n".join(
                [f"{section.title}:", *(f"  {line}" for line in section.text.strip("\r\n").splitlines()), ""]
            )
        )
