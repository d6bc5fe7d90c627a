from __future__ import annotations

from typing import Annotated, Any

import typer

from labs.cli import common
from labs.cli.bisect import Fresh, Repeat
from labs.cli.destinations import check_views
from labs.cli.output import print_json, tell
from labs.cli.progress import Reporter


@common.shared_options(without=["locked"])
def command(
    good: Annotated[str, typer.Argument(metavar="GOOD_RUN", help="A run, or a bundle, without the failure.")],
    bad: Annotated[str, typer.Argument(metavar="BAD_RUN", help="One with it.")],
    repeat: Repeat = 1,
    fresh: Fresh = False,
    jobs: common.Jobs = None,
    executor: common.ExecutorName = None,
    as_json: common.Json = False,
    markdown: common.Markdown = False,
    **shared: Any,
) -> None:
    """Find the smallest set of differences that turns a good run into a bad one."""
    check_views(as_json, markdown)
    with common.open_lab(Reporter(steps=False), **shared) as lab:
        found = lab.why(good, bad, repeat=repeat, fresh=fresh, jobs=jobs, executor=executor)
    if as_json:
        print_json(found)
    else:
        tell(found.markdown() if markdown else f"\n{found.text()}", as_it_is=markdown)
    raise typer.Exit(found.exit_status)
