"""pkg-config, coreutils and the other small programs that a build runs."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import FOLLOW_UP, stops_here
from labs.model.findings import Diagnostic

_NAMES = (
    "cp|mv|rm|rmdir|ln|ls|cat|mkdir|install|touch|chmod|chown|sed|g?awk|e?grep|find|xargs|tar|gzip|xz|unzip|cd|sort"
    "|head|tail|cut|tr|dd|stat|readlink|realpath|mktemp|patch|ar|ranlib|strip|objcopy|m4|bison|flex|msgfmt"
)
CUES = (
    r": (?:[Cc]an(?:not|'t) |failed to |(?:invalid|unrecognized|illegal) option|missing (?:\w+ ){0,2}operand)",
    r"\n(?:Package |No package '|Requested ')",
    r"\nCan't locate ",
    r" FAILED -- saving rejects",
)

_UTILITY = re.compile(
    rf"(?:\S+: (?:line )?\d+: )?(?:\S*[/-])?(?:{_NAMES})(?:\.exe)? ?: \S|Can't locate \S+ in @INC"
    r"|\d+ out of \d+ hunks? FAILED"
)
_AFTERWORD = re.compile(r"\S+: (?:Error is not recoverable|Exiting with failure|Child returned|warning)")
_PKG_CONFIG = re.compile(
    r"No package '.+' found|Requested '.+' but version |Package (?:'.+' (?:not found|requires|has version)"
    r"|'.+', required by '.+', not found|\S+ was not found in the pkg-config)"
)
_FIRST_OF_TWO = re.compile(r"Package \S+ was not found in|Package dependency requirement")
_FOR_WANT_OF_IT = re.compile(r"error: .*(?:No such file|file not found)|undefined reference|cannot find -l")
_PROGRAM_SAYS = re.compile(r"(?!\S*make\S*: (?:\*\*\*|\S+ directory))(?:\S*make\S*: )?[\w./+-]+ ?: \S")


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if _PKG_CONFIG.match(line):
        return _from_pkg_config(at)
    if _UTILITY.match(line):
        return FOLLOW_UP if _AFTERWORD.match(line) else _said(line, stops_here(at))
    return None


def last_word(at: Cursor, is_recognised: re.Pattern[str]) -> Diagnostic:
    """What a program said just before make gave up on it, in any language, if no other format reads it."""
    line = next(at.preceding(1), "").strip()
    if not _PROGRAM_SAYS.match(line) or is_recognised.search(f"\n{line}"):
        return FOLLOW_UP
    could_not_start = re.search(r" 12[67]$", at.line) is not None
    return _said(re.sub(r"^\S*make\S*: ", "", line), could_not_start or bool(_UTILITY.match(line)))


def _said(line: str, is_fatal: bool) -> Diagnostic:
    return Diagnostic(message=line.partition(" (@INC ")[0], kind="script" if is_fatal else "message")


def _from_pkg_config(at: Cursor) -> Diagnostic:
    later = list(at.following(15))
    if _FIRST_OF_TWO.match(at.line) and any(_PKG_CONFIG.match(line.strip()) for line in later[:3]):
        return FOLLOW_UP
    if any(line.endswith("were not met:") for line in at.preceding(2)):  # configure's message has it
        return FOLLOW_UP
    # A makefile goes on with empty flags, and fails later for want of them.
    is_fatal = stops_here(at) or any(_FOR_WANT_OF_IT.search(line) for line in later)
    return Diagnostic(message=at.line, code="pkg-config", kind="script" if is_fatal else "message")
