from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, say, tell
from labs.model.units import format_size


def command(
    everything: Annotated[bool, typer.Option("--all", help="Remove all that can be fetched again.")] = False,
    unused_for: Annotated[
        str, typer.Option(metavar="TIME", help="Remove tools and work trees that are unused for this long.")
    ] = "30d",
    max_size: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Remove the least recently used until the store fits.")
    ] = None,
    keep_runs: Annotated[int | None, typer.Option(min=0, metavar="N", help="Remove all but N snapshots.")] = None,
    docker: Annotated[bool, typer.Option("--docker", help="Also remove lab's root images and volumes.")] = False,
    host: common.HostName = None,
    as_json: common.Json = False,
) -> None:
    """Free disk. Snapshots stay unless --keep-runs is given, and live runs are never disturbed."""
    with common.open_lab() as lab:
        done = lab.gc(
            all=everything, unused_for=unused_for, max_size=max_size, keep_runs=keep_runs, docker=docker, host=host
        )
    if as_json:
        print_json(done)
        return
    tell(f"Freed {format_size(done.freed)}; the store holds {format_size(done.size)}.")
    if done.runs_removed:
        say(f"Removed {done.runs_removed} snapshots.")
    if not everything and done.removable > 2**20:
        tell(f"`lab gc --all` would free up to {format_size(done.removable)} more.")
