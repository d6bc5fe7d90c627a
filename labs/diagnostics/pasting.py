"""Undoes what pasting does to a log: lines wrapped by a terminal or a mail client, and lines run together."""

from __future__ import annotations

import re
from collections import Counter

from labs.diagnostics.formats.common import CARET, NEW_RECORD

# Where a line began before its newline was turned into a space.
_JOINT = re.compile(
    r" (?=[-CI\dgmncLF\[/])(?=(?<!#error )-- [A-Z]|CMake (?:Error|Warning|Deprecation)|Call Stack \(|\d+ \| "
    r"|In file included from |g?make(?:\[\d+\])?: |ninja: |collect2: |LINK : |nvcc fatal|FAILED: "
    r"|compilation terminated\.|\[ *\d+%\] |\d+ errors? generated|/\S{0,260}/ld: )"
)
_HEADING = re.compile(r":(?<=[\d)]:) (?:fatal error|error|warning|note|internal compiler error)\b|: In [a-z]")
_DRIVE = re.compile(r"[A-Za-z]:\\[^:]*$")
_COMPILER_SAID = re.compile(r": (?:fatal |internal compiler )?(?:error|warning)[ :]")
_CERTAIN_START = re.compile(
    r"\s*(?!\s)(?:$|\d* *\||\[ *\d+[%/]|-- |(?:\S*make\S*|cc1\w*|lto1|collect2): "
    r"|In file|\S+:\d+:\d+: |[A-Za-z]:\\)"
)
_CERTAIN_END = re.compile(r" \[-[Wf][^\] ]*\]$")
_NUMBERED_EXCERPT = re.compile(r"\s*\d+ \| ")
_CONSOLE_WIDTHS = (79, 80, 99, 100, 119, 120, 132)


def unjoined(line: str) -> str:
    """`line` with newlines back where other lines seem to have been run into it."""
    if _JOINT.search(line, 8):
        line = line[:8] + _JOINT.sub("\n", line[8:])
    if line.count(": ") < 3:
        return line
    pieces, start, last = [], 0, None
    for heading in _HEADING.finditer(line):
        if last is not None:
            reach = max(last, heading.start() - 300)
            drive = _DRIVE.search(line, reach, heading.start())
            cut = drive.start() - 1 if drive else line.rfind(" ", reach, heading.start())
            if cut > start and line[cut] == " " and "\n" not in line[cut : heading.start()]:
                pieces.append(line[start:cut])
                start = cut + 1
        last = heading.end()
    return "\n".join([*pieces, line[start:]])


def rewrapped(lines: list[str]) -> list[tuple[int, str]]:
    """The lines with each wrapped compiler message in one piece, and the number that each had."""
    width = _console_width(lines)
    result = []
    index = 0
    while index < len(lines):
        count, joint = _cut_by_console(lines, index, width), ""
        if count == 1:
            count, joint = _wrapped_at_spaces(lines, index), " "
        pieces = lines[index : index + count]
        result.append((index + 1, joint.join(map(str.strip, pieces) if joint and count > 1 else pieces)))
        index += count
    return result


def _console_width(lines: list[str]) -> int | None:
    """A length that many lines have and few come close to or pass, as when a console cut them."""
    lengths = Counter(len(line) for line in set(lines) if len(line) >= 60)
    for width, count in lengths.most_common(1):
        rivals = sum(times for length, times in lengths.items() if length >= width - 5) - count
        if count > rivals and (count >= 4 or width in _CONSOLE_WIDTHS):
            return width
    return None


def _cut_by_console(lines: list[str], index: int, width: int | None) -> int:
    last = index
    while len(lines[last]) == width and last + 1 < len(lines) and last - index < 20:
        quoted_source = last + 2 < len(lines) and CARET.match(lines[last + 2])
        if quoted_source or _CERTAIN_END.search(lines[last]) or _CERTAIN_START.match(lines[last + 1]):
            break
        last += 1
    return last - index + 1 if last > index and _COMPILER_SAID.search("".join(lines[index : last + 1])) else 1


def _wrapped_at_spaces(lines: list[str], index: int) -> int:
    """A message runs up to the source line under it or, from MSBuild, up to its project's name."""
    if not _COMPILER_SAID.search(lines[index]) or lines[index].endswith("proj]"):
        return 1
    for count, line in enumerate(lines[index + 1 : index + 7], 1):
        if _NUMBERED_EXCERPT.match(line):
            return count
        if line.endswith("proj]") and not _COMPILER_SAID.search(line) and not line.startswith("   "):
            return count + 1
        if NEW_RECORD.match(line) and not line.lstrip().startswith(("[-W", "[-f")):
            break
    return 1
