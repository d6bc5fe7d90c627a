from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labs.cli import common
from labs.cli.destinations import AllowAll, Force
from labs.cli.output import print_json, say, tell
from labs.model.errors import MayBePrivate
from labs.model.units import format_size

if TYPE_CHECKING:
    from labs.api.results.sharing import ShareResult


def command(
    run: common.RunArgument = "last",
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The bundle.")] = Path("bug.lab"),
    force: Force = False,
    with_tools: Annotated[bool, typer.Option("--with-tools", help="Add every input, for offline replay.")] = False,
    without_downloads: Annotated[
        bool, typer.Option("--without-downloads", help="Only name the steps' recorded downloads.")
    ] = False,
    exclude: Annotated[
        list[str] | None, typer.Option("--exclude", metavar="PATTERN", help="Leave these files of the source out.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(
            "--allow",
            metavar="PATTERN",
            help="Send this file, env.NAME or host's downloads, though it looks private.",
        ),
    ] = None,
    allow_all: AllowAll = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List every file that would go in.")] = False,
    offline: common.Offline = False,
    as_json: common.Json = False,
) -> None:
    """Write one file that replays a run, and print Markdown for the issue."""

    def share(allow_all: bool) -> ShareResult:
        with common.open_lab(offline=offline) as lab:
            return lab.share(
                run,
                output,
                force=force,
                with_tools=with_tools,
                without_downloads=without_downloads,
                exclude=exclude or (),
                allow=allow or (),
                allow_all=allow_all,
                dry_run=dry_run,
            )

    try:
        shared = share(allow_all)
    except MayBePrivate as stopped:
        if as_json or not (sys.stdin.isatty() and sys.stderr.isatty()):
            raise
        tell(str(stopped), error=True)
        if not typer.confirm("Send them all as they are?", err=True):
            raise typer.Exit(stopped.exit_status) from None
        shared = share(allow_all=True)
    tell(shared.text(), error=as_json or not dry_run)
    for warning in shared.warnings:
        tell(f"warning: {warning}", error=True)
    say(f"{'Would write' if dry_run else 'Wrote'} {output} ({format_size(shared.size)}).", error=True)
    if not dry_run and output.suffix != ".zip":
        tell("To attach it on GitHub, rename it to end in .zip. lab reads it under either name.\n", error=True)
    if as_json:
        print_json(shared)
    elif not dry_run:
        say(shared.markdown)
