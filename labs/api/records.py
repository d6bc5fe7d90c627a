"""`lab runs`, `lab show`, `lab explain` and `lab diff`."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from msgspec import Struct

from labs.api.call import Commands, Reference, StrPath, named
from labs.api.results.base import Result
from labs.api.results.run import RunResult
from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot
from labs.model.units import format_duration
from labs.report.places import here
from labs.report.run import findings_of, outcome, title
from labs.store import runs

if TYPE_CHECKING:
    from labs.api.results.diff import DiffResult
    from labs.api.results.explain import ExplainResult


class ListedRun(Result):
    def __init__(self, run: Snapshot) -> None:
        self.id, self.status, self.verdict, self.name, self.sets = (
            run.id,
            run.status,
            run.verdict,
            run.name,
            run.sets,
        )
        self.created, self.seconds, self.engine, self.tools = run.created, run.seconds, run.engine, run.tools
        self._run = run

    def row(self) -> tuple[str, ...]:
        when = self.created[:16].replace("T", " ")
        return self.id, when, outcome(self._run), format_duration(self.seconds), title(self._run)


class RunList(Result, Struct, eq=False):
    runs: list[ListedRun]
    total: int


class Records(Commands):
    def runs(self, limit: int | None = None) -> RunList:
        """List runs, newest first."""
        with self._call() as call:
            listed = [ListedRun(run) for run in islice(runs.readable_runs(call.store), limit)]
            return RunList(listed, len(runs.run_names(call.store)))

    def show(self, run: Reference = "last", *, extract: StrPath | None = None) -> RunResult:
        """Read a run, or a bundle's. `extract` is a new folder for its source, artifacts, recipe and lock."""
        with self._call() as call:
            snapshot = call.references.run(named(run))
            if extract:
                from labs.sharing.extract import extract_run

                extract_run(call.store, snapshot, Path(extract))
            return RunResult(call.store, snapshot)

    def explain(self, log: Reference | BinaryIO = "last") -> ExplainResult:
        """Find the distinct root errors of a run, or of a log in a file or a stream."""
        from labs.api.results.explain import ExplainResult
        from labs.diagnostics.log_file import plain_log
        from labs.diagnostics.reader import read_log

        if not (isinstance(log, str | os.PathLike) or hasattr(log, "id")):
            with plain_log(log) as plain:
                return ExplainResult(read_log(plain))
        name = named(log)
        if not _names_a_run(name):
            if not os.path.exists(name):
                raise UsageError(f"There is no file or run {name!r}.", "`lab runs` lists the runs.")
            with plain_log(Path(name)) as plain:
                return ExplainResult(read_log(plain))
        with self._call() as call:
            run = call.references.run(name)
            findings = findings_of(call.store, run, here())
        unfailed = f"No step of run {run.id} failed. Its status is {run.status}.\n" if findings is None else ""
        return ExplainResult(findings, f"{unfailed}{run.reason}".strip(), [run.recipe])

    def diff(self, a: Reference, b: Reference, *, deep: bool = False) -> DiffResult:
        """Compare two runs. `deep` also runs diffoscope on the changed artifacts."""
        from labs.api.results.diff import DiffResult
        from labs.experiments.diff import diffoscope
        from labs.experiments.diff.runs import diff_runs

        with self._call() as call:
            diff = diff_runs(call.store, call.references.run(named(a)), call.references.run(named(b)))
            return DiffResult(diff, diffoscope.reports(call.store, diff.artifacts) if deep else None)


def _names_a_run(reference: str) -> bool:
    path = Path(reference)
    if path.is_file():
        import zipfile

        from labs.sharing.bundle.layout import MANIFEST

        if not zipfile.is_zipfile(path):
            return False
        with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:  # a CI system's logs are zipped too
            return path.suffix == ".lab" or MANIFEST in archive.namelist()
        return True
    return re.fullmatch(r"last|[0-9a-f]+", reference) is not None
