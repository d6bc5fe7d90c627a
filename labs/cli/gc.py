from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, say
from labs.model.units import format_size, parse_duration, parse_size
from labs.store.gc import Policy, collect


def command(
    everything: Annotated[bool, typer.Option("--all", help="Remove all that can be fetched again.")] = False,
    unused_for: Annotated[
        str, typer.Option(help="Remove tools and work trees that are unused for this long.")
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
    ctx = common.make_context()
    cap = max_size or ctx.settings.limits.store
    limit = parse_size(cap) if cap else None
    age = 0 if everything else parse_duration(unused_for)
    collected = collect(ctx.store, Policy(unused_for=age, max_size=limit, keep_runs=keep_runs))
    if docker or host:
        from labs.engines.choice import named_host
        from labs.engines.docker.daemon import Daemon
        from labs.engines.docker.transfer import remove_kept

        daemon = Daemon(ctx, named_host(ctx, host))
        daemon.sweep()
        ctx.observer.note(f"Removed {remove_kept(daemon)} images and volumes from Docker.")
    if limit is not None and collected.size > limit:
        ctx.observer.warn(
            f"The store is still over {cap}: snapshots and live runs hold the rest. See --keep-runs."
        )
    if as_json:
        print_json(collected)
        return
    say(f"Freed {format_size(collected.freed)}; the store holds {format_size(collected.size)}.")
    if collected.runs_removed:
        say(f"Removed {collected.runs_removed} snapshots.")
    if not everything and collected.removable > 2**20:
        say(f"`lab gc --all` would free up to {format_size(collected.removable)} more.")
