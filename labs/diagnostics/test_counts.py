"""How many tests a step ran, from its test runners' own summaries."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator

from msgspec import Struct

from labs.diagnostics.stream import Log, raw_blocks
from labs.model.findings import TestCounts
from labs.model.text import ESCAPES


class Summary(Struct, frozen=True):
    """What one run of a test runner said of itself."""

    runner: str
    counts: TestCounts


class _Runner(Struct, frozen=True):
    name: str
    cues: tuple[bytes, ...]
    """One of these is in every summary. Only text that has one is searched."""
    pattern: str
    """Matches a summary, from the start of a line."""
    count: Callable[[str], TestCounts]
    drives_others: bool = False
    """Its tests are whole programs, whose own summaries would be counted twice."""


def _before(text: str, words: str) -> int:
    """The sum of the numbers that come before these words, as in "3 passed"."""
    return sum(map(int, re.findall(rf"(?<![\d.])(\d{{1,9}}) (?:{words})\b", text)))


def _after(text: str, labels: str) -> int:
    """The sum of the numbers that come after these labels, as in "PASS: 3"."""
    return sum(map(int, re.findall(rf"(?m)(?:^|[#(,] ?)(?:{labels})[:=] *(\d{{1,9}})", text)))


def _ctest(text: str) -> TestCounts:
    """CTest's counts. Its total includes the skipped tests, and not the disabled ones."""
    total, failed = int(next(iter(re.findall(r"out of (\d{1,9})", text)), 0)), _before(text, "tests failed")
    skipped, disabled = text.count("(Skipped)"), text.count("(Disabled)")
    return TestCounts(max(total - failed - skipped, 0), failed, skipped + disabled)


def _meson(text: str) -> TestCounts:
    failed = _after(text, "Fail|Unexpected Pass|Timeout")
    return TestCounts(_after(text, "Ok|Expected Fail"), failed, _after(text, "Skipped|Ignored"))


def _automake(text: str) -> TestCounts:
    return TestCounts(_after(text, "PASS|XFAIL"), _after(text, "FAIL|XPASS|ERROR"), _after(text, "SKIP"))


def _in_words(text: str) -> TestCounts:
    passed = _before(text, r"passed|xfailed|xpassed|test cases?|tests? (?:passed|behaved|w\w+ successful)")
    skipped = _before(text, r"skipped|ignored|tests? w\w+ (?:skipped|not run)")
    return TestCounts(passed, _before(text, "failed|errors?"), skipped)


def _gtest(text: str) -> TestCounts:
    numbers = dict(re.findall(r"\[ +(\w+) +\] (\d{1,9}) test", text))
    return TestCounts(*(int(numbers.get(label, 0)) for label in ("PASSED", "FAILED", "SKIPPED")))


def _unittest(text: str) -> TestCounts:
    failed, skipped = _after(text, "failures|errors|unexpected successes"), _after(text, "skipped")
    return TestCounts(max(_before(text, "tests?") - failed - skipped, 0), failed, skipped)


def _unity(text: str) -> TestCounts:
    failed, skipped = _before(text, "Failures"), _before(text, "Ignored")
    return TestCounts(max(_before(text, "Tests") - failed - skipped, 0), failed, skipped)


def _prove(text: str) -> TestCounts:
    """The counts of Perl's prove, which does not say how many failed."""
    failed = int("FAIL" in text)
    return TestCounts(max(_after(text, "Tests") - failed, 0), failed)


