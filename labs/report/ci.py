"""Runs as a CI service reads them: JUnit results, and GitHub's annotations. Both agree with the exit status."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from msgspec import Struct

from labs.experiments.matrix.sweep import Sweep
from labs.model.recipe import Recipe
from labs.model.snapshot import FAILURES, Snapshot
from labs.model.text import printable
from labs.privacy.redact import redact
from labs.report.explain import explain_text
from labs.report.places import RunPlaces
from labs.report.run import RunView
from labs.store.home import Store

_MOST_ANNOTATIONS = 10
"""GitHub shows no more errors than this for one step."""
_NOT_XML = re.compile(r"[\ud800-\udfff\ufffe\uffff]")


class ReportedRun(Struct, frozen=True):
    """A run, or a matrix's cell."""

    name: str
    recipe: Recipe
    run: Snapshot | None
    problem: str = ""
    """Why it says nothing about the project."""


def run_entries(run: Snapshot) -> list[ReportedRun]:
    problem = "" if run.status in ("passed", *FAILURES) else run.reason or run.status
    return [ReportedRun(" ".join((run.name, *run.sets)), run.recipe, run, problem)]


def matrix_entries(sweep: Sweep) -> list[ReportedRun]:
    matrix = sweep.matrix
    return [
        ReportedRun(
            f"{matrix.job.name} {matrix.label(r.cell)}", (r.cell.job or matrix.job).recipe, r.snapshot, r.problem
        )
        for r in sweep.results
    ]


class _Case(Struct, frozen=True):
    group: str
    name: str
    outcome: str = ""
    """JUnit's element: "failure", "error" or "skipped". A pass has none."""
    message: str = ""
    details: str = ""
    seconds: float | None = None


def junit(store: Store, entries: Sequence[ReportedRun]) -> str:
    """A suite for each entry, with a case for each step and for each test that the steps reported."""
    top = Element("testsuites", name="lab")
    for entry in entries:
        cases = list(_cases(store, entry))
        # In one piece, since each call works out the rules afresh.
        texts = [entry.name, *(text for c in cases for text in (c.group, c.name, c.message, c.details))]
        joined = "\f".join(_NOT_XML.sub("?", printable(text)).replace("\f", " ") for text in texts)
        clean = iter(redact(joined, [entry.recipe]).split("\f"))
        suite = SubElement(top, "testsuite", name=(title := next(clean)))
        suite.set("time", f"{entry.run.seconds if entry.run else 0:.3f}")
        for case in cases:
            group, name, message, details = (next(clean) for _ in range(4))
            element = SubElement(suite, "testcase", classname=f"{title}.{group}", name=name)
            if case.seconds is not None:
                element.set("time", f"{case.seconds:.3f}")
            if case.outcome:
                SubElement(element, case.outcome, message=message).text = details
    for element in (top, *top):
        for key, tag in {
            "tests": "testcase",
            "failures": "failure",
            "errors": "error",
            "skipped": "skipped",
        }.items():
            element.set(key, str(sum(1 for _ in element.iter(tag))))
    indent(top)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(top, encoding="unicode")}\n'


def _cases(store: Store, entry: ReportedRun) -> Iterator[_Case]:
    run = entry.run
    if entry.problem or run is None:
        yield _Case("lab", "run", "error", entry.problem.partition("\n")[0], entry.problem)
        return
    view = RunView(store, run)
    failure, remark = ("skipped", "Failed as expected: ") if run.as_expected else ("failure", "")
    for step in run.steps:
        if step is run.failed_step:
            errors = view.findings.errors if view.findings else ()
            message = errors[0].message if errors else run.reason or view.ending()
            details = [view.expected, run.reason, explain_text(view.findings) if view.findings else ""]
            yield _Case(
                "steps", step.name, failure, remark + message, "\n".join(filter(None, details)), step.seconds
            )
        else:
            yield _Case("steps", step.name, seconds=step.seconds)
    for planned in run.recipe.steps[len(run.steps) :]:
        yield _Case("steps", planned.name, "skipped", "Not run")
    for test in run.tests:
        outcome = {"passed": "", "skipped": "skipped", "failed": failure}[test.status]
        yield _Case(
            test.suite or "tests", test.name, outcome, (remark if test.status == "failed" else "") + test.message
        )
    if run.verdict:
        yield _Case("lab", "the expected failure", "" if run.as_expected else "failure", view.ending())


def error_annotations(store: Store, entries: Sequence[ReportedRun]) -> list[str]:
    """Workflow commands, one a line. An error that several cells have is given once."""
    workspace = os.environ.get("GITHUB_WORKSPACE")
    found: dict[tuple[str, int, str], str] = {}
    for entry in entries:
        for error in _errors(store, entry, Path(workspace).resolve() if workspace else None):
            found.setdefault(error, entry.name)
    lines, recipes = [], [entry.recipe for entry in entries]
    for (file, line, message), title in list(found.items())[:_MOST_ANNOTATIONS]:
        given = {"file": file, "line": str(line or ""), "title": redact(title, recipes)}
        properties = ",".join(f"{key}={_escaped(value, ':,')}" for key, value in given.items() if value)
        lines.append(f"::error {properties}::{_escaped(redact(message, recipes))}")
    return lines


def _errors(store: Store, entry: ReportedRun, workspace: Path | None) -> Iterator[tuple[str, int, str]]:
    run = entry.run
    if entry.problem or run is None:
        yield "", 0, f"lab could not run it: {entry.problem}"
    elif not run.as_expected:
        view, places = RunView(store, run), RunPlaces(store, run, workspace)
        for error in run.errors:
            if (file := places.file(error)) and not os.path.isabs(file):
                yield file, error.line or 0, error.message
            else:
                yield (
                    "",
                    0,
                    ":".join(map(str, filter(None, [error.file, error.line, f" {error.message}"]))).strip(),
                )
        named = {error.scope for error in run.errors}
        yield from (("", 0, f"The test {name} failed") for name in run.failed_tests if name not in named)
        if run.verdict or not (run.errors or run.failed_tests):
            tail = view.findings.tail[-5:] if view.findings and not run.errors else ()
            yield "", 0, "\n".join(filter(None, [view.ending(), view.expected, run.reason, *tail]))


def _escaped(text: str, also: str = "") -> str:
    return re.sub(f"[%\r\n{also}]", lambda found: f"%{ord(found[0]):02X}", printable(text))
