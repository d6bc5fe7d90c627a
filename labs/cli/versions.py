from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, say


def command(
    tool: Annotated[str, typer.Argument(help="gcc, clang, cuda, cmake, llvm, msvc, or any conda-forge package.")],
    windows: Annotated[bool, typer.Option("--windows", help="For Windows containers.")] = False,
    offline: common.Offline = False,
    as_json: common.Json = False,
) -> None:
    """List the versions of a tool, oldest first."""
    with common.open_lab(offline=offline) as lab:
        listed = lab.versions(tool, windows=windows)
    if as_json:
        print_json(listed)
    else:
        say("\n".join(listed.versions))
