from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, say
from labs.cli.progress import Reporter
from labs.cli.references import Trust, resolve_job
from labs.experiments.verify.builds import verify
from labs.experiments.verify.conditions import VARIATIONS
from labs.jobs.job import RunOptions
from labs.report.verify import verify_json, verify_text


def command(
    recipe: common.RecipeArgument,
    vary: Annotated[str, typer.Option("--vary", help="What differs in the second build.")] = ",".join(VARIATIONS),
    sets: common.Sets = None,
    source: common.SourceFolder = None,
    engine: common.EngineName = None,
    host: common.HostName = None,
    until: common.Until = None,
    gpus: common.Gpus = "all",
    offline: common.Offline = False,
    locked: common.Locked = False,
    allow_paths: common.AllowPaths = None,
    licences: common.Licences = None,
    trust: Trust = False,
    as_json: common.Json = False,
) -> None:
    """Build twice, under conditions that should not matter, and compare the artifacts."""
    reporter = Reporter(output=False)
    ctx = common.make_context(offline=offline, allow_paths=allow_paths, licences=licences, reporter=reporter)
    options = RunOptions(engine=engine, host=host, until=until, locked=locked, gpus=common.gpu_list(gpus))
    found = verify(
        ctx, resolve_job(ctx, recipe, sets, source, trust=trust), options, vary.replace(",", " ").split()
    )
    reporter.close()
    if as_json:
        print_json(verify_json(ctx.store, found))
    say(verify_text(ctx.store, found), error=as_json)
    troubles = {"error": 125, "interrupted": 130}
    raise typer.Exit(troubles.get(found.runs[-1].status, 0 if found.reproducible else 1))
