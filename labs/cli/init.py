from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, say


def command(
    folder: Annotated[Path, typer.Argument(help="The project's top folder.")] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace the lab.toml that is there.")] = False,
    as_json: common.Json = False,
) -> None:
    """Write lab.toml for a CMake, Meson, Autotools or Make project."""
    with common.open_lab() as lab:
        done = lab.init(folder, force=force)
    if as_json:
        print_json(done)
    else:
        say(f"Wrote {done.path} for this {done.system} project.\nNext: lab run {shlex.quote(str(done.path))}")
