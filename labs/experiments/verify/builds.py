"""The two builds, and the answer."""

from __future__ import annotations

import time
from collections.abc import Collection

from msgspec import Struct
from msgspec.structs import replace

from labs.executors.choice import LocalExecutor
from labs.experiments.diff.artifacts import diff_artifacts
from labs.experiments.diff.result import Artifacts
from labs.experiments.verify.causes import identical_by_luck
from labs.experiments.verify.conditions import VARIATIONS, Conditions, Variation, choose_variation
from labs.experiments.verify.gaps import is_native, why_unverifiable
from labs.jobs.job import Job, RunOptions
from labs.model.errors import UsageError, did_you_mean
from labs.model.snapshot import Snapshot
from labs.runner.provision import provision
from labs.runner.resolve import backend_for, resolve
from labs.store.context import Context
from labs.trials.batch import Batch

_GAP_SECONDS = 2
"""A zip archive's times are this coarse."""


class Verification(Struct, frozen=True):
    runs: tuple[Snapshot, ...]
    """There is no second if the first did not pass, or made nothing."""
    variation: Variation
    artifacts: Artifacts
    notes: tuple[str, ...] = ()
    gap: str = ""
    """Why identical artifacts would prove nothing."""
    is_native: bool = False

    @property
    def is_compared(self) -> bool:
        return [run.status for run in self.runs] == ["passed", "passed"]

    @property
    def reproducible(self) -> bool:
        return self.is_compared and bool(self.artifacts.identical) and not (self.artifacts.differ or self.gap)


def verify(ctx: Context, job: Job, options: RunOptions, vary: Collection[str] = VARIATIONS) -> Verification:
    for name in set(vary) - set(VARIATIONS):
        raise UsageError(f"There is no variation {name!r}.", did_you_mean(name, VARIATIONS))
    if not job.recipe.collect.artifacts:
        raise UsageError(
            f"{job.name} collects no artifacts, so there is nothing to compare.",
            'Name them under [collect], as in artifacts = ["build/*.so"].',
        )
    # From a compiler cache, the second build would be a copy of the first.
    job = job.without_ccache()
    backend = backend_for(ctx, job, options)
    backend.engine()
    resolved = resolve(ctx, job, options, backend)
    variation, batch = choose_variation(ctx, provision(ctx, resolved), vary), Batch(ctx, LocalExecutor(ctx, 1))

    def build(conditions: Conditions, note: str) -> Snapshot:
        ctx.observer.note(note)
        return batch.run(resolved.job, replace(options, extensions=(replace(conditions, note=note),)))

    first = build(variation.first, "First build of `lab verify`")
    gap = why_unverifiable(ctx.store, first) if first.status == "passed" else ""
    if first.status != "passed" or not first.artifacts:
        return Verification((first,), variation, Artifacts(), gap=gap)
    time.sleep(_GAP_SECONDS)
    how = "".join(f"; {name}: {text}" for name, text in variation.varied.items())
    second = build(variation.second, f"Second build of `lab verify`{how}")
    if second.status != "passed":
        return Verification((first, second), variation, Artifacts())
    artifacts = diff_artifacts(ctx.store, first.artifacts, second.artifacts)
    notes = (*first.notes[1:], *identical_by_luck(ctx.store, first, artifacts.identical))
    if native := is_native(ctx.store, first):
        variation.not_varied["processor"] = (
            f"-march=native or its like compiles for this one ({first.host.get('cpu', 'unknown')}), "
            "and another gives other bytes"
        )
    return Verification((first, second), variation, artifacts, notes, gap, native)
