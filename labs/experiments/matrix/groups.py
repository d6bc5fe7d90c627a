"""Sorting a matrix's results into those that passed, each distinct failure, and those that could not run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from labs.diagnostics.identity import same_diagnostic
from labs.diagnostics.signature import cannot_tell, headline, is_silent, same_failure
from labs.experiments.matrix.cells import Cell
from labs.model.findings import Diagnostic, Signature
from labs.model.plan import SOURCE_DIR
from labs.model.snapshot import Snapshot


class CellOutcome(Struct, frozen=True, eq=False):
    cell: Cell
    snapshot: Snapshot | None = None
    failure: Signature | None = None
    problem: str = ""
    """Why it could not run, or was not run to its end."""
    is_refused: bool = False
    is_interrupted: bool = False

    @property
    def verdict(self) -> str | None:
        return self.snapshot.verdict if self.snapshot else None


class Group(Struct):
    kind: Literal["passed", "failure", "unreadable"]
    """Unreadable failures left nothing to compare by: they are listed together, and are not known to be one."""
    results: list[CellOutcome] = []

    @property
    def failures(self) -> list[Signature]:
        return [result.failure for result in self.results if result.failure]

    @property
    def headline(self) -> str:
        """The failures in one line: an error that all of them have, if there is one."""
        if not self.failures:
            return "passed"
        first, error = self.failures[0], self.shared_error
        return headline(replace(first, errors=(error,)) if error else first)

    @property
    def place(self) -> str:
        """The file and line of the headline's error, or nothing."""
        error = self.shared_error
        if error is None or not error.file or error.message[:100] not in self.headline:
            return ""
        file = error.file.removeprefix(f"{SOURCE_DIR}/")
        return f"{file}:{error.line}" if error.line else file

    @property
    def shared_error(self) -> Diagnostic | None:
        if not self.failures:
            return None
        first, *others = self.failures
        shared = (
            error
            for error in first.errors
            if all(any(same_diagnostic(error, theirs) for theirs in other.errors) for other in others)
        )
        return next(shared, None)


def group_results(results: Sequence[CellOutcome]) -> list[Group]:
    """Passes first. Every two failures in a group are the same, so one with two errors joins no two others."""
    passed = [result for result in results if not result.problem and not result.failure]
    groups: list[Group] = []
    for result in results:
        if (failure := result.failure) is None:
            continue
        fitting = [
            group
            for group in groups
            if group.results[0].verdict == result.verdict
            and all(same_failure(failure, other) or cannot_tell(failure, other) for other in group.failures)
        ]
        if not fitting:
            groups.append(Group("unreadable" if is_silent(failure) else "failure"))
        best = max(fitting, key=lambda group: _starts_alike(failure, group.failures[0]), default=groups[-1])
        best.results.append(result)
    return [Group("passed", passed), *groups] if passed else groups


def _starts_alike(a: Signature, b: Signature) -> bool:
    return bool(a.errors and b.errors and same_diagnostic(a.errors[0], b.errors[0]))
