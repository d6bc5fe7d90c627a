"""make, Ninja, Meson and Autotools: their own errors, as against their news that a command failed."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, FOLLOW_UP, unwrapped
from labs.diagnostics.formats.utilities import last_word
from labs.model.findings import Diagnostic

CUES = (ERROR_CUE, r": (?:\*\*\* |ERROR: |fatal: )", r"\nERROR: ")

_MAKE = re.compile(r"(?:\S*make(?:\.exe)?(?:\[\d+\])?|(\S+):(\d{1,9})) ?: \*\*\* (.*)")
_MAKE_FOLLOW_UPS = ("[", "Waiting for unfinished", "Deleting ")
_READ_ELSEWHERE = re.compile(
    r"(?i)error|warning|fail|fatal|not found|No such file|denied|can(?:not|'t) |\.(?:c|cc|cpp|h):|collect2|\bld\b"
    r"|being treated|: line \d+: +\d|Assertion| option|missing|Leaving|\bnote:"
)
_NINJA = re.compile(r"ninja: (?:error|fatal): (?:(\S+):(\d{1,9}): )?(.+)")
_MESON = re.compile(r"(\S*meson(?:\.build|\.options|_options\.txt)):(\d{1,9}):\d+: ERROR: (.+)")
_AUTOTOOLS = re.compile(r"(?:configure|config\.status|aclocal|automake|autoconf|libtool(?:ize)?): +error: *(.*)")
_FOLLOW_UP = re.compile(
    r"FAILED: (?:\[code=\d+\] )?\S*[./]\S*( \S*[./]\S*)*$|ninja: error: rebuilding "
    r"|autoreconf: error: .* failed with"
    r"|configure: error: (?:in [`']|\S+ failed for )|\d+ (?:warnings? and \d+ )?errors? generated|\d+ Error\(s\)"
    r"|Build FAILED|Done [Bb]uilding [Pp]roject"
    r"|(?:Error: )?Process completed with exit code|ERROR: Job failed"
    r"|\S+: (?:all|some) warnings being treated|error: (?:command .* failed with exit|subprocess-exited-with)"
)


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if _FOLLOW_UP.match(line):
        return FOLLOW_UP
    if (found := _MAKE.match(line)) and (found[3].startswith(_MAKE_FOLLOW_UPS) or found[3].endswith(("...", "…"))):
        return last_word(at, _READ_ELSEWHERE) if found[3][0] == "[" else FOLLOW_UP
    if found := found or _NINJA.match(line) or _MESON.match(line):
        message = re.sub(r"\.? +Stop\.$|[.。] +\w+[.。]$", "", unwrapped(found[3], at))
        return Diagnostic(message=message, file=found[1], line=int(found[2]) if found[2] else None, kind="script")
    if found := _AUTOTOOLS.match(line):
        message = found[1] or next((later.strip() for later in at.following(3) if later.strip()), line)
        if message.endswith("were not met:"):
            message += " " + next((later.strip() for later in at.following(3) if later.strip()), "")
        return Diagnostic(message=message, kind="script")
    return None
