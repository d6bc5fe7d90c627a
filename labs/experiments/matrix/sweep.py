"""Running a matrix's cells."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from labs.compilers import DRIVERS
from labs.diagnostics.signature import headline
from labs.executors.choice import Executor
from labs.experiments.matrix.cells import Cell, Matrix
from labs.experiments.matrix.groups import CellOutcome, Group, group_results
from labs.jobs.job import Job, RunOptions
from labs.model.errors import INTERRUPTS, LabError, UsageError
from labs.runner.lock_file import add_to_lock
from labs.runner.tool_use import why_refused, why_unused
from labs.runner.verdict import signature
from labs.store.context import Context
from labs.trials.batch import Batch

_INTERRUPTED = "Interrupted."


class Sweep(Struct, frozen=True):
    matrix: Matrix
    results: Sequence[CellOutcome]
    groups: Sequence[Group]

    @property
    def not_run(self) -> list[CellOutcome]:
        return [result for result in self.results if result.problem]

    @property
    def unexpected(self) -> list[CellOutcome]:
        return [r for r in self.results if not r.problem and r.snapshot and not r.snapshot.as_expected]


def run_matrix(ctx: Context, matrix: Matrix, options: RunOptions, executor: Executor) -> Sweep:
    """After Ctrl-C it gives what was finished, with `ctx.cancel` set."""
    batch = Batch(ctx, executor)
    jobs = {cell.values: batch.freeze(cell.job, options) for cell in matrix.cells if cell.job}
    done: dict[tuple[str, ...], CellOutcome] = {}
    counter = itertools.count(1)

    def work(cell: Cell) -> None:
        job = jobs.get(cell.values)
        refused = CellOutcome(cell, problem=cell.problem, is_refused=True)
        result = _run(batch, cell, job, options, matrix.swept_tools(cell)) if job else refused
        done[cell.values] = result
        if not ctx.cancel.is_set():
            said = headline(result.failure) if result.failure else "could not run" if result.problem else "passed"
            ctx.observer.note(f"[{next(counter)}/{len(matrix.cells)}] {matrix.label(cell)}: {said}")

    try:
        batch.each(work, matrix.cells)
    except INTERRUPTS:
        ctx.cancel.set()
    results = [
        done.get(cell.values) or CellOutcome(cell, problem=_INTERRUPTED, is_interrupted=True)
        for cell in matrix.cells
    ]
    if all(result.is_refused for result in results):  # it is the command or the recipe that is wrong
        raise UsageError(results[0].problem)
    return Sweep(matrix, results, group_results(results))


def _run(batch: Batch, cell: Cell, job: Job, options: RunOptions, swept: Sequence[str]) -> CellOutcome:
    ctx = batch.ctx
    try:
        snapshot = batch.run(replace(job, lock_path=None), options)
    except (LabError, OSError) as error:
        return CellOutcome(cell, problem=str(error), is_refused=isinstance(error, UsageError))
    # Here and not in the run, which may happen on a machine that cannot see the lock.
    if job.lock_path:
        add_to_lock(ctx, job.lock_path, snapshot.lock)
    if snapshot.status in ("error", "interrupted"):
        return CellOutcome(
            cell,
            snapshot,
            problem=snapshot.reason or _INTERRUPTED,
            is_interrupted=snapshot.status == "interrupted",
        )
    if refused := why_refused(ctx.store, snapshot):
        return CellOutcome(cell, snapshot, problem=refused)
    for tool in swept if snapshot.status == "passed" else ():
        if unused := why_unused(snapshot, tool):
            advice = "\nA Makefile that sets CC or CXX needs `make CC=$CC CXX=$CXX`." if tool in DRIVERS else ""
            return CellOutcome(cell, snapshot, problem=unused + advice)
    return CellOutcome(cell, snapshot, signature(ctx.store, snapshot))
