"""cl, clang-cl, link.exe and MSBuild."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, FOLLOW_UP, source_excerpt, unwrapped
from labs.diagnostics.identity import names_something
from labs.model.findings import Diagnostic

CUES = (ERROR_CUE, r": (?:Command line )?warning [A-Z]", r": message ?:")

_CODED = re.compile(r"(?:^|: )(?:fatal |Command line )?(error|warning) ([A-Z]{1,5}\d{3,5}) ?:(?: +|$)")
_UNCODED = re.compile(r"(?<=\d\)) ?: (?:fatal )?(error|warning|message|note) ?:(?: +|$)()")
_FAILED_CHECK = ("Expected", "Value of:", 'in "')  # test frameworks borrow the compiler's form
# A row copied from Visual Studio's Error List: severity, code, description, project, file, line.
_ERROR_LIST = re.compile(r"Error(?: \(active\))?\t([A-Z]+\d+|)\t([^\t]+)(?:\t[^\t]*\t([^\t]+)\t(\d{1,9})?)?")
_PLACE = re.compile(r"\((\d{1,9})(?:,\d+){0,3}\)$")
_PROJECT = re.compile(r" ?\[[^\[\]]*\.\w*proj\]$")
_SOURCE_NOTE = re.compile(r" \(compiling source file .*\)$")
_OPTION = re.compile(r" \[(?:-Werror,)?(-W[\w+#-]+)\]$")
# A command "exited with code N", or a count of the errors above.
_FOLLOW_UPS = {"MSB3073", "MSB3721", "MSB6006", "MSB8066", "LNK1120", "LNK1169", "C1003", "U1077"}


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    found = _CODED.search(line) or _UNCODED.search(line)
    if found is None:
        return _from_error_list(line) if "\t" in line else None
    severity, code = found[1], found[2] or None
    if code is None and line.startswith(_FAILED_CHECK, found.end()):
        return None
    if severity in ("message", "note") or code in _FOLLOW_UPS:
        return FOLLOW_UP
    message = _message(line[found.end() :], at)
    file, number = _place(line[: found.start()].rstrip())
    if code is None and (option := _OPTION.search(message)):
        message, code = message[: option.start()], option[1]
    if code == "C2220":
        return _warning_as_error(at, file, number)
    if severity == "warning":
        return Diagnostic(message=message, file=file, line=number, code=code, kind="warning")
    excerpt = None if names_something(message) else source_excerpt(at)
    return Diagnostic(message=message, file=file, line=number, code=code, excerpt=excerpt)


def _from_error_list(line: str) -> Diagnostic | None:
    row = _ERROR_LIST.match(line)
    if row is None:
        return None
    if row[1] in _FOLLOW_UPS:
        return FOLLOW_UP
    return Diagnostic(message=row[2], code=row[1] or None, file=row[3], line=int(row[4]) if row[4] else None)


def _message(text: str, at: Cursor) -> str:
    text = unwrapped(text, at)
    if text[-1:] == "]":
        text = _PROJECT.sub("", text)
    elif (start := text.rfind(" [")) > 0 and text[start + 3 : start + 4] == ":":
        text = text[:start]  # a project's path, wrapped part way
    return _SOURCE_NOTE.sub("", text) if text[-1:] == ")" else text


def _place(text: str) -> tuple[str | None, int | None]:
    if found := _PLACE.search(text):
        return text[: found.start()], int(found[1])
    return (text if "." in text else None), None  # otherwise a tool's name, such as LINK


def _warning_as_error(at: Cursor, file: str | None, number: int | None) -> Diagnostic:
    """C2220 says only that the next warning is fatal, so that warning is the error."""
    for line in at.following(4):
        if (found := _CODED.search(line)) and found[1] == "warning":
            file, number = _place(line[: found.start()].strip())
            message = _PROJECT.sub("", line[found.end() :])
            return Diagnostic(message=message, file=file, line=number, code=found[2])
    return Diagnostic(message="warning treated as error", file=file, line=number, code="C2220")