_RUNNERS = (
    _Runner(
        "CTest",
        (b"% tests passed", b"No tests were found!!!", b"No test configuration file found!"),
        r"No tests were found!!!|No test configuration file found!|\d+% tests passed.* out of \d+"
        r"(?:(?:\n(?!\d+% tests).*){0,200}?\nThe following tests did not run:(?:\n\s+\d+ - .*)+)?",
        _ctest,
        drives_others=True,
    ),
    _Runner(
        "Meson",
        (b"Ok:  ", b" tests defined."),
        r"No (?:suitable )?tests defined\.|Ok: +\d+ *(?:\n[A-Z][a-zA-Z ]+: +\d+ *$)+",
        _meson,
        drives_others=True,
    ),
    _Runner("Automake", (b"# TOTAL: ",), r"=+\n# TOTAL: +\d+(?:\n# [A-Z]+: +\d+)+", _automake, drives_others=True),
    _Runner(
        "Autotools",  # Automake's serial harness, and Autotest
        (b" tests passed", b" test passed", b" as expected", b" successful."),
        r"(?:All )?\d+ tests? (?:passed$|behaved as expected.*|w(?:as|ere) successful\.)"
        r"(?:\n\(?\d+ tests? w(?:as|ere) (?:not run|skipped))?",
        _in_words,
        drives_others=True,
    ),
    _Runner("prove", (b"\nResult: ",), r"Files=\d+, Tests=\d+.*\nResult: \w+", _prove, drives_others=True),
    _Runner(
        "GoogleTest", (b"[  PASSED  ] ",), r"\[  PASSED  \] \d+ test.*(?:\n\[  (?:SKIPPED|FAILED).*)*", _gtest
    ),
    _Runner(
        "Catch2",
        (b"All tests passed (", b"test cases: ", b"No tests ran"),
        r"No tests ran$|All tests passed \(.*|test cases: +\d+ \|.*",
        _in_words,
    ),
    _Runner("doctest", (b"test cases: ",), r"\[doctest\] test cases: .*", _in_words),
    _Runner("unittest", (b"\nRan ",), r"Ran \d+ tests? in [\d.]+s\n+(?:OK|FAILED|NO TESTS RAN).*", _unittest),
    _Runner(
        "pytest",
        (b"ed in ", b" ran in ", b"warning in ", b"warnings in ", b"error in ", b"errors in "),
        r"=* ?(?:no tests ran|\d+ (?:x?passed|x?failed|skipped|deselected|errors?)(?:, \d+ [a-z ]+?)*)"
        r" in \d+\.\d+(?:s| seconds)(?: \([\d:]+\))? ?=*$",
        _in_words,
    ),
    _Runner("Unity", (b" Failures ",), r"\d+ Tests \d+ Failures \d+ Ignored", _unity),
    _Runner("Cargo", (b"test result: ",), r"test result: (?:ok|FAILED)\. .*", _in_words),
)


def summaries_in(log: Log) -> list[Summary]:
    """Read a log of any size in little memory. At most the first thousand summaries are kept."""
    found: list[Summary] = []
    for runner, text in _summaries(log):
        found.append(Summary(runner.name, runner.count(text)))
        if len(found) == 1000:
            break
    return found


def total_of(summaries: list[Summary]) -> TestCounts | None:
    """The sum of the runners' counts, or None if no runner reported."""
    drivers = {runner.name for runner in _RUNNERS if runner.drives_others}
    outer = [each for each in summaries if each.runner in drivers and each.counts.ran]
    total = Counter[str]()
    for counts in (each.counts for each in outer or summaries):
        total.update(passed=counts.passed, failed=counts.failed, skipped=counts.skipped)
    return TestCounts(**total) if summaries else None


def shows_a_passing_test(log: Log) -> bool:
    """Whether a line says that one test passed, as TAP and many a project's own runner do."""
    line = re.compile(
        rb"\n(?:\x1b\[[\d;]*m)?(?:PASS(?:ED)?\b|ok +\d(?!.*# *(?i:skip))|(?!checking).{1,200}\.\.\. ?(?:ok|OK"
        rb"|PASS)"
        rb"|All (?:tests|checks) passed|(?:All )?[1-9]\d* (?:checks|tests|assertions) (?:passed|ok|succeeded))"
    )
    return any(line.search(block) for block, _ in raw_blocks(log))


def _summaries(log: Log) -> Iterator[tuple[_Runner, str]]:
    for block, own in raw_blocks(log):
        if b"\x1b" in block:
            head, rest = (
                ESCAPES.sub("", part.decode("latin-1")).encode("latin-1") for part in (block[:own], block[own:])
            )
            block, own = head + rest, len(head)
        runners = [runner for runner in _RUNNERS if any(cue in block for cue in runner.cues)]
        if runners:
            text, stop = block.replace(b"\r", b"").decode("latin-1"), own - block.count(b"\r", 0, own)
            for runner in runners:
                for found in re.finditer(rf"(?m)\n({runner.pattern})", text):
                    if found.start() < stop:
                        yield runner, found[1]
