"""Running a matrix's cells."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from labs.diagnostics.signature import headline
from labs.executors.choice import Executor
from labs.experiments.matrix.cells import Cell, Matrix
from labs.experiments.matrix.groups import Group, Result, group_results
from labs.inputs.locker import Locker
from labs.inputs.sources import read_source
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError
from labs.model.lock import Entry
from labs.model.snapshot import SourceRecord
from labs.runner.resolve import add_to_lock
from labs.runner.verdict import signature
from labs.store.context import Context
from labs.store.home import digest
from labs.store.parallel import in_parallel

INTERRUPTED = "Interrupted."


@dataclass(frozen=True)
class Sweep:
    matrix: Matrix
    results: Sequence[Result]
    groups: Sequence[Group]

    @property
    def not_run(self) -> list[Result]:
        return [result for result in self.results if result.problem]

    @property
    def unexpected(self) -> list[Result]:
        return [r for r in self.results if not r.problem and r.snapshot and not r.snapshot.as_expected]


def run_matrix(ctx: Context, matrix: Matrix, options: RunOptions, executor: Executor) -> Sweep:
    """After Ctrl-C it gives what was finished, with `ctx.cancel` set."""
    jobs = _with_sources(ctx, matrix.cells, options)
    done: dict[tuple[str, ...], Result] = {}
    counter = itertools.count(1)

    def work(cell: Cell) -> None:
        if ctx.cancel.is_set():
            return
        job = jobs.get(cell.values)
        refused = Result(cell, problem=cell.problem, is_refused=True)
        result = done[cell.values] = _run(ctx, cell, job, options, executor) if job else refused
        if not ctx.cancel.is_set():
            said = headline(result.failure) if result.failure else "could not run" if result.problem else "passed"
            ctx.observer.note(f"[{next(counter)}/{len(matrix.cells)}] {matrix.label(cell)}: {said}")

    try:
        in_parallel(ctx, work, matrix.cells, executor.workers)
    except KeyboardInterrupt:
        ctx.cancel.set()
    results = [done.get(cell.values) or Result(cell, problem=INTERRUPTED) for cell in matrix.cells]
    if all(result.is_refused for result in results):  # it is the command or the recipe that is wrong
        raise UsageError(results[0].problem)
    return Sweep(matrix, results, group_results(results))


def _run(ctx: Context, cell: Cell, job: Job, options: RunOptions, executor: Executor) -> Result:
    try:
        snapshot = executor.run(replace(job, lock_path=None), options)
    except (LabError, OSError) as error:
        return Result(cell, problem=str(error), is_refused=isinstance(error, UsageError))
    # Here and not in the run, which may happen on a machine that cannot see the lock.
    if job.lock_path:
        add_to_lock(ctx, job.lock_path, snapshot.lock)
    if snapshot.status in ("error", "interrupted"):
        return Result(cell, snapshot, problem=snapshot.reason or INTERRUPTED)
    return Result(cell, snapshot, signature(ctx.store, snapshot))


def _with_sources(ctx: Context, cells: Sequence[Cell], options: RunOptions) -> dict[tuple[str, ...], Job]:
    """Each source is read once, before any cell runs, so that an edit or a push meanwhile changes no cell."""
    ctx.store.lease()
    read: dict[str, tuple[SourceRecord, dict[str, Entry]] | None] = {}
    jobs = {}
    for cell in cells:
        if (job := cell.job) is None:
            continue
        for dest, source in job.recipe.sources.items():
            if any(record.dest == dest for record in job.stored):
                continue
            key = digest(dest, source)
            if key not in read:
                read[key] = None
                locker = Locker(ctx, job.lock, frozen=options.locked)
                with contextlib.suppress(LabError, OSError):  # the cell's own run will say why
                    read[key] = read_source(ctx, locker, job.access(ctx), dest, source), locker.used
            if found := read[key]:
                lock = replace(job.lock, entries={**job.lock.entries, **found[1]})
                job = replace(job, stored=(*job.stored, found[0]), lock=lock)
        jobs[cell.values] = job
    return jobs
