"""rustc's errors, cargo's summaries and panics."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, EXCERPT, FOLLOW_UP
from labs.model.findings import Diagnostic

CUES = (ERROR_CUE, r"\nwarning: ", r"\nthread '")

_HEADING = re.compile(r"(error|warning)(?:\[(E\d+)\])?: (.+)")
_PLACE = re.compile(r"\s*--> (.+?):(\d{1,9}):\d+")
_PANIC = re.compile(r"thread '(.*?)'(?: \(\d+\))? panicked at (?:'(.*)', )?(\S+?):(\d{1,9}):\d+")
_FOLLOW_UPS = ("could not compile", "aborting due to", "test failed, to rerun", "linking with `")


def parse(at: Cursor) -> Diagnostic | None:
    if found := _PANIC.match(at.line):
        message = f"panicked: {found[2] or at.next_line().strip()}"
        return Diagnostic(message=message, file=found[3], line=int(found[4]), kind="crash", scope=found[1])
    heading = _HEADING.match(at.line)
    if heading is None:
        return None
    if heading[3].startswith(_FOLLOW_UPS):
        return FOLLOW_UP
    place = _PLACE.match(at.next_line())
    if place is None and heading[2] is None:
        return None
    quoted = (line.partition("|")[2].strip() for line in at.following(3) if EXCERPT.match(f" {line}"))
    return Diagnostic(
        message=heading[3],
        file=place[1] if place else None,
        line=int(place[2]) if place else None,
        code=heading[2],
        kind="build" if heading[1] == "error" else "warning",
        excerpt=next(filter(None, quoted), None),
    )
