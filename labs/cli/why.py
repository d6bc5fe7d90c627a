from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.bisect import Fresh, Repeat
from labs.cli.destinations import check_views
from labs.cli.output import print_json, say
from labs.cli.progress import Reporter
from labs.cli.references import Trust, resolve_job, resolve_run
from labs.executors.choice import executor_for
from labs.experiments.why.run import why
from labs.jobs.job import Job, RunOptions, job_from_snapshot
from labs.model.errors import LabError
from labs.model.snapshot import Snapshot
from labs.report.why import why_json, why_markdown, why_text
from labs.trials.probes import Policy


def command(
    good: Annotated[str, typer.Argument(metavar="GOOD_RUN", help="A run, or a bundle, without the failure.")],
    bad: Annotated[str, typer.Argument(metavar="BAD_RUN", help="One with it.")],
    repeat: Repeat = 1,
    fresh: Fresh = False,
    jobs: common.Jobs = None,
    executor: common.ExecutorName = None,
    engine: common.EngineName = None,
    host: common.HostName = None,
    gpus: common.Gpus = "all",
    offline: common.Offline = False,
    allow_paths: common.AllowPaths = None,
    licences: common.Licences = None,
    trust: Trust = False,
    as_json: common.Json = False,
    markdown: common.Markdown = False,
) -> None:
    """Find the smallest set of differences that turns a good run into a bad one."""
    check_views(as_json, markdown)
    reporter = Reporter(steps=False)
    ctx = common.make_context(offline=offline, allow_paths=allow_paths, licences=licences, reporter=reporter)

    def side(reference: str) -> tuple[Snapshot, Job]:
        run = resolve_run(ctx, reference)
        return run, resolve_job(ctx, reference, trust=trust) if run.bundle else job_from_snapshot(ctx.store, run)

    options = RunOptions(engine=engine, host=host, gpus=common.gpu_list(gpus))
    policy = Policy(repeat=repeat, fresh=fresh)
    found = why(ctx, side(good), side(bad), options, policy, executor_for(ctx, executor, jobs, options))
    reporter.close()
    if as_json:
        print_json(why_json(found))
    else:
        say(why_markdown(found) if markdown else f"\n{why_text(found)}")
    raise typer.Exit(0 if found.cause else LabError.exit_status if found.could_not_run else 1)
