"""A log as blocks of whole lines, less what terminals and CI systems added, in bounded memory."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import BinaryIO

import webencodings

from labs.diagnostics.text import ESCAPES
from labs.model.errors import UsageError

BLOCK_BYTES = 1 << 19
_LONGEST_LINE = 1 << 19

_STAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?"
_PREFIX = re.compile(
    r"\n(?=[\d\[#>]| +\d+(?::\d+)?>)(?:"
    rf"{_STAMP}Z? ?(?:\d\d[OE][ +])?"  # GitHub, Azure, GitLab
    rf"|\[(?:{_STAMP}Z?|\d\d:\d\d:\d\d(?:\.\d+)?)\]:? ?|\d\d:\d\d:\d\d(?:\.\d+)? "  # Jenkins, TeamCity
    r"|#\d+ \d+\.\d+ |\[(?:build|cmake|ctest)\] |> "  # BuildKit, VS Code, a quotation
    r")?(?:##\[(?:error|warning)\])?"
    r"(?: *\d{1,4}(?::\d+)?>|\d{1,4}: )?"  # MSBuild's project number, ctest's test number
)
# `gh run view --log` puts the job and the step before the time.
_JOB_AND_STEP = re.compile(rf"\n[^\t\n]{{1,200}}\t[^\t\n]{{1,200}}\t\ufeff?(?={_STAMP})")
_LINE_END = re.compile(r"\r(?:\r?\n)?")
_PLAIN = (("‘", "'"), ("’", "'"), ("“", '"'), ("”", '"'), ("\xa0", " "))


def clean_blocks(source: Path | BinaryIO) -> Iterator[str]:
    """The same as `plain_blocks`, without the lines' timestamps and other prefixes."""
    return map(without_prefixes, plain_blocks(source))


def plain_blocks(source: Path | BinaryIO) -> Iterator[str]:
    """Each block ends in a newline. A line too long to hold is broken into several."""
    pending = ""
    for text in _decoded(source):
        pending += text
        # A final carriage return waits, as its line feed may start the next read.
        cut = max(pending.rfind("\n"), pending.rfind("\r", 0, -1)) + 1
        if cut:
            yield _plain(pending[:cut])
            pending = pending[cut:]
        elif len(pending) > _LONGEST_LINE:
            cut = pending.rfind(" ", -4096) + 1 or len(pending)
            yield _plain(pending[:cut] + "\n")
            pending = pending[cut:]
    if pending:
        yield _plain(pending + "\n")


def _decoded(source: Path | BinaryIO) -> Iterator[str]:
    try:
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as stream:
            yield from webencodings.iter_decode(iter(partial(stream.read, BLOCK_BYTES), b""), "utf-8")[0]
    except OSError as error:
        name = source if isinstance(source, Path) else "the log"
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from error


def _plain(block: str) -> str:
    if "\r" in block:
        block = _LINE_END.sub("\n", block)
    if "\x1b" in block:
        block = ESCAPES.sub("", block)
    if not block.isascii():
        for fancy, plain in _PLAIN:
            block = block.replace(fancy, plain)
    return block


def without_prefixes(block: str) -> str:
    block = "\n" + block
    if _JOB_AND_STEP.match(block):
        block = _JOB_AND_STEP.sub("\n", block)
    return _PREFIX.sub("\n", block)[1:]
