"""nvcc and the programs it drives. Its front end's plain errors have MSVC's form, and are read there."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, FOLLOW_UP, unwrapped
from labs.model.findings import Diagnostic

CUES = (ERROR_CUE, r":(?<= :)(?:(?<=fatal :)|(?<=fatal   :)|(?<=warning :))", r": warning #")

_TOOL = re.compile(
    r"\b(?:nvcc|ptxas|nvlink|fatbinary|cicc)(?:\.exe)?(?: (\S+), line (\d{1,9});)? (fatal|error|warning) *: *"
)
_FRONT_END = re.compile(
    r"\((\d{1,9})\): (?:(catastrophic error|internal error|Error|Internal Compiler Error[^:]*)"
    r"|(error|warning) (#\d+)(?:-D)?) ?: *"
)
_SUMMARY = re.compile(r"\d+ (?:catastrophic )?errors? detected in the compilation|Error limit reached")


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if found := _TOOL.search(line):
        message = re.sub(r" \[[^\[\]]*proj\]$", "", unwrapped(line[found.end() :], at))
        if message.startswith("Ptx assembly aborted"):
            return FOLLOW_UP
        return Diagnostic(
            message=message,
            file=found[1],
            line=int(found[2]) if found[2] else None,
            kind="warning" if found[3] == "warning" else "build",
        )
    if found := _FRONT_END.search(line):
        return Diagnostic(
            message=unwrapped(line[found.end() :], at),
            file=line[: found.start()],
            line=int(found[1]),
            code=found[4],
            kind="warning" if found[3] == "warning" else "build",
        )
    return FOLLOW_UP if _SUMMARY.match(line) else None
