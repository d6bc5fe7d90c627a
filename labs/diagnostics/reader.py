"""Reads a log of any size into findings."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from labs.diagnostics.cursor import LONGEST_LINE, Cursor
from labs.diagnostics.formats import FORMATS
from labs.diagnostics.formats.common import EXCERPT
from labs.diagnostics.stream import clean_blocks
from labs.diagnostics.tally import Entry, Tally
from labs.diagnostics.text import printable
from labs.model.findings import Findings

TAIL_LINES = 40
_MARGIN = 1 << 16  # how far a parser can see beyond the block that its line is in
_REMEMBERED_LINES = 10_000
_MAYBE_JOINED = 100

# Where a line began before pasting turned its newline into a space.
_JOINT = re.compile(
    r" (?=(?<!#error )-- [A-Z]|CMake (?:Error|Warning|Deprecation)|Call Stack \(|\d+ \| |In file included from "
    r"|g?make(?:\[\d+\])?: |ninja: |collect2: |LINK : |nvcc fatal|FAILED: |compilation terminated\.|\[ *\d+%\] "
    r"|\d+ errors? generated|/\S*/ld: |[A-Z]:\\[^:]{1,260}\([\d,]+\) ?: |[^\s:]{1,260}: In [a-z]"
    r"|(?<=\S )[^\s:]{1,260}:\d+:\d+: (?:fatal error|error|warning|note|internal compiler error):)"
)


def _passes() -> list[re.Pattern[str]]:
    """The formats' cues, gathered into few patterns. Each match ends at the end of its line."""
    cues = dict.fromkeys(cue for module in FORMATS for cue in module.CUES)
    after_colon = "|".join(cue[1:] for cue in cues if cue.startswith(":"))
    at_start = "|".join(cue[2:] for cue in cues if cue.startswith(r"\n"))
    others = [cue for cue in cues if not cue.startswith((":", r"\n"))]
    patterns = (f":(?:{after_colon})", rf"\n[ \t]*(?![ \t])(?:{at_start})", *others)
    return [re.compile(f"{pattern}.*") for pattern in patterns]


_PASSES = _passes()
_PARSERS = tuple(module.parse for module in FORMATS)


def read_log(source: Path | BinaryIO) -> Findings:
    """The log's distinct root errors, first cause first, with its warnings, failed tests, hints and tail."""
    scanner = _Scanner()
    text = ""
    for text, start, stop in _windows(clean_blocks(source)):
        scanner.scan(text, start, stop)
    lines = (printable(line[:LONGEST_LINE]).rstrip() for line in text.rstrip().rsplit("\n", 200)[-200:])
    return scanner.tally.findings(tuple(line for line in lines if line)[-TAIL_LINES:])


def _windows(blocks: Iterable[str]) -> Iterator[tuple[str, int, int]]:
    """Yields text and the newlines in it between which lines are to be read. The rest is their context."""
    text, start = "\n", 0
    for block in blocks:
        text += block
        stop = text.rfind("\n", start, max(len(text) - _MARGIN, 0))
        if stop > start:
            yield text, start, stop
            keep = text.find("\n", max(stop - _MARGIN, 0))
            text, start = text[keep:], stop - keep
    yield text, start, len(text) - 1


class _Scanner:
    def __init__(self) -> None:
        self.tally = Tally()
        self._line_number = 0
        # Logs repeat themselves, so a line that was read without its neighbours is not parsed again.
        self._seen: dict[str, Entry | None] = {}

    def scan(self, text: str, start: int, stop: int, joined: bool = False) -> None:
        ends = {found.end() for pattern in _PASSES for found in pattern.finditer(text, start, stop)}
        seen = self._seen
        for end in sorted(ends):
            if not joined:
                self._line_number += text.count("\n", start, end)
            start = end
            begin = text.rfind("\n", 0, end) + 1
            line = text[begin:end]
            entry = seen[line] if line in seen else self._read(line, text, begin, joined)
            if entry is not None:
                entry.count += 1
                entry.last_line = self._line_number
        if not joined:
            self._line_number += text.count("\n", start, stop)

    def _read(self, line: str, text: str, begin: int, joined: bool) -> Entry | None:
        if EXCERPT.match(line):  # quoted source may contain anything
            return None
        end = begin + len(line)
        if not joined and len(line) > _MAYBE_JOINED and _JOINT.search(line, 8):
            parts = "\n" + line[:8] + _JOINT.sub("\n", line[8:])
            self.scan(parts + text[end : end + LONGEST_LINE], 0, len(parts), joined=True)
            return None
        at = Cursor(text, begin, end)
        entry = None
        for parse in _PARSERS:
            if found := parse(at):
                entry = self.tally.entry(found, self._line_number) if found.message else None
                break
        if not at.looked_around and len(line) <= LONGEST_LINE:
            if len(self._seen) >= _REMEMBERED_LINES:
                self._seen.clear()
            self._seen[line] = entry
        return entry
