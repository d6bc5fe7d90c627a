"""The result of `Lab.run` and `Lab.show`."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import asdict, replace

from labs.api.results.base import Result
from labs.model.errors import Cancelled, LabError
from labs.model.findings import TestCounts
from labs.model.snapshot import Snapshot, StepResult, StoredFile
from labs.report.places import RunPlaces, here
from labs.report.reporter import with_reporter
from labs.report.run import run_text
from labs.store.home import Store
from labs.store.objects import object_path
from labs.store.runs import log_path


class Artifact(StoredFile, frozen=True, kw_only=True):
    stored: Path | None
    """The file in the store. A bundle's run has only the hash."""


class RunResult(Result):
    def __init__(self, store: Store, run: Snapshot, *, git_bisect: bool = False) -> None:
        self._store, self._run, self._git_bisect = store, run, git_bisect
        self.id, self.name, self.created, self.seconds = run.id, run.name, run.created, run.seconds
        self.status, self.verdict, self.reason, self.trouble = run.status, run.verdict, run.reason, run.trouble
        self.format, self.sets, self.until, self.engine = run.format, run.sets, run.until, run.engine
        self.recipe, self.sources, self.inputs, self.bundle = run.recipe, run.sources, run.inputs, run.bundle
        self.tools, self.reported, self.env, self.host = run.tools, run.reported, run.env, run.host
        self.errors = RunPlaces(store, run, here()).errors(run.errors) if run.errors else ()
        self.hints, self.notes, self.unrecorded = run.hints, run.notes, run.unrecorded
        compared = with_reporter(run)
        self.differences, self.to_try = compared.differences, compared.to_try
        self.steps: list[StepResult] = [replace(step, log=str(log_path(store, run, step))) for step in run.steps]
        self.tests, self.failed_tests = TestCounts(**run.test_counts), run.failed_tests
        self.artifacts, self.crash_files = (
            [
                Artifact(**asdict(file), stored=None if run.bundle else object_path(store, file.sha256))
                for file in files
            ]
            for files in (run.artifacts, run.crash_files)
        )
        self.programs, self.failed_commands, self.crashes = run.programs, run.failed_commands, run.crashes
        self.incremental = run.incremental

    @property
    def snapshot(self) -> Snapshot:
        """The stored record, which also has the lock and each test."""
        return self._run

    @property
    def exit_status(self) -> int:
        if self.status in ("error", "interrupted"):
            return (LabError if self.status == "error" else Cancelled).exit_status
        if self._git_bisect:
            return 0 if self.status == "passed" else 125 if self.verdict == "different-failure" else 1
        return 0 if self._run.as_expected else 1

    def text(self, *, full: bool = False) -> str:
        return run_text(self._store, self._run, full=full)

    def markdown(self) -> str:
        from labs.report.run_markdown import run_markdown

        return run_markdown(self._store, self._run)

    def junit(self) -> str:
        from labs.report import ci

        return ci.junit(self._store, ci.run_entries(self._run))

    def annotations(self) -> list[str]:
        """The errors as GitHub Actions' workflow commands."""
        from labs.report import ci

        return ci.error_annotations(self._store, ci.run_entries(self._run))

    def html(self) -> str:
        from labs.report.html import run_page

        return run_page(self._store, self._run)
