"""JUnit results, and whether they let a run pass."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from labs.model.plan import SOURCE_DATE_EPOCH
from labs.model.snapshot import TestCase
from labs.runner.collect import find

MAX_JUNIT_BYTES = 256 * 2**20


def read_results(root: Path, patterns: Sequence[str]) -> tuple[list[TestCase], list[str]]:
    """The tests, and what is wrong with the files: one that is missing, unreadable or holds no test."""
    tests: list[TestCase] = []
    problems, seen = [], set()
    for pattern in patterns:
        # One that still has the source's own time came with the source: no step wrote it.
        files = {
            name: path for name, path in find(root, pattern).items() if path.stat().st_mtime != SOURCE_DATE_EPOCH
        }
        if not files:
            problems.append(f"no step wrote the JUnit file {pattern}")
        for name, path in files.items():
            if path not in seen:
                seen.add(path)
                try:
                    found = list(_cases(path))
                except ValueError as error:
                    problems.append(f"the JUnit file {name} cannot be read ({error})")
                    continue
                tests += found
                if not found:
                    problems.append(f"the JUnit file {name} holds no test")
    return tests, problems


def _cases(path: Path) -> Iterator[TestCase]:
    from junitparser import Error, Failure, JUnitXml, JUnitXmlError

    if path.stat().st_size > MAX_JUNIT_BYTES:
        raise ValueError("it is larger than the limit of 256 MiB")
    try:
        suites = list(JUnitXml.fromfile(str(path)))
    except (JUnitXmlError, SyntaxError, LookupError) as error:
        raise ValueError(error) from error
    for suite in suites:
        any_failed = False
        for case in suite:
            messages = [result.message or "" for result in case.result]
            # ctest lists a test whose program was never built as skipped.
            failed = any(isinstance(result, Failure | Error) for result in case.result)
            failed = failed or "Unable to find executable" in messages
            any_failed = any_failed or failed
            status: Literal["passed", "failed", "skipped"] = (
                "failed" if failed else "skipped" if messages else "passed"
            )
            yield TestCase(
                name=case.name or "", suite=case.classname or "", status=status, message=" ".join(messages)[:500]
            )
        if not any_failed and (suite.failures or suite.errors):
            yield TestCase(name=suite.name or path.name, status="failed", message="the suite reports failures")
