"""CMake's errors and warnings, whose text is an indented block under a heading."""

from __future__ import annotations

import re

from msgspec.structs import replace

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, FOLLOW_UP
from labs.model.findings import Diagnostic, Kind

CUES = (ERROR_CUE, r"\nCMake (?:Deprecation )?Warning")

_HEADING = re.compile(
    r"CMake (?:Deprecation |Internal )?(Error|Warning)(?: \(\w+\))?"
    r"(?: (?:at|in) (.+?)(?::(\d{1,9}))?(?: \((\w+)\))?)?:(?: +|$)"
)
_END = re.compile(
    r"-- |Call Stack|CMake (?:Error|Warning|Deprecation)|This (?:warning|error) is for|g?make|ninja:"
)
# These quote the output of a failed trial build, and the cause is in that output.
_WRAPPER = re.compile(
    r"is not able to compile a simple test|compiler identification source file|step for \S+ failed"
)
_NO_PACKAGE = re.compile(r"No package '.+' found|Package '.+ not found|Requested '.+' but version")
_POWERSHELL = re.compile(r"At .+:\d+ char:\d+$")
_FOLLOW_UP = re.compile(r"CMAKE_\w+_COMPILER not set, after EnableLanguage|No SOURCES given to target")


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if "CMake " not in line or line.startswith("+ "):
        return FOLLOW_UP if line.startswith(("-- ", "+ ")) else None
    heading = _HEADING.search(line)
    if heading is None:
        return _wrapped_heading(at) if line.startswith("CMake Error at") else None
    found = _diagnostic(heading, line[heading.end() :], _following(at))
    if "vcpkg_" in (found.file or "") and found.message.startswith("Command failed"):  # its log has the cause
        return FOLLOW_UP
    if found.message == "A required package was not found":  # pkg-config has just said which
        said = (earlier.removeprefix("--").strip() for earlier in at.preceding(8))
        return replace(found, message=next(filter(_NO_PACKAGE.match, said), found.message))
    return found


def _following(at: Cursor) -> list[str]:
    """The next lines, without the record that PowerShell adds after a first line on standard error."""
    lines = list(at.following(30))
    if lines and _POWERSHELL.match(lines[0]):
        return lines[next((n for n, line in enumerate(lines, 1) if "+ FullyQualifiedErrorId" in line), 0) :]
    return lines


def _wrapped_heading(at: Cursor) -> Diagnostic | None:
    lines = _following(at)
    for count in (1, 2):
        joined = " ".join([at.line, *lines[:count]])
        if heading := _HEADING.match(joined):
            return _diagnostic(heading, joined[heading.end() :], lines[count:])
    return None


def _diagnostic(heading: re.Match[str], start: str, lines: list[str]) -> Diagnostic:
    message = _body(start, lines)
    kind: Kind = "warning" if heading[1] == "Warning" else "script"
    if kind == "script" and (_WRAPPER.search(message) or _FOLLOW_UP.match(message)):
        kind = "message"
    number = int(heading[3]) if heading[3] else None
    return Diagnostic(message=message or heading[0], file=heading[2], line=number, kind=kind)


def _body(start: str, lines: list[str]) -> str:
    """The first paragraph, and further ones while the sentence goes on."""
    text = start.partition(" Call Stack (")[0]
    if text and not text.endswith(":") and "are set to NOTFOUND" not in text:
        return " ".join(text.split())
    indented = not start and next(filter(None, lines), "").startswith(" ")
    after_gap = False
    for line in lines:
        words = line.strip()
        if _END.match(words) or (indented and words and not line[0].isspace()):
            break
        if after_gap and words and not _goes_on(text, line):
            break
        after_gap = not words
        text = f"{text} {words}".strip()
    return " ".join(text.split()).partition(" Possible reasons include:")[0]


def _goes_on(text: str, paragraph: str) -> bool:
    """CMake sets a name off as a paragraph of its own, even in the middle of a sentence."""
    if not text or text.endswith(":"):
        return True
    return not text.endswith((".", "!")) and (paragraph.startswith("    ") or paragraph.lstrip()[0].islower())
