from __future__ import annotations

from typing import Annotated

import typer

from labs.cli import common
from labs.cli.output import print_json, say
from labs.tools.catalog import tool_versions


def command(
    tool: Annotated[str, typer.Argument(help="gcc, clang, cuda, cmake, llvm, msvc, or any conda-forge package.")],
    windows: Annotated[bool, typer.Option("--windows", help="For Windows containers.")] = False,
    offline: common.Offline = False,
    as_json: common.Json = False,
) -> None:
    """List the versions of a tool, oldest first."""
    versions = tool_versions(common.make_context(offline=offline), tool, "windows" if windows else "linux")
    if as_json:
        print_json({"tool": tool, "versions": versions})
    else:
        say("\n".join(versions))
