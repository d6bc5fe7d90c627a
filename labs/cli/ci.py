"""What `run` and `matrix` write for a CI service."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated, Protocol

import typer

from labs.api.files import holds_something, write_file
from labs.cli.output import say
from labs.model.errors import UsageError

Junit = Annotated[Path | None, typer.Option("--junit", metavar="FILE", help="Also write JUnit results.")]


class _Result(Protocol):
    def junit(self) -> str: ...
    def annotations(self) -> list[str]: ...
    def markdown(self) -> str: ...


def check_junit(path: Path | None) -> None:
    """Before the work starts. Earlier results may be replaced, and nothing else."""
    if path and path.is_dir():
        raise UsageError(f"Cannot write {path}: it is a folder.")
    if path and holds_something(path):
        with open(path, "rb") as file:
            if b"<testsuite" not in file.read(400):
                raise UsageError(f"{path} holds no JUnit results, so it is not replaced.", "Name another file.")


def report(result: _Result, junit: Path | None, *, as_json: bool) -> None:
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        write_file(junit, result.junit())
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    for line in result.annotations():
        say(line, error=as_json)  # the runner reads both streams
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(summary, "a", encoding="utf-8", errors="replace") as file:
                file.write(f"{result.markdown()}\n\n")
        except OSError as error:
            say(f"warning: Cannot write the job summary: {error.strerror}.", error=True)
