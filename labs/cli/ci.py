"""What `run` and `matrix` write for a CI service."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Protocol

import typer

from labs import Lab
from labs.cli.output import say, tell

Junit = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit results.")]


class _Result(Protocol):
    def junit(self) -> str: ...
    def annotations(self) -> list[str]: ...
    def markdown(self) -> str: ...


def check_junit(path: Path | None) -> None:
    """Refuse, before the work starts, to replace anything but earlier results."""
    if path:
        Lab.junit_file(path)


def report(result: _Result, junit: Path | None, *, as_json: bool) -> None:
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        Lab.junit_file(junit).write(result.junit())
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    for line in result.annotations():
        say(line, error=as_json)  # the runner reads both streams
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(summary, "a", encoding="utf-8", errors="replace") as file:
                file.write(f"{result.markdown()}\n\n")
        except OSError as error:
            tell(f"warning: Cannot write the job summary: {error.strerror}.", error=True)
