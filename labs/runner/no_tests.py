"""Noticing a test runner that found no test, or skipped them all, which most of them call a success."""

from __future__ import annotations

import mmap
import re
from pathlib import Path

# Each starts with plain text, which is quick to search a long log for.
_FOUND_NONE = (
    rb"No tests were found!!!",  # CTest
    rb"No test configuration file found!",
    rb"The following tests did not run:",
    rb"No (?:suitable )?tests defined\.",  # Meson
    rb"Ok: +0 *\n(?:Expected Fail: +0 *\n)?Fail: +0 *\n(?:.*\n)?Skipped: +[1-9]\d*",
    rb"# PASS:  0\r?\n# SKIP:  \d+\r?\n# XFAIL: 0\b",  # Automake
    rb"\[  PASSED  \] 0 tests\.",  # GoogleTest
    rb"No tests ran\b",  # Catch2
    rb"\[doctest\] test cases: +0 \|",
    rb"Ran 0 tests in ",  # unittest
    rb"no tests ran in ",  # pytest
    rb"test result: ok\. 0 passed; 0 failed",  # Cargo
    rb"Result: NOTESTS",  # prove
    rb"make: (?:Nothing to be done for .{1,3}(?:check|tests?)\W+$|.{1,3}(?:check|tests?).{1,3} is up to date)",
)
_RAN_SOME = (
    rb"Test +#\d+: .* Passed +\d|^Ok: +[1-9]|# (?:PASS|XFAIL): +[1-9]|PASSED  \] [1-9]|All tests passed \("
    rb"|test cases: +[1-9]|Ran [1-9]\d* tests? in|\b[1-9]\d* passed\b|Result: PASS|^PASS\b|^ok +\d"
)


def found_no_test(log: Path) -> str | None:
    """The runner's own words, if it ran no test and nothing else in the step ran one."""
    if not log.stat().st_size:
        return None
    with open(log, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as text:
        for pattern in _FOUND_NONE:
            if not re.findall(pattern, text):
                continue
            # At the start of a line, or after a frame or a colour: not where a script that holds it is echoed.
            words = re.compile(rb"(?m)^(?:[= ]|\x1b\[[\d;]*m){0,200}(" + pattern + rb")").findall(text)
            if words and not re.compile(_RAN_SOME, re.MULTILINE).findall(text):
                return " ".join(words[0].decode(errors="replace").split())
    return None
