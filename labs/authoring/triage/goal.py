"""Whether a run shows the reported failure, and how near to it one has come that does not."""

from __future__ import annotations

import posixpath

from labs.authoring.draft.report import Report
from labs.authoring.draft.ways import source_file
from labs.authoring.search.climb import Goal
from labs.authoring.search.tries import Try
from labs.buildsystems.files import Files
from labs.diagnostics.compiled import files_compiled
from labs.diagnostics.facts import read_facts
from labs.model.snapshot import Snapshot
from labs.store import runs
from labs.store.home import Store

_STAGES = ("bootstrap", "configure", "build", "test")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".inl", ".ipp", ".tcc", ".cuh")


class ShowsFailure(Goal):
    def __init__(self, store: Store, report: Report, files: Files) -> None:
        self.store, self.report = store, report
        error = report.error
        places = [(error.origin or "").rpartition(":")[0], error.file] if error else []
        own = [path for place in places for path in source_file(place, files.paths)[:1]]
        self.unit = next((path for path in own if not path.endswith(_HEADERS)), None)
        """The source file that must be compiled for the failure to show, if the report names it."""
        if error and error.kind == "script":
            self.unit = None
        self._names = {posixpath.basename(path) for path in own}

    def is_met(self, result: Try) -> bool:
        return self.is_shown_by(result.snapshot)

    def is_shown_by(self, run: Snapshot) -> bool:
        """A compiler's words alone may be those of another mistake, so they must be about the same file too."""
        if run.verdict != "reproduced":
            return False
        places = read_facts(runs.log_path(self.store, run, run.steps[-1])).error_places
        if not (self._names and places and self.report.error and self.report.error.kind == "build"):
            return True
        files = [*(place.file for place in places), *(error.file or "" for error in run.errors)]
        files += [(error.origin or "").rpartition(":")[0] for error in run.errors]
        return not self._names.isdisjoint(map(posixpath.basename, files))

    def is_nearer(self, result: Try, before: Try) -> bool:
        return self._progress(result) > self._progress(before)

    def has_compiled(self, result: Try) -> bool:
        """Whether the build got to the file with the error. True if the report names none."""
        if self.unit is None:
            return True
        run, stem = result.snapshot, posixpath.basename(self.unit).rpartition(".")[0]
        return any(stem in files_compiled(runs.log_path(self.store, run, step)) for step in run.steps)

    def _progress(self, result: Try) -> tuple[int, ...]:
        run = result.snapshot
        if result.is_trouble:
            return (0, len(run.steps))
        name = run.steps[-1].name if run.steps else ""
        stage = len(_STAGES) if result.passed else _STAGES.index(name) if name in _STAGES else 0
        compiles = sum(each.runs - each.checks for each in run.programs or () if each.is_compiler)
        theirs = {error.message for error in self.report.findings.errors}
        shared = sum(error.message in theirs for error in run.errors)
        has_tests = self.report.error is not None and self.report.error.kind != "build" and run.tests_ran
        return (1, shared, self.has_compiled(result), compiles > 0, has_tests, stage)
