from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from labs.cli import common
from labs.cli.destinations import check_views
from labs.cli.output import print_json, tell
from labs.cli.progress import Reporter


@common.shared_options(without=["locked", "gpus"])
def command(
    run: Annotated[
        str, typer.Argument(metavar="RUN", help="A failed run, a bundle, or a recipe that fails.")
    ] = "last",
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where to write.")] = Path(
        "reduced"
    ),
    good: Annotated[
        list[str] | None,
        typer.Option("--good", metavar="KEY=VALUE", help="A compiler that must still accept the file: gcc=11."),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Write to a folder that is not empty.")] = False,
    as_json: common.Json = False,
    markdown: common.Markdown = False,
    **shared: Any,
) -> None:
    """Turn a compile error or a compiler's crash into one small file."""
    check_views(as_json, markdown)
    with common.open_lab(Reporter(steps=False), **shared) as lab:
        found = common.even_if_cancelled(lambda: lab.reduce(run, output, good=good or (), force=force))
    if as_json:
        print_json(found)
    else:
        tell(found.markdown() if markdown else f"\n{found.text()}", as_it_is=markdown)
    raise typer.Exit(found.exit_status)
