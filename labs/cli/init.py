from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from labs.cli import common
from labs.cli.deps import Record, Verbose, show
from labs.cli.progress import Reporter


@common.shared_options(without=("gpus", "locked", "licences", "trust"))
def command(
    folder: Annotated[Path, typer.Argument(help="The project's top folder.")] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace the lab.toml that is there.")] = False,
    no_run: Annotated[bool, typer.Option("--no-run", help="Only write the recipe, and build nothing.")] = False,
    record: Record = False,
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="Build as this CMake preset does.")] = None,
    verbose: Verbose = False,
    as_json: common.Json = False,
    **shared: Any,
) -> None:
    """Write lab.toml for a project, and add what its build and its tests lack."""
    with common.open_lab(Reporter(steps=verbose), **shared) as lab:
        done = lab.init(folder, force=force, run=not no_run, record=record, preset=preset)
    show(done, as_json)
