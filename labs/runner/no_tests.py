"""Failing a step whose test runners found no test or skipped them all, which most of them call a success."""

from __future__ import annotations

import re
from pathlib import Path

from labs.diagnostics.test_counts import shows_a_passing_test, summaries_in
from labs.model.snapshot import StepResult

_EXEMPT = "--no-tests=ignore"
_START = r"(?m)(?:^|[;&|({]|\b(?:do|then|else|time|exec|timeout \S+)\s)\s*(?:\w+=\S*\s+)*"
_RUNNER = r"(?:ctest|pytest|prove)\b|python[\d.]* +-m +(?:pytest|unittest)|(?:meson|cargo) +test\b"
_TARGET = r"(?:make|ninja|cmake --build)\s[^;&|\n]*(?<![\w/=-])(?<!-C )(?<!--build )(?:check|tests?)(?![\w/-])"
_TEST_SCRIPT = r"(?:(?:python[\d.]*|perl|(?:ba)?sh) +(?:-\w+ +)*|(?=\S*/))[^\s;&|]*(?:test|check)"
# Other scripts of the work tree most often configure or build it.
_PROGRAM = r"(?!\S*(?:configure|bootstrap|\.(?:sh|py|pl)\b))[\w.\"${}-]*/[\w.-]"
_MAY_TEST = re.compile(rf"{_START}(?:{_RUNNER}|{_TARGET}|{_TEST_SCRIPT}|{_PROGRAM})")


def why_untested(step: StepResult, script: str, log: Path) -> str | None:
    """What the step's runners said, if none of them ran a test and nothing else in the step can have run one."""
    if step.tests is None or step.tests.ran or _EXEMPT in script or shows_a_passing_test(log):
        return None
    summaries = summaries_in(log)
    commands = _MAY_TEST.findall(re.sub(r"(?m)(?:^|\s)#.*|\\\n", " ", script))
    if len(commands) > len(summaries):  # one of them did not report, and may have a harness of its own
        return None
    what = "skipped them all" if step.tests.skipped else "found none"
    return f"The step {step.name!r} ran no test: {summaries[0].runner} {what}."
