"""What git says of submodules that are not at their recorded commits."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import FOLLOW_UP
from labs.model.findings import Diagnostic

CUES = (r"\n[-+][0-9a-f]{40} ", r"\nmodified: ")

_STATUS = re.compile(r"([-+])[0-9a-f]{40} (\S+)(?: \(.*\))?$|(modified): +(\S+) \(new commits")
# Builds ask git for a version string, and do without one.
_HARMLESS = ("fatal: not a git repository", "fatal: no names found", "fatal: no tag")


def parse(at: Cursor) -> Diagnostic | None:
    if found := _STATUS.match(at.line):
        state = "is not checked out" if found[1] == "-" else "is not at its recorded commit"
        return Diagnostic(message=f"submodule {found[2] or found[4]} {state}", kind="warning")
    return FOLLOW_UP if at.line.lower().startswith(_HARMLESS) else None
