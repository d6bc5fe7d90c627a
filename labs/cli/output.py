"""Printing. What is printed may come from a log or a stranger's recipe, so no escape sequence gets through."""

from __future__ import annotations

import json
import os
import re
import sys
import textwrap
import threading
import time
from collections.abc import Iterable, Sequence
from typing import TextIO

from labs.api.results.base import to_plain
from labs.model.text import printable

_NARROWEST = 30
_QUOTED = re.compile(r"`[^`]*`")
_COMMAND = re.compile(r"\b(lab|sudo|git|cd) | (--?\w|\.?/|&&)")


class StatusLine:
    """The terminal's last line, which says what lab is doing until something is printed over it."""

    def __init__(self) -> None:
        self.guard = threading.RLock()
        self.quiet_since = time.monotonic()
        self._is_shown = False

    def show(self, text: str) -> None:
        with self.guard:
            self._is_shown = True
            _write(f"\r{printable(text)[: (columns(sys.stderr) or 80) - 1]}\x1b[K", sys.stderr)

    def clear(self) -> None:
        with self.guard:
            if self._is_shown:
                self._is_shown = False
                _write("\r\x1b[K", sys.stderr)


status_line = StatusLine()


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def columns(stream: TextIO) -> int:
    """The terminal's width, or 0 for a file or a pipe."""
    try:
        return os.get_terminal_size(stream.fileno()).columns
    except OSError:
        return 0


def say(text: str = "", *, error: bool = False) -> None:
    """Print text as it is, and a newline. Colour stays only on a terminal."""
    stream = sys.stderr if error else sys.stdout
    text = printable(text, keep_colour=has_colour(stream))
    _print(text + ("\x1b[0m" if "\x1b" in text else ""), stream)


def tell(text: str, *, error: bool = False, as_it_is: bool = False) -> None:
    """Like `say`, for lab's own words: on a terminal, sentences are wrapped. Markdown is printed `as_it_is`."""
    say(text if as_it_is else fitted(text, columns(sys.stderr if error else sys.stdout)), error=error)


def fitted(text: str, width: int) -> str:
    """Wrap long lines between words. Commands, paths and indented code stay whole, for copying."""

    def wrapped(line: str) -> str:
        is_command = _COMMAND.search(_QUOTED.sub("", line)) and not line.endswith((".", ":", "?"))
        if len(line) <= width or width < _NARROWEST or is_command or line.startswith("    "):
            return line
        label = re.match(r" *(\S{1,14}  +|- )?", line)
        assert label
        return _filled(line, width, label.end())

    return "\n".join(map(wrapped, text.split("\n")))


def _filled(line: str, width: int, indent: int) -> str:
    joined = _QUOTED.sub(lambda code: code[0].replace(" ", "\0"), line)
    hang = " " * indent
    filled = textwrap.fill(joined, width, subsequent_indent=hang, break_long_words=False, break_on_hyphens=False)
    return filled.replace("\0", " ")


def _print(text: str, stream: TextIO) -> None:
    with status_line.guard:
        status_line.clear()
        _write(f"{text}\n", stream)
        if stream.isatty():
            status_line.quiet_since = time.monotonic()


def _write(text: str, stream: TextIO) -> None:
    try:
        print(text, end="", file=stream, flush=True)
    except OSError as error:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
        # Lost progress, or a reader that has had enough (`| head`), changes neither the run nor its exit status.
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise


def print_json(value: object) -> None:
    _print(json.dumps(to_plain(value), indent=2), sys.stdout)


def print_table(rows: Iterable[Sequence[str]]) -> None:
    """On a terminal, the last column wraps within itself."""
    cells = [[" ".join(printable(cell).split()) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    start, width = sum(widths[:-1]) + 2 * len(widths[:-1]), columns(sys.stdout)
    say("\n".join(_filled(line, width, start) if width - start >= _NARROWEST else line for line in lines))
