"""The result of `Lab.matrix`."""

from __future__ import annotations

from msgspec import Struct

from labs.api.results.base import Result
from labs.api.results.run import RunResult
from labs.experiments.matrix import groups
from labs.experiments.matrix.sweep import Sweep
from labs.model.errors import Cancelled, LabError
from labs.model.findings import TestCounts
from labs.report.matrix import MatrixView, matrix_markdown, matrix_text
from labs.store.home import Store

Cell = dict[str, str]
"""Each axis's value."""


class CellRun(RunResult):
    cell: Cell
    group: str | None


class CellNotStarted(Result):
    """The main attributes of a run, for a cell with no snapshot."""

    cell: Cell
    group: str | None

    def __init__(self, result: groups.CellOutcome) -> None:
        self.id = self.verdict = self.engine = None
        self.status, self.reason = "interrupted" if result.is_interrupted else "error", result.problem
        self.tools: dict[str, str] = {}
        self.steps = self.errors = self.artifacts = ()
        self.tests = TestCounts()


class Group(Struct, frozen=True):
    name: str
    kind: str
    headline: str
    cells: list[Cell]
    runs: list[str]


class NotRun(Struct, frozen=True):
    cell: Cell
    reason: str


class MatrixResult(Result):
    def __init__(self, store: Store, sweep: Sweep, *, is_interrupted: bool) -> None:
        view = MatrixView(sweep)

        def cell(result: groups.CellOutcome) -> Cell:
            pairs = zip(view.axes, result.cell.values, strict=True)
            return {axis.key: value.removeprefix("==") if axis.tool else value for axis, value in pairs}

        self._store, self._sweep, self._is_interrupted = store, sweep, is_interrupted
        self.axes, self.held = [axis.key for axis in view.axes], sweep.matrix.held
        self.runs = [CellRun(store, r.snapshot) if r.snapshot else CellNotStarted(r) for r in sweep.results]
        for run, result in zip(self.runs, sweep.results, strict=True):
            run.cell, run.group = cell(result), None if result.problem else view.mark(result)
            if result.problem and run.status == "passed":  # with another tool than the one that was swept
                run.status, run.verdict, run.reason = "error", None, result.problem
        self.groups = [
            Group(
                name=mark,
                kind=group.kind,
                headline=group.headline,
                cells=[cell(result) for result in group.results],
                runs=[result.snapshot.id for result in group.results if result.snapshot],
            )
            for mark, group in view.groups
        ]
        self.not_run = [NotRun(cell(result), result.problem) for result in sweep.not_run]

    @property
    def exit_status(self) -> int:
        if self._is_interrupted:
            return Cancelled.exit_status
        return 1 if self._sweep.unexpected else LabError.exit_status if self.not_run else 0

    def text(self) -> str:
        return matrix_text(self._sweep)

    def markdown(self) -> str:
        return matrix_markdown(self._sweep)

    def junit(self) -> str:
        from labs.report import ci

        return ci.junit(self._store, ci.matrix_entries(self._sweep))

    def annotations(self) -> list[str]:
        """The errors as GitHub Actions' workflow commands."""
        from labs.report import ci

        return ci.error_annotations(self._store, ci.matrix_entries(self._sweep))

    def html(self) -> str:
        from labs.report.html import matrix_page

        return matrix_page(self._store, self._sweep)
