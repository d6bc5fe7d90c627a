"""Markdown in which log text stays text: it cannot end its block, add a link or mention anyone."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Sequence

from labs.model.text import printable


def code_block(text: str, language: str = "") -> str:
    """A fenced block, without a final newline."""
    text = printable(text).strip("\n")
    fence = _ticks_beyond(text).ljust(3, "`")
    return f"{fence}{language}\n{text}\n{fence}"


def prose_block(lines: Iterable[str]) -> str:
    """Sentences that hold log text, wrapped between words: a path or a token stays whole."""
    wrapped = (textwrap.fill(line, 100, break_on_hyphens=False, break_long_words=False) for line in lines)
    return code_block("\n".join(wrapped), "text")


def inline_code(text: str) -> str:
    """A code span on one line; empty for empty text."""
    text = _one_line(text)
    if not text:
        return ""
    ticks = _ticks_beyond(text)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def plain(text: str) -> str:
    """Prose on one line, with its markup escaped. GitHub still links URLs and names in it: see `inline_code`."""
    return re.sub(r"[\\`*_\[\]<>&~#$!]|^[-+]|(?<=^\d)[.)]", r"\\\g<0>", _one_line(text))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table, without a final newline. Cells are Markdown: pass log text through `inline_code`."""
    lines = [_row(header), _row(["---"] * len(header)), *map(_row, rows)]
    return "\n".join(lines)


def _row(cells: Sequence[str]) -> str:
    return "| " + " | ".join(_one_line(cell).replace("|", r"\|") for cell in cells) + " |"


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())


def _ticks_beyond(text: str) -> str:
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
