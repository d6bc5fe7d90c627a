"""Guessing a commit's outcome from an incremental build in one work tree. A guess only steers a search."""

from __future__ import annotations

import contextlib
import functools
import re
from pathlib import Path

from msgspec.structs import replace

from labs.buildsystems.known import action_of
from labs.executors.choice import LocalExecutor
from labs.jobs.job import Job
from labs.model.errors import LabError
from labs.model.plan import Plan
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, supports
from labs.runner.editing.incremental import Incremental, adopt_left_tree
from labs.runner.resolve import resolve
from labs.store import cache
from labs.store.context import Context
from labs.store.folders import remove_tree
from labs.store.home import digest
from labs.trials.probes import Probe, ProbeOutcome, Prober, Trial

# Below this, a whole run costs little more than a guess.
_WORTH_IT_SECONDS = 2


class _Steering(Incremental, frozen=True, kw_only=True):
    skipped: tuple[str, ...] = ()

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        steps = tuple(step for step in plan.steps if step.name not in self.skipped)
        return super().change_plan(ctx, job, replace(plan, steps=steps))


def suits_kept_tree(prober: Prober, failed: Snapshot) -> bool:
    is_slow = sum(step.seconds for step in failed.steps) > _WORTH_IT_SECONDS
    is_here = isinstance(prober.batch.executor, LocalExecutor)
    return is_slow and is_here and supports(failed.recipe, Feature.INCREMENTAL)


class KeptTree:
    """The work tree that the failed run left, into which each commit's files are brought in turn."""

    def __init__(self, prober: Prober, failed: Snapshot, cleanup: contextlib.ExitStack) -> None:
        self.prober, self.ctx, self.failed, self.cleanup = prober, prober.ctx, failed, cleanup
        self._is_among_broken = False
        """Whether the last commit really failed in another way, as its neighbours then may."""
        before = {step.name for step in failed.steps[:-1]}
        self._skipped = tuple(
            s.name for s in failed.recipe.steps if s.name in before and _seems_to_configure(s.run)
        )

    def guess(self, trial: Trial) -> Probe:
        try:
            outcome = self._outcome(trial)
        except LabError:  # a whole run will say why
            outcome = "unusable"
        return Probe(trial.name, outcome, reason="by an incremental build")

    def _outcome(self, trial: Trial) -> ProbeOutcome:
        store, prober, job = self.ctx.store, self.prober, trial.make()
        key = digest(prober.batch.key(resolve(self.ctx, job, trial.options)), "incremental", str(prober.failure))
        if not prober.policy.fresh and (known := cache.get(store, "tree-guesses", key, list[ProbeOutcome])):
            return known[0]
        skipped = self._skipped if self._folder.exists() else ()
        outcome = self._run(trial, job, skipped)
        if outcome == "other" and not self._is_among_broken:
            outcome = self._second_opinion(trial, job, has_skipped=bool(skipped))
        self._is_among_broken = outcome == "other"
        if outcome != "unusable":
            cache.put(store, "tree-guesses", key, [outcome])
        return outcome

    def _second_opinion(self, trial: Trial, job: Job, *, has_skipped: bool) -> ProbeOutcome:
        """Another failure may come from what the tree holds. So configure again, and then build afresh."""
        if has_skipped and (outcome := self._run(trial, job, ())) != "other":
            return outcome
        outcome = self.prober.probe(trial).outcome
        if outcome != "other":
            remove_tree(self._folder)
        return outcome

    def _run(self, trial: Trial, job: Job, skipped: tuple[str, ...]) -> ProbeOutcome:
        extensions = (*trial.options.extensions, _Steering(folder=str(self._folder), skipped=skipped))
        options = replace(trial.options, until=self.failed.steps[-1].name, extensions=extensions)
        return self.prober.outcome_of(self.prober.run(job, options))

    @functools.cached_property
    def _folder(self) -> Path:
        folder = self.cleanup.enter_context(self.ctx.store.scratch()) / "kept"
        adopt_left_tree(self.ctx, self.failed, folder)
        return folder


def _seems_to_configure(script: str) -> bool:
    """Such a step is slow, and the build usually runs it again by itself when it needs to."""
    actions = {action_of(command.split()) for command in re.split(r"\n|&&|;", script.replace("\\\n", " "))}
    return "configure" in actions and actions.isdisjoint(("build", "test"))
