"""Reports of the address, leak, thread, memory and undefined-behaviour sanitizers."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, FOLLOW_UP
from labs.model.findings import Diagnostic

CUES = (ERROR_CUE, r":(?<=Sanitizer:)")

_REPORT = re.compile(r"(?:ERROR|WARNING|FATAL): (\w+Sanitizer): (.+)")
_DETAIL = re.compile(r" (?:on (?:unknown |address|0x)|\(pid=|\(0x|0x|\(pc ).*|: .*")
_UNDEFINED = re.compile(r"(\S+?):(\d{1,9})(?::\d+)?: runtime error: (.+)")
_FRAME = re.compile(r"\s*#\d+ (?:0x[0-9a-f]+ +)?(?:in )?(.*)")
_PLACE = re.compile(r" (\S+?):(\d{1,9})(?::\d+)?(?: \(.*)?$")
_RUN_TIME = re.compile(
    r"^(?:__interceptor|__[almt]san|__sanitizer|operator (?:new|delete)|std::|__gnu_cxx::)"
    r"|libsanitizer|compiler-rt|lib[almt]san|/libc\.so|sysdeps/|^(?:[mc]alloc|realloc|free|strdup|mem[a-z]+) "
)


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if ": runtime error: " in line and (found := _UNDEFINED.match(line)):
        return Diagnostic(
            message=found[3], file=found[1], line=int(found[2]), code="UndefinedBehaviorSanitizer", kind="crash"
        )
    if "Sanitizer:" not in line:
        return None
    report = _REPORT.search(line)
    if report is None:
        return FOLLOW_UP
    function, file, number = _first_own_frame(at)
    problem = _DETAIL.sub("", report[2])
    return Diagnostic(
        message=f"{problem} in {function}" if function else problem,
        file=file,
        line=number,
        code=report[1],
        kind="crash",
        scope=function,
    )


def _first_own_frame(at: Cursor) -> tuple[str | None, str | None, int | None]:
    for line in at.following(40):
        frame = _FRAME.match(line)
        if frame is None or _RUN_TIME.search(frame[1]):
            continue
        place = _PLACE.search(frame[1])
        function = re.split(r"(?<!operator)\(", frame[1][: place.start() if place else None])[0].strip() or None
        return (function, place[1], int(place[2])) if place else (function, None, None)
    return None, None, None
