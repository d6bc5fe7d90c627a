"""JUnit results, and whether they let a run pass."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from labs.model.snapshot import TestCase
from labs.runner.collect import find
from labs.store import trees

MAX_JUNIT_BYTES = 256 * 2**20
_AUTOMAKE: dict[str, Literal["passed", "skipped"]] = {"PASS": "passed", "XFAIL": "passed", "SKIP": "skipped"}
_DID_NOT_RUN = ("disabled", "notrun")  # CTest and GoogleTest mark a disabled test by this attribute alone
_COULD_NOT_START = {"Unable to find executable", "Required Files Missing", "Failed to change working directory"}


def read_results(
    root: Path, patterns: Sequence[str], *, ignore_case: bool = False
) -> tuple[list[TestCase], list[str]]:
    """The tests, and what is wrong with the files: one that is missing, unreadable or holds no test."""
    tests: list[TestCase] = []
    problems, seen = [], set()
    for pattern in patterns:
        found_files = find(root, pattern, ignore_case=ignore_case)
        # One that still has the source's own time came with the source: no step wrote it.
        files = {name: path for name, path in found_files.items() if not trees.has_source_time(path)}
        if not files:
            problems.append(f"no step wrote the JUnit file {pattern}")
        for name, path in files.items():
            if path not in seen:
                seen.add(path)
                try:
                    found = _automake_cases(name, path) if name.endswith(".trs") else _cases(path)
                except ValueError as error:
                    problems.append(f"the JUnit file {name} cannot be read ({error})")
                    continue
                tests += found
                if not found:
                    problems.append(f"the JUnit file {name} holds no test")
    return tests, problems


def _automake_cases(name: str, path: Path) -> list[TestCase]:
    """Automake writes no JUnit, but a NAME.trs for each test, with a line for each of its results."""
    with path.open(encoding="utf-8", errors="replace") as file:
        results = re.findall(r"(?m)^[ \t]*:test-result:[ \t]*(\w+)(.*)", file.read(MAX_JUNIT_BYTES))
    test = name.removesuffix(".trs")
    return [
        TestCase(name=f"{test} {rest.strip()}".strip(), status=_AUTOMAKE.get(result, "failed"))
        for result, rest in results
    ]


def _cases(path: Path) -> list[TestCase]:
    from xml.etree import ElementTree

    from junitparser import Error, Failure, JUnitXml, JUnitXmlError

    if path.stat().st_size > MAX_JUNIT_BYTES:
        raise ValueError("it is larger than the limit of 256 MiB")
    try:
        try:
            top = ElementTree.parse(path).getroot()
        except ElementTree.ParseError:  # Meson 1.0 copies a test's colour codes, which XML does not allow
            top = ElementTree.fromstring(re.sub(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", b"", path.read_bytes()))
        # Before junitparser, which counts the cases and overwrites what a suite says of itself.
        owns_up = any(
            int(suite.get(key) or 0) for suite in top.iter("testsuite") for key in ("failures", "errors")
        )
        for element in top.iter("testcase"):
            if element.get("status") in _DID_NOT_RUN and element.find("skipped") is None:
                ElementTree.SubElement(element, "skipped", message="disabled")
        cases = [case for suite in JUnitXml.fromroot(top) for case in suite]  # type: ignore[arg-type]
    except (JUnitXmlError, SyntaxError, LookupError) as error:
        raise ValueError(error) from error
    tests = []
    for case in cases:
        messages = [result.message or "" for result in case.result]
        status: Literal["passed", "failed", "skipped"] = "skipped" if messages else "passed"
        # ctest fails a test whose program, files or folder were never built, but lists it as skipped.
        if any(isinstance(result, Failure | Error) for result in case.result) or _COULD_NOT_START & {*messages}:
            status = "failed"
        message = " ".join(messages)[:500]
        tests.append(TestCase(name=case.name or "", suite=case.classname or "", status=status, message=message))
    if owns_up and not any(test.status == "failed" for test in tests):
        tests.append(TestCase(name=path.name, status="failed", message="a suite reports failures"))
    return tests
