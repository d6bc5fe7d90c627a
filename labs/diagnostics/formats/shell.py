"""Commands that a shell could not run."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, stops_here
from labs.model.findings import Diagnostic

CUES = (
    r": (?:[Cc]ommand not found|not found|No such file or dir|Permission denied)",
    r": (?:The term '|cannot execute|bad interpreter)",
    r"\n'[^\n']{1,200}' is not recognized as",
    r"\nprocess_begin: ",
    ERROR_CUE,
)

_SHELL = r"(?:\S*sh|\S*make(?:\[\d+\])?|\S*env|\S+:\d+|\S+(?=: (?:line )?\d))(?:: (?:line )?\d+)?: "
_COULD_NOT_RUN = (
    re.compile(_SHELL + r"([^\s:]+: (?:[Cc]ommand not found|not found|No such file or directory))$"),
    re.compile(_SHELL + r"(.*(?:Permission denied|cannot execute|bad interpreter|[Ss]yntax error).*)"),
    re.compile(r"('.+?' is not recognized as an internal or external command)"),
    re.compile(r"\S+ ?: (The term '.+?' is not recognized)"),
)
_QUOTED_LINE = re.compile(r"\S+: (?:\S+: )?line \d+: `\s*(.*)'$")
_MINGW = re.compile(r'process_begin: CreateProcess\(.*?, (?:"([^"]+)"|([^\s,]+))')


def parse(at: Cursor) -> Diagnostic | None:
    if found := _MINGW.match(at.line):
        is_fatal = "make (e=" in at.next_line()
        return Diagnostic(message=f"{found[1] or found[2]}: not found", kind="script" if is_fatal else "message")
    found = next(filter(None, (pattern.match(at.line) for pattern in _COULD_NOT_RUN)), None)
    if found is None:
        return None
    # bash quotes the line that it could not parse, and that names the cause.
    quoted = _QUOTED_LINE.match(at.next_line()) if "yntax error" in found[1] else None
    if quoted:
        return Diagnostic(message=f"{found[1]} in {quoted[1]}", kind="script")
    return Diagnostic(message=found[1], kind="script" if stops_here(at) else "message")
