from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.bisect import Fresh, Repeat
from labs.cli.destinations import check_views
from labs.cli.output import print_json, say
from labs.cli.progress import Reporter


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
    trust: common.Trust = False,
    as_json: common.Json = False,
    markdown: common.Markdown = False,
) -> None:
    """Find the smallest set of differences that turns a good run into a bad one."""
    check_views(as_json, markdown)
    with common.open_lab(
        Reporter(steps=False),
        engine=engine,
        host=host,
        gpus=gpus,
        offline=offline,
        allow_paths=allow_paths,
        licences=licences,
        trust=trust,
    ) as lab:
        found = lab.why(good, bad, repeat=repeat, fresh=fresh, jobs=jobs, executor=executor)
    if as_json:
        print_json(found)
    else:
        say(found.markdown() if markdown else f"\n{found.text()}")
    raise typer.Exit(found.exit_status)
