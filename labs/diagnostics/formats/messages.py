"""Lines of no known format that call themselves errors. They are shown when nothing better is found."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE
from labs.model.findings import Diagnostic

CUES = (
    ERROR_CUE,
    "FAIL",
    r"\n(?:\[?ERROR|\[?FATAL|[Ff]atal|E: |not ok )",
    r": (?:ERROR|FATAL|fatal|Check failed|No space left)\b",
)

_MESSAGE = re.compile(
    r"(?:\S+: ){0,2}(?:(?:[Ff]atal |CUDA )?[Ee]rror ?:|[Ff]atal:|E:|Check failed:|not ok"
    r"|\[?(?:FAIL(?:ED|URE)?|(?:FATAL )?ERROR|FATAL)[\]:!]?(?= |$)|\w+(?:Error|Exception):)(?! *0$)"
    r"|.*: No space left on device"
)


def parse(at: Cursor) -> Diagnostic | None:
    return Diagnostic(message=at.line, kind="message") if _MESSAGE.match(at.line) else None
