"""Which lines of a log are the output of which test."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise

from labs.diagnostics.stream import Log, clean_blocks, plain_blocks, without_prefixes

_KEPT_LINES = 400
_KEPT_TESTS = 1000
_CTEST_RESULT = r"\d+/\d+ Test +#(\d+): (.+?) \.*"
_CTEST_PASSED = re.compile(rf"{_CTEST_RESULT}(?: +Passed|\*\*\*Skipped) ")
_CTEST_FAILED = re.compile(rf"{_CTEST_RESULT}(?:\*\*\*(?!Skipped)|Subprocess)")
_GTEST_PASSED = re.compile(r"\[ +(?:OK|SKIPPED) +\] (\S+)")
_GTEST_STARTED = re.compile(r"\[ RUN +\] (\S+)")
# `ctest -V` puts the test's number before each line, after whatever time a CI system has put there.
_NUMBERED = re.compile(r"(?:\S*\d\d:\d\d:\d\d\S* )?(\d{1,4}): ?(.*)")
_OPENS = re.compile(rf" *(?:{_CTEST_FAILED.pattern}|\d+/\d+ (\S.*?) +(?:FAIL|TIMEOUT|ERROR) +[\d.]+s)")  # or Meson
_AUTOMAKE = re.compile(r"(X?FAIL|X?PASS|SKIP|ERROR): ([\w./+-]+)$")
_CLOSES = re.compile(
    r" *(?:\d+/\d+ \S|Start +\d+: |\d+% tests passed|Summary of Failures|Ok: +\d|Testsuite summary)"
)


def without_passing_tests(log: Log, keep_prefixes: bool = False) -> Iterator[str]:
    """The log's blocks, with an empty line in place of each that a passing test printed."""
    numbers, names = _passed(log)
    skipping = False
    for block in plain_blocks(log):
        if numbers or names:
            lines = block.split("\n")
            for index, line in enumerate(lines):
                if started := "[ RUN" in line and _GTEST_STARTED.search(line):
                    skipping = started[1] in names
                if skipping or (numbers and (numbered := _NUMBERED.match(line)) and numbered[1] in numbers):
                    lines[index] = ""
                    skipping = skipping and not _GTEST_PASSED.search(line)
            block = "\n".join(lines)
        yield block if keep_prefixes else without_prefixes(block)


def _passed(log: Log) -> tuple[set[str], set[str]]:
    """CTest's numbers and GoogleTest's names of the tests that passed each time they ran."""
    numbers: dict[str, bool] = {}
    started: dict[str, int] = {}
    for block in clean_blocks(log):
        if " Test " in block:
            numbers.update((found[1], numbers.get(found[1], True)) for found in _CTEST_PASSED.finditer(block))
            numbers.update((found[1], False) for found in _CTEST_FAILED.finditer(block))
        if "[ " in block:
            for pattern, step in ((_GTEST_STARTED, 1), (_GTEST_PASSED, -1)):
                for name in pattern.findall(block):
                    started[name] = started.get(name, 0) + step
    return {number for number, ok in numbers.items() if ok}, {name for name, left in started.items() if not left}


def failed_outputs(log: Log) -> dict[str, list[str]]:
    """The last lines of each failed test whose runner shows them."""
    outputs: dict[str, deque[str]] = {}
    numbered: dict[str, deque[str]] = {}
    current: deque[str] | None = None
    for line, below in pairwise(chain(_lines(without_passing_tests(log, keep_prefixes=True)), [""])):
        if (heading := _AUTOMAKE.match(line)) and below == "=" * len(line):
            current = deque(maxlen=_KEPT_LINES)
            if heading[1] in ("FAIL", "ERROR") and len(outputs) < _KEPT_TESTS:
                outputs[heading[2]] = current
        elif (opens := _OPENS.match(line)) and len(outputs) < _KEPT_TESTS:
            verbose = numbered.pop(opens[1] or "", None)
            outputs[opens[2] or opens[3]] = verbose or (current := deque(maxlen=_KEPT_LINES))
            current = None if verbose else current
        elif _CLOSES.match(line):
            current = None
        elif current is not None:
            current.append(line)
        elif (found := _NUMBERED.match(line)) and not found[2].startswith(("Test ", "Working Directory")):
            numbered.setdefault(found[1], deque(maxlen=_KEPT_LINES)).append(found[2])
    return {name: list(lines) for name, lines in outputs.items()}


def _lines(blocks: Iterable[str]) -> Iterator[str]:
    for block in blocks:
        yield from (line[:2000] for line in block.split("\n") if line)
