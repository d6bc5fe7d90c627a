"""Sorting a matrix's results into those that passed, each distinct failure, and those that could not run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from labs.diagnostics.signature import cannot_tell, headline, is_silent, same_diagnostic, same_failure
from labs.experiments.matrix.cells import Cell
from labs.model.findings import Signature
from labs.model.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Result:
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


@dataclass
class Group:
    kind: Literal["passed", "failure", "unreadable"]
    """Unreadable failures left nothing to compare by: they are listed together, and are not known to be one."""
    results: list[Result] = field(default_factory=list)

    @property
    def failures(self) -> list[Signature]:
        return [result.failure for result in self.results if result.failure]

    @property
    def headline(self) -> str:
        """For failures, an error that all of them have, if there is one."""
        if not self.failures:
            return "passed"
        first, *others = self.failures
        shared = (
            error
            for error in first.errors
            if all(any(same_diagnostic(error, theirs) for theirs in other.errors) for other in others)
        )
        error = next(shared, None)
        return headline(replace(first, errors=(error,)) if error else first)


def group_results(results: Sequence[Result]) -> list[Group]:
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
