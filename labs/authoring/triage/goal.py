"""Whether a run shows the reported failure, and how near to it one has come that does not."""

from __future__ import annotations

import posixpath
import re

from labs.authoring.draft.report import Report, notes_of, report_of_log
from labs.authoring.draft.ways import failing_source, source_file
from labs.authoring.search.climb import Goal
from labs.authoring.search.tries import Try
from labs.buildsystems.files import Files
from labs.diagnostics.compiled import files_compiled
from labs.diagnostics.facts import read_facts
from labs.diagnostics.signature import signature_of
from labs.model.findings import Diagnostic
from labs.model.snapshot import Snapshot
from labs.model.text import file_name
from labs.runner.verdict import signature
from labs.store import runs
from labs.store.home import Store

_STAGES = ("bootstrap", "configure", "build", "test")


class ShowsFailure(Goal):
    def __init__(self, store: Store, report: Report, files: Files) -> None:
        self.store, self.report = store, report
        self.unit = failing_source(report, files)
        places = _paths(report.error) if report.error else []
        self._names = {_name(path) for place in places for path in source_file(place, files.paths)[:1]}

    def is_met(self, result: Try) -> bool:
        return self.is_shown_by(result.snapshot)

    def is_shown_by(self, run: Snapshot) -> bool:
        """The expected words may be those of another mistake, so the report's place for them must agree too."""
        error = self.report.error
        if run.verdict != "reproduced" or error is None:
            return False
        checks = {"build": self._same_file, "crash": self._same_site, "signal": self._same_program}
        return checks.get(error.kind, self._same_ending)(run, error)

    def _same_file(self, run: Snapshot, error: Diagnostic) -> bool:
        places = read_facts(runs.log_path(self.store, run, run.steps[-1])).error_places
        files = [*(place.file for place in places), *(path for each in run.errors for path in _paths(each))]
        return not (self._names and places) or not self._names.isdisjoint(map(_name, files))

    def _same_site(self, run: Snapshot, error: Diagnostic) -> bool:
        """Line numbers move between revisions, and a build without -g gives only the function."""
        ours = [each for each in run.errors if each.kind == "crash"]
        if error.scope and any(each.scope for each in ours):
            return any(_function(each.scope) == _function(error.scope) for each in ours)
        return not (self._names and any(each.file for each in ours)) or any(
            _name(each.file) in self._names for each in ours
        )

    def _same_program(self, run: Snapshot, error: Diagnostic) -> bool:
        theirs = {*self.report.findings.failed_tests, *re.findall(r"^\S*/([\w.+-]+)", error.scope or "")}
        found = signature(self.store, run)
        ours = [*(found.failed_tests if found else ()), *(crash.program for crash in run.crashes)]
        ours += [word for each in run.errors for word in (each.scope or "").split()[:1]]
        return not theirs or not theirs.isdisjoint(_name(each).removeprefix("lt-") for each in ours)

    def _same_ending(self, run: Snapshot, error: Diagnostic) -> bool:
        """A test that crashed for the reporter must not merely fail here, nor the other way round."""
        if error.kind != "test":
            return True
        theirs, ours = signature_of("test", "failed", 1, self.report.text.encode()), signature(self.store, run)
        endings = {
            test.ending for each in (theirs, ours) if each for test in each.tests if test.name == error.scope
        }
        return len(endings) < 2

    def is_nearer(self, result: Try, before: Try) -> bool:
        return self._progress(result) > self._progress(before)

    def has_compiled(self, result: Try) -> bool:
        """Whether the build got to the file with the error. True if the report names none."""
        if self.unit is None or result.compile:
            return True
        run, stem = result.snapshot, posixpath.basename(self.unit).rpartition(".")[0]
        return any(stem in files_compiled(runs.log_path(self.store, run, step)) for step in run.steps)

    def _progress(self, result: Try) -> tuple[int, ...]:
        run = result.snapshot
        if result.is_trouble:
            return (0, len(run.steps))
        name = run.steps[-1].name if run.steps else ""
        stage = len(_STAGES) if result.passed else _STAGES.index(name) if name in _STAGES else 0
        theirs = {error.message for error in self.report.findings.errors}
        shared = sum(error.message in theirs for error in run.errors)
        has_tests = self.report.error is not None and self.report.error.kind != "build" and run.tests_ran
        return (1, shared, has_built(result), self.has_compiled(result), has_tests, stage)


class InTheSameWords(Goal):
    def __init__(self, goal: ShowsFailure) -> None:
        self.goal = goal

    def is_met(self, result: Try) -> bool:
        run, error = result.snapshot, self.goal.report.error
        wanted = re.sub(r"\W", "", run.recipe.expect.error or "") if run.recipe.expect else ""
        said = [each.message for each in run.errors]
        if error and not error.file and self.goal.is_met(result):  # the words may be a note's
            log = report_of_log(runs.log_path(self.goal.store, run, run.steps[-1]))
            said += [note.value for note in notes_of(log)]
        is_said = any(wanted in re.sub(r"\W", "", each) for each in said)
        return self.goal.is_met(result) and (is_said or not error or error.kind != "build")

    def is_nearer(self, result: Try, before: Try) -> bool:
        return False


class WithNoErrorBefore(Goal):
    """Errors that come before the reported one are of the recipe's making, and would hide its cause."""

    def __init__(self, goal: ShowsFailure) -> None:
        self.goal = goal

    def is_met(self, result: Try) -> bool:
        theirs = {error.message for error in self.goal.report.findings.errors}
        return self.goal.is_met(result) and all(error.message in theirs for error in result.snapshot.errors[:1])

    def is_nearer(self, result: Try, before: Try) -> bool:
        return self.goal.is_met(result) and len(result.snapshot.errors) < len(before.snapshot.errors)


def has_built(result: Try) -> bool:
    """Whether a compiler did more than answer a build system's checks."""
    return any(each.runs > each.checks for each in result.snapshot.programs or () if each.is_compiler)


def _paths(error: Diagnostic) -> list[str]:
    """The project's file that led to the error, and the file that it is in."""
    return list(filter(None, [(error.origin or "").rpartition(":")[0], error.file]))


def _name(path: str | None) -> str:
    return file_name(path or "")


def _function(scope: str | None) -> str:
    """A function's name, without the parameters and return type that symbolizers spell in their own ways."""
    return "".join(re.sub(r"[<(].*", "", scope or "").split()[-1:])
