from __future__ import annotations

import shlex
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.destinations import check_views
from labs.cli.output import print_json, say, write_file
from labs.cli.progress import Reporter
from labs.cli.references import Trust, resolve_either, resolve_job
from labs.experiments.bisect.choice import choose_axis
from labs.experiments.bisect.run import BisectOptions, bisect
from labs.inputs.download import without_credentials
from labs.jobs.job import RunOptions
from labs.model.errors import LabError
from labs.report.bisect import bisect_json, bisect_markdown, bisect_page, bisect_text
from labs.trials.probes import Policy

Repeat = Annotated[
    int, typer.Option("--repeat", min=1, metavar="N", help="For a flaky failure: good means N passes.")
]
Fresh = Annotated[bool, typer.Option("--fresh", help="Run every probe, even if one with its inputs has run.")]


def command(
    recipe: common.RecipeArgument,
    axis: Annotated[
        str, typer.Argument(metavar="AXIS", help="A tool, `source`, a submodule's path, or a --set key.")
    ],
    good: Annotated[str | None, typer.Option("--good", help="A version or commit without the failure.")] = None,
    bad: Annotated[str | None, typer.Option("--bad", help="One with it. If it is older, find the fix.")] = None,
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
    ccache: Annotated[bool, typer.Option("--ccache", help="Share compiled files between the probes.")] = False,
    sets: common.Sets = None,
    source: common.SourceFolder = None,
    until: common.Until = None,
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
    html: common.Html = None,
) -> None:
    """Find the tool version, commit or value with which a failure starts or ends."""
    check_views(as_json, markdown, html)
    reporter = Reporter(steps=False)
    ctx = common.make_context(offline=offline, allow_paths=allow_paths, licences=licences, reporter=reporter)
    if recipe == "last" and (run := resolve_either(ctx, recipe)):
        recipe = run.id  # the first probe changes what `last` means
    sets = [*(sets or ()), *(["container.ccache=true"] if ccache else [])]
    job = resolve_job(ctx, recipe, sets, source, trust=trust)
    chosen = choose_axis(ctx, job, axis, good, bad, _listed(versions or []), first_parent)
    options = BisectOptions(
        run=RunOptions(engine=engine, host=host, until=until, gpus=common.gpu_list(gpus)),
        policy=Policy(repeat=repeat, fresh=fresh),
        until_gone=until_gone,
        confirm=confirm,
        executor=executor,
        jobs=jobs,
    )
    found = bisect(ctx, chosen, options)
    reporter.close()

    # All that decides the answer, with the ends as they were resolved: HEAD and "13" move.
    words = ["lab", "bisect", recipe, axis, *_option("good", chosen.good), *_option("bad", chosen.bad)]
    given = [
        *(("versions", value) for value in versions or ()),
        *(("set", value) for value in sets),
        *(("allow-path", path) for path in allow_paths or ()),
        *{"source": source, "until": until, "engine": engine}.items(),
        *{"repeat": repeat > 1 and repeat, "confirm": confirm}.items(),
    ]
    words += [word for name, value in given if value for word in _option(name, str(value))]
    words += ["--until-gone"] * until_gone + ["--first-parent"] * first_parent
    again = shlex.join(map(without_credentials, words))
    if as_json:
        print_json(bisect_json(found, again))
    else:
        say(bisect_markdown(found, again) if markdown else f"\n{bisect_text(found, again)}")
    if html:
        write_file(html, bisect_page(found, again))
    raise typer.Exit(0 if found.boundary else LabError.exit_status if found.could_not_run else 1)


def _listed(versions: list[str]) -> list[str]:
    """One option holds a list. Values that have commas of their own come one to an option."""
    return [value.strip() for value in versions[0].split(",") if value.strip()] if len(versions) == 1 else versions


def _option(name: str, value: str) -> list[str]:
    return [f"--{name}={value}"] if value.startswith("-") else [f"--{name}", value]
