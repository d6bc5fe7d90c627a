from __future__ import annotations

import os
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, say, tell
from labs.model.errors import UsageError


def command(
    recipe: common.RecipeArgument = "lab.toml",
    tools: Annotated[list[str] | None, typer.Argument(metavar="[TOOL]...", help="What --update moves.")] = None,
    update: Annotated[bool, typer.Option("--update", help="Resolve afresh: each TOOL, or everything.")] = False,
    record: Annotated[
        bool, typer.Option("--record", help="Run the steps once, and lock what they download.")
    ] = False,
    engine: common.EngineName = None,
    host: common.HostName = None,
    offline: common.Offline = False,
    allow_paths: common.AllowPaths = None,
    as_json: common.Json = False,
) -> None:
    """Resolve a recipe, its variants and its matrix into NAME.lock."""
    if tools and not update:
        raise UsageError(f"Naming {tools[0]} needs --update.")
    with common.open_lab(engine=engine, host=host, offline=offline, allow_paths=allow_paths) as lab:
        locked = lab.lock(recipe, update=tools or update, record=record)
    for name, reason in locked.unresolved.items():
        tell(f"Left out of the lock, for {name}: {reason}", error=True)
    if as_json:
        print_json(locked)
    else:
        say(
            "\n".join(
                [
                    *locked.changes,
                    f"{os.path.basename(locked.lock)} is {'written' if locked.changes else 'unchanged'}.",
                ]
            )
        )
    raise typer.Exit(locked.exit_status)
