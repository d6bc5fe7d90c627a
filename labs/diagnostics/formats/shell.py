"""Commands that a shell could not run."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE
from labs.model.findings import Diagnostic

CUES = (
    r": (?:[Cc]ommand not found|not found|No such file or dir|Permission denied)",
    r": (?:The term '|cannot execute|bad interpreter)",
    r"\n'[^\n']{1,200}' is not recognized as",
    ERROR_CUE,
)

_SHELL = r"(?:\S*sh|\S*make(?:\[\d+\])?|\S*env|\S+(?=: (?:line )?\d))(?:: (?:line )?\d+)?: "
_COULD_NOT_RUN = (
    re.compile(_SHELL + r"([^\s:]+: (?:[Cc]ommand not found|not found|No such file or directory))$"),
    re.compile(_SHELL + r"(.*(?:Permission denied|cannot execute|bad interpreter|[Ss]yntax error).*)"),
    re.compile(r"('.+?' is not recognized as an internal or external command)"),
    re.compile(r"\S+ ?: (The term '.+?' is not recognized)"),
)
_GAVE_UP = re.compile(r"Error 12[67]$|exit code 12[67]|with code 9009|No rule to make target|ninja: build stopped")


def parse(at: Cursor) -> Diagnostic | None:
    found = next(filter(None, (pattern.match(at.line) for pattern in _COULD_NOT_RUN)), None)
    if found is None:
        return None
    # Scripts probe for optional commands and go on, so it is a cause only where things stop.
    later = [line for line in at.following(4) if line and not line.startswith("operable program")]
    fatal = not later or any(_GAVE_UP.search(line) for line in later)
    return Diagnostic(message=found[1], kind="script" if fatal else "message")
