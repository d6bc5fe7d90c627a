"""Where results are to go, checked before the work starts. No file of the user's is replaced unasked."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from labs import Lab
from labs.cli.output import say
from labs.model.errors import UsageError

Force = Annotated[bool, typer.Option("--force", help="Replace the file that -o names.")]

AllowAll = Annotated[bool, typer.Option("--allow-all", help="Let through every file that looks private.")]


def check_views(as_json: bool, markdown: bool, html: Path | None = None) -> None:
    if as_json and markdown:
        raise UsageError("Give --json or --markdown, not both.")
    if html is None:
        return
    if not html.parent.is_dir():
        raise UsageError(f"Cannot write {html}: there is no folder {html.parent}.")
    Lab.html_file(html)


def write_page(path: Path | None, render: Callable[[], str]) -> None:
    if path:
        Lab.html_file(path).write(render())
        say(f"Wrote {path}", error=True)
