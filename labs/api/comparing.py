"""`lab matrix` and `lab verify`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from labs.api.call import Call, Commands, Options, Reference, Sets, StrPath, assignments
from labs.api.results.base import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from labs.api.results.matrix import MatrixResult
    from labs.api.results.verify import VerifyResult
    from labs.experiments.matrix.cells import Matrix

Axes = Mapping[str, Sequence[object]] | Sequence[str]
"""{"gcc": ["11", "14"], "cmake": "all"} or ["gcc=11,14", "cmake=all"]."""


class PlannedCell(Struct, frozen=True):
    label: str
    problem: str | None


class MatrixPlan(Result, Struct, eq=False):
    cells: list[PlannedCell]


class Comparing(Commands):
    def matrix(
        self,
        recipe: Reference,
        axes: Axes = (),
        *,
        exclude: Sequence[str] = (),
        set: Sets = (),
        source: StrPath | None = None,
        until: str | None = None,
        jobs: int | None = None,
        executor: str | None = None,
        **options: Unpack[Options],
    ) -> MatrixResult:
        """Run a recipe under each combination of the axes, or of its own [matrix], and group the failures."""
        from labs.api.results.matrix import MatrixResult
        from labs.executors.choice import executor_for
        from labs.experiments.matrix.sweep import run_matrix

        with self._call(options) as call:
            ctx, matrix, where = (
                call.ctx,
                _planned(call, recipe, axes, exclude, set, source),
                call.run_options(until),
            )
            sweep = run_matrix(ctx, matrix, where, executor_for(ctx, executor, jobs, where))
            return call.finished(MatrixResult(call.store, sweep, is_interrupted=ctx.cancel.is_set()))

    def plan_matrix(
        self,
        recipe: Reference,
        axes: Axes = (),
        *,
        exclude: Sequence[str] = (),
        set: Sets = (),
        source: StrPath | None = None,
        **options: Unpack[Options],
    ) -> MatrixPlan:
        """List the combinations that `matrix` would run, as `--dry-run` does."""
        with self._call(options) as call:
            matrix = _planned(call, recipe, axes, exclude, set, source)
        return MatrixPlan(
            [PlannedCell(" ".join((matrix.label(c), *matrix.held)), c.problem or None) for c in matrix.cells]
        )

    def verify(
        self,
        recipe: Reference,
        *,
        vary: Sequence[str] | None = None,
        set: Sets = (),
        source: StrPath | None = None,
        until: str | None = None,
        **options: Unpack[Options],
    ) -> VerifyResult:
        """Build twice and compare the artifacts. `vary` names what differs: by default clock, order and cpus."""
        from labs.api.results.verify import VerifyResult
        from labs.experiments.verify.builds import verify
        from labs.experiments.verify.conditions import VARIATIONS

        with self._call(options) as call:
            job, where = call.job(recipe, set, source), call.run_options(until)
            found = verify(call.ctx, job, where, VARIATIONS if vary is None else vary)
            return call.finished(VerifyResult(call.store, found))


def _planned(
    call: Call, recipe: Reference, axes: Axes, exclude: Sequence[str], sets: Sets, source: StrPath | None
) -> Matrix:
    from labs.experiments.matrix.cells import plan_matrix

    folder = None if source is None else Path(source)
    return plan_matrix(
        call.ctx, call.job(recipe), assignments(axes), exclude=exclude, sets=assignments(sets), source=folder
    )
