"""Failed assertions, uncaught exceptions and deaths by signal."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.signals import SIGNALS
from labs.model.findings import Diagnostic

_SIGNALS = {words: signal.name for signal in SIGNALS for words in signal.descriptions}
_NAMES = "|".join(_SIGNALS)
_HEAP = (
    r"(?:free|malloc|realloc|munmap_chunk)\(\): |double free or |corrupted (?:size|double)|\*\*\* \w+ \w+ detected"
)

CUES = (
    r": Assertion ",
    r": (?:line \d+: +\d+ |\*\*\* \[)",
    rf"\n(?:{_NAMES}|F\d{{4}} |Assertion failed|terminate called|libc\+\+abi|{_HEAP})",
)

_GLIBC_ASSERT = re.compile(r"([^\s:]+):(\d{1,9}): (.*): (Assertion [`'].*' failed)")
_OTHER_ASSERT = re.compile(r"(Assertion failed: .*?),(?: function (\S+),)? file (.+), line (\d{1,9})")
_THROWN = re.compile(r"terminate called after throwing an instance of '(.+?)'(?:\s+what\(\): +(.*))?$")
_THROWN_LIBCXX = re.compile(r"libc\+\+abi\S*: terminating .*exception of type (.+)")
_GLOG_FATAL = re.compile(r"F\d{4} [\d:.]+ +\d+ (\S+):(\d{1,9})\] (.+)")
_HEAP_DAMAGE = re.compile(_HEAP)
_SIGNAL = re.compile(
    rf"(?:^|: line \d+: +\d+ |\*\*\* \[(?:.*: )?(.+)\] )({_NAMES})(?:: \d+)?"
    r"(?: *\(core dumped\))?(?:$|(?:  +|(?<=[)tn]) )(\S.*))"
)


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if "Assertion " in line:
        if found := _GLIBC_ASSERT.search(line):
            function = found[3].partition("(")[0].rpartition(" ")[2]
            message = found[4].replace("`", "'")
            return Diagnostic(message=message, file=found[1], line=int(found[2]), kind="crash", scope=function)
        if found := _OTHER_ASSERT.match(line):
            return Diagnostic(message=found[1], file=found[3], line=int(found[4]), kind="crash", scope=found[2])
    if found := _GLOG_FATAL.match(line):
        return Diagnostic(message=found[3], file=found[1], line=int(found[2]), kind="crash")
    if found := _THROWN.match(line):
        what = found[2] or at.next_line().partition("what():")[2].strip()
        return Diagnostic(message=f"uncaught {found[1]}: {what}".removesuffix(": "), kind="crash")
    if found := _THROWN_LIBCXX.match(line):
        return Diagnostic(message=f"uncaught {found[1]}", kind="crash")
    if _HEAP_DAMAGE.match(line) or line.startswith("terminate called"):
        return Diagnostic(message=line, kind="signal", code="SIGABRT")
    if found := _SIGNAL.search(line):
        command = found[1] or found[3]
        message = f"{found[2]}: {command}" if command else found[2]
        return Diagnostic(message=message, code=_SIGNALS[found[2]], kind="signal", scope=command)
    return None
