from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.destinations import check_views
from labs.cli.output import print_json, say, write_file
from labs.cli.progress import Reporter
from labs.cli.references import Trust, resolve_job
from labs.executors.choice import executor_for
from labs.experiments.matrix.cells import Matrix, plan_matrix
from labs.experiments.matrix.sweep import run_matrix
from labs.jobs.job import RunOptions
from labs.report.matrix import matrix_json, matrix_markdown, matrix_text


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
    engine: common.EngineName = None,
    host: common.HostName = None,
    until: common.Until = None,
    gpus: common.Gpus = "all",
    offline: common.Offline = False,
    locked: common.Locked = False,
    allow_paths: common.AllowPaths = None,
    licences: common.Licences = None,
    trust: Trust = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the combinations, and run nothing.")] = False,
    html: common.Html = None,
    markdown: common.Markdown = False,
    as_json: common.Json = False,
) -> None:
    """Run a recipe under each combination of the axes, and group the failures."""
    check_views(as_json, markdown, html)
    reporter = Reporter(steps=False)
    ctx = common.make_context(offline=offline, allow_paths=allow_paths, licences=licences, reporter=reporter)
    job = resolve_job(ctx, recipe, trust=trust)
    matrix = plan_matrix(ctx, job, axes or (), exclude=exclude or (), sets=sets or (), source=source)
    if dry_run:
        _print_cells(matrix, as_json)
        return
    options = RunOptions(engine=engine, host=host, until=until, locked=locked, gpus=common.gpu_list(gpus))
    sweep = run_matrix(ctx, matrix, options, executor_for(ctx, executor, jobs, options))
    reporter.close()
    say(matrix_markdown(sweep) if markdown else matrix_text(sweep), error=as_json)
    if html:
        from labs.report.html import matrix_page

        write_file(html, matrix_page(ctx.store, sweep))
    if as_json:
        print_json(matrix_json(ctx.store, sweep))
    raise typer.Exit(130 if ctx.cancel.is_set() else 1 if sweep.unexpected else 125 if sweep.not_run else 0)


def _print_cells(matrix: Matrix, as_json: bool) -> None:
    cells = {" ".join((matrix.label(cell), *matrix.held)): cell.problem for cell in matrix.cells}
    if as_json:
        print_json({"cells": [{"label": label, "problem": problem or None} for label, problem in cells.items()]})
    else:
        say("\n".join(f"{label}: {problem}" if problem else label for label, problem in cells.items()))
