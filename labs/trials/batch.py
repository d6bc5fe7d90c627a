"""Running many jobs for one question: side by side, on sources that are read once, reusing earlier runs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from labs.executors.choice import Executor, LocalExecutor
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError
from labs.model.snapshot import Snapshot
from labs.runner.resolve import freeze_sources
from labs.runner.stages import Resolved
from labs.store import cache, runs
from labs.store.context import Context
from labs.store.home import Store, digest
from labs.store.parallel import in_parallel

A = TypeVar("A")
B = TypeVar("B")


class Batch:
    def __init__(self, ctx: Context, executor: Executor) -> None:
        self.ctx, self.executor, self.width = ctx, executor, executor.workers
        self._frozen: list[Job] = []

    def freeze(self, job: Job, options: RunOptions) -> Job:
        """The job with its sources as this batch first read them, so that an edit or a push changes no run."""
        for earlier in self._frozen:
            job = job.with_pins_from(earlier)
        if job.recipe.sources.keys() - {record.dest for record in job.stored}:
            with contextlib.suppress(LabError, OSError):  # the job's own run will say why
                job = freeze_sources(self.ctx, job, options)
                self._frozen.append(job)
        return job

    def each(self, work: Callable[[A], B], items: Iterable[A]) -> list[B]:
        """Call `work` on as many items at once as the executor has room for."""
        return in_parallel(self.ctx, work, items, self.width)

    def run(self, job: Job, options: RunOptions) -> Snapshot:
        """Run a job. If that is interrupted, the batch starts no other."""
        self.ctx.check_cancel()
        snapshot = self.executor.run(job, options)
        if snapshot.status == "interrupted":
            self.ctx.cancel.set()
        return snapshot

    def key(self, resolved: Resolved) -> str:
        """What runs must share to stand in for each other: their inputs, engine and processors."""
        return digest(resolved.inputs, self._place(resolved))

    def _place(self, resolved: Resolved) -> object:
        if isinstance(self.executor, LocalExecutor):
            engine = resolved.backend.engine()
            return engine.name, processors(engine.facts())
        # Which machine of a pool takes a job is not known beforehand, so only that pool's own runs count.
        settings = self.ctx.settings
        return type(self.executor).__name__, repr(settings.hosts), repr(settings.slurm), resolved.options.engine

    def earlier(self, resolved: Resolved) -> list[Snapshot]:
        """The runs of these inputs that may stand in for a new one."""
        store = self.ctx.store
        names = cache.get(store, "attempts", self.key(resolved), list[str]) or ()
        found = [_whole_run(store, name) for name in names]
        newest = runs.run_with_inputs(store, resolved.inputs)
        if newest and (newest.engine, processors(newest.host)) == self._place(resolved):
            found.append(newest)
        return list({run.id: run for run in found if run and not run.incremental}.values())

    def remember(self, key: str, snapshots: Iterable[Snapshot]) -> None:
        """Keep all the runs with this `key` for `earlier`. The store itself knows only the newest."""
        store = self.ctx.store
        cache.put(store, "attempts", key, [runs.run_folder(store, snapshot).name for snapshot in snapshots])


def processors(host: Mapping[str, str]) -> dict[str, str]:
    """The number and kind of a machine's processors, from its facts."""
    return {name: value for name, value in host.items() if name == "arch" or name.startswith("cpu")}


def _whole_run(store: Store, name: str) -> Snapshot | None:
    try:
        snapshot = runs.load_run(store, name)
    except UsageError:
        return None
    return snapshot if all(runs.log_path(store, snapshot, step).exists() for step in snapshot.steps) else None
