"""Unity, the test framework for C."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import FOLLOW_UP
from labs.model.findings import Diagnostic

CUES = ("FAIL",)

_FAILED = re.compile(r"(\S+):(\d{1,9}):([\w(), ]+):FAIL(?::(.*))?$")
_TOTALS = re.compile(r"\d+ Tests \d+ Failures")


def parse(at: Cursor) -> Diagnostic | None:
    if found := _FAILED.match(at.line):
        message = f"{found[3]}: {(found[4] or 'failed').strip()}"
        return Diagnostic(message=message, file=found[1], line=int(found[2]), kind="test", scope=found[3])
    return FOLLOW_UP if at.line == "FAIL" and _TOTALS.match(next(at.preceding(1), "")) else None
