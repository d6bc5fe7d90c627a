"""GNU ld, gold, lld, mold, Apple's ld and the dynamic loader."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, FOLLOW_UP, unwrapped
from labs.model.findings import Diagnostic

CUES = (
    ERROR_CUE,
    r": (?:undefined |multiple def|relocation |version [`']|file not recog|could not read symbols)",
    r"\ncollect2",
    r":(?<=ld :)",  # French puts a space before a colon
    r":(?<=[de]:)(?:(?<=ld:)|(?<=ld\.exe:)|(?<=ld\.bfd:))",
    r'\n"[^\n]{1,1000}", referenced from:',
    r"\nduplicate symbol ",
)

_SYMBOL = re.compile(r": (?:error: )?((?:undefined reference to|multiple definition of|relocation truncated).*)")
_LINKER = re.compile(
    r"(?:^|[-/\\ ])(?:ld(?:64)?(?:\.(?:bfd|gold|lld|mold))?|lld(?:-link)?|mold|collect2|lto-wrapper)"
    r"(?:-\d+)?(?:\.exe)? ?: +"
)
_GAVE_UP = re.compile(r"collect2(?:\.exe)? ?: (?:[^:]+: )?[^:]*\bld\b.*\d")
# Older linkers leave their own name out.
_BARE = re.compile(r"\S+ ?: (?:file not recognized|error adding symbols|could not read symbols|relocation R_)")
_IN_OBJECT = re.compile(r"(?:\S*:\(\.\S+\)|\S+\.\w+:\d+|\S+\.(?:o|a|so[.\d]*)) ?: (.+)")
_SEVERITY = re.compile(r"(?:fatal )?(error|warning|fatal) ?: *")
_FOLLOW_UP = re.compile(
    r"(?:in|In) function|returned \d+ exit status|more undefined references|final link failed: (?:bad|[Nn]onrep)"
    r"|symbol\(s\) not found|first defined here|too many errors|DWARF error|lto-wrapper failed|^note: "
    r"|failed to set dynamic section|DSO missing from command line|^\d+ duplicate symbol|^Undefined symbols"
    r"|previous definition here|^link errors found|^the vtable symbol may be"
)
_HARMLESS = re.compile(r"warning: |^skipping incompatible|^NOTE: |^missing --end-group")
_SOURCE = re.compile(r"([^\s:()]+\.\w+):(\d{1,9})\b")
_OBJECT = re.compile(r"([^\s:]+):(?:\(|function )")
_APPLE = re.compile(r'"(.+)", referenced from:|duplicate symbol \'?(\S+?)\'? in:')
_LOADER = re.compile(
    r": (error while loading shared libraries: .*|symbol lookup error: .*|version [`']\S+' not found)"
)


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if found := _SYMBOL.search(line):
        message = unwrapped(found[1], at).partition("; ")[0].replace("`", "'")
        if line.endswith("warning", 0, found.start()):  # as under --warn-unresolved-symbols
            return Diagnostic(message=message, kind="warning")
        return _placed(message, line[: found.start()])
    if found := _LOADER.search(line):
        return Diagnostic(message=found[1].replace("`", "'"))
    if found := _APPLE.match(line):
        return Diagnostic(message=f"undefined symbol: {found[1]}" if found[1] else f"duplicate symbol: {found[2]}")
    if _GAVE_UP.match(line) and "signal" not in line.lower():
        return _translated(next(at.preceding(1), ""))
    if found := _LINKER.search(line):
        return _from_linker(line[found.end() :], at)
    return _from_linker(line, at) if _BARE.match(line) else None


def _translated(line: str) -> Diagnostic:
    """The linker's last message, where it is in another language and does not bear the linker's name."""
    found = _IN_OBJECT.match(line)
    if found is None or any(known.search(line) for known in (_SYMBOL, _LINKER, _BARE, _FOLLOW_UP, _HARMLESS)):
        return FOLLOW_UP
    return _placed(found[1].replace("`", "'"), line[: found.start(1)]) if found[1][-1] != ":" else FOLLOW_UP


def _from_linker(text: str, at: Cursor) -> Diagnostic:
    if (
        not text or _FOLLOW_UP.search(text) or re.search(r"' ?\w{0,2} ?: ?$", text)
    ):  # "in function" in any language
        return FOLLOW_UP
    severity = _SEVERITY.match(text)
    message = unwrapped(text[severity.end() :] if severity else text, at).replace("`", "'")
    if _HARMLESS.search(text):
        return Diagnostic(message=message, kind="warning")
    if message.startswith(("undefined symbol", "duplicate symbol")):
        return _placed(message, at.next_line() if at.next_line().startswith(">>>") else "")
    if " " not in message:  # an object's name, with the rest wrapped to a line that is read by itself
        return FOLLOW_UP
    return Diagnostic(message=message)


def _placed(message: str, where: str) -> Diagnostic:
    where = where[-300:]
    if source := _SOURCE.search(where):
        return Diagnostic(message=message, file=source[1], line=int(source[2]))
    found = _OBJECT.search(where)
    return Diagnostic(message=message, file=found[1] if found else None)
