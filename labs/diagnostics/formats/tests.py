"""Failed tests: CTest, GoogleTest, Catch2, doctest, Boost.Test, Automake, Meson, pytest, unittest and cargo."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats.common import ERROR_CUE, FOLLOW_UP
from labs.model.findings import Diagnostic

CUES = (
    "FAIL",
    ERROR_CUE,
    r": Failure\b",
    r"\n\d+ - \S",
    r"\n\d+/\d+ [^\n]{1,300}(?:\*\*\*|Subprocess|TIMEOUT|ERROR)",
    r"\nNo tests were found",
    r"\nTest not available without conf",
    r": ERROR: ",
    r"\nERROR[: ]",
)

_CTEST_LINE = re.compile(r"\d+/\d+ Test +#\d+: (.+?) \.*(?:\*\*\*|(?=Subprocess))(?!Skipped)(\D+?) *[\d.]+ sec")
_CTEST_SUMMARY = re.compile(
    r"\d+ - (.+?) \((Failed|Timeout|Not Run|SEGFAULT|ILLEGAL|NUMERICAL|INTERRUPT|OTHER_FAULT|BAD_COMMAND"
    r"|SIG\w+|(?:Subprocess|Child) \w+|Bus error|Exit code \w+)(?:\)|$)"
)
_RESULTS = (
    re.compile(r"\[  FAILED  \] ([\w/]+\.[\w/]+)"),  # GoogleTest
    re.compile(r"\d+/\d+ (\S.*?) +(?:FAIL|TIMEOUT|ERROR) +[\d.]+s"),  # Meson
    re.compile(r"(?:FAILED|ERROR) (\S+\.py::\S+)"),  # pytest
    re.compile(r"(?:FAIL|ERROR): (\w+) \([\w.]+\)$"),  # unittest
    re.compile(r"test (\S+) \.\.\. FAILED"),  # cargo
)
_MESON_ENDING = re.compile(r"\bTIMEOUT(?= +\d)|(?<=\d )SIG[A-Z]+")
_AUTOMAKE = re.compile(r"(?:FAIL|ERROR): ([\w./+-]+)(?: \d+ - .*| - .*)?$")
_CHECK = re.compile(
    r"(?:(\S+?)[:(](\d{1,9})\)?|unknown file): (Failure|FAILED:|(?:FATAL )?ERROR: (?=CHECK|REQUIRE)"
    r'|error: (?=Expected|Value of:)|error: in "([^"]+)": )'
)
_GTEST_RUN = re.compile(r"\[ RUN +\] (\S+)")
_NOTHING_RAN = ("No tests were found", "Test not available without configuration")
_FOLLOW_UP = re.compile(
    r"\[  FAILED  \] \d|\d+ FAILED TESTS?|The following tests FAILED|Errors while running CTest"
    r"|(?:FAIL|ERROR) \S+ \(exit status: \d+\)$"
)


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    if line.startswith(_NOTHING_RAN):
        return Diagnostic(message=line, kind="warning")
    if found := _CTEST_SUMMARY.match(line) or _CTEST_LINE.match(line):
        return FOLLOW_UP if "Disabled" in found[2] else _failed(found[1], found[2].partition("***")[0])
    if found := _CHECK.match(line):
        return _check(found, at)
    for pattern in _RESULTS:
        if found := pattern.match(line):
            how = _MESON_ENDING.search(line)
            return _failed(found[1], line.partition(" - ")[2] if ".py::" in line else how[0] if how else "")
    if (found := _AUTOMAKE.match(line)) and (
        at.next_line() == "=" * len(line) or any(later.startswith("# FAIL:") for later in at.following(500))
    ):
        return _failed(found[1], "")
    return FOLLOW_UP if _FOLLOW_UP.match(line) else None


def _failed(name: str, how: str) -> Diagnostic:
    detail = f" ({how})" if how and how != "Failed" else ""
    return Diagnostic(message=f"test {name} failed{detail}", kind="test", scope=name)


def _check(found: re.Match[str], at: Cursor) -> Diagnostic:
    """A failed check, with what it printed."""
    detail = [at.line[found.end() :]]
    for line in at.following(0 if found[4] else 6):
        if not line.strip() or line.lstrip().startswith(("[ ", "===", "---", "```")) or _CHECK.match(line):
            break
        detail.append(line)
    text = " ".join(" ".join(detail).split())
    name = found[4] or _test_name(at, found[3])
    return Diagnostic(
        message=f"{name}: {text}" if name else text,
        file=found[1],
        line=int(found[2]) if found[2] else None,
        kind="test" if name else "crash",
        scope=name,
    )


def _test_name(at: Cursor, word: str) -> str | None:
    rules = 0
    below = ""
    for line in at.preceding(200):
        if started := _GTEST_RUN.match(line):
            return started[1]
        if line.startswith("TEST CASE:"):
            return line.removeprefix("TEST CASE:").strip()
        rules += line.startswith("-" * 60)
        if rules == 2 and word == "FAILED:":  # Catch2 puts the name between two rules
            return below.strip()
        below = line
    return None
