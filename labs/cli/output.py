"""Printing. What is printed may come from a log or a stranger's recipe, so no escape sequence gets through."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import TextIO

from labs.api.results.base import to_plain
from labs.diagnostics.text import printable


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def say(text: str = "", *, error: bool = False) -> None:
    """Print text and a newline. Colour stays only on a terminal."""
    stream = sys.stderr if error else sys.stdout
    text = printable(text, keep_colour=has_colour(stream))
    _print(text + ("\x1b[0m" if "\x1b" in text else ""), stream)


def _print(text: str, stream: TextIO) -> None:
    try:
        print(text, file=stream, flush=True)
    except OSError as error:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        # Lost progress, or a reader that has had enough (`| head`), changes neither the run nor its exit status.
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise


def print_json(value: object) -> None:
    _print(json.dumps(to_plain(value), indent=2), sys.stdout)


def print_table(rows: Iterable[Sequence[str]]) -> None:
    cells = [[" ".join(printable(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    say("\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells))
