"""Testing a search's answer for chance, with whole runs or with the failing step alone."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence
from typing import Literal

from labs.executors.choice import LocalExecutor
from labs.model.snapshot import Snapshot, StepResult
from labs.platforms.features import Feature, supports
from labs.trials.chance import MOST_RUNS, RunCounts, next_repeats, total
from labs.trials.failure import is_deterministic
from labs.trials.probes import Prober, Trial
from labs.trials.saved_builds import SavedBuilds

ChanceResult = Literal["stands", "overturned", "too rare"]

TOO_RARE = "The failure shows so rarely that lab cannot tell a pass from luck. Make the step loop over the test."

_TRIES, _PATIENCE_SECONDS = 10, 60
_QUICK_BUILD_SECONDS = 2
_MOST_MISSES = 64


class Repeater:
    def __init__(self, prober: Prober) -> None:
        self.prober = prober
        self._is_step_enough = True

    def prepare_for(self, failed: Snapshot, cleanup: contextlib.ExitStack) -> None:
        """Have the probes save their builds, if this failure will be tested for chance by its step alone."""
        prober, step = self.prober, failed.failed_step
        if prober.builds or step is None or is_deterministic(prober.signature_of(failed)):
            return
        if isinstance(prober.batch.executor, LocalExecutor) and _has_slow_build(failed, step):
            folder = cleanup.enter_context(prober.ctx.store.scratch())
            prober.builds = SavedBuilds(folder, step.name, prober.batch.width)

    def provoke(self, trial: Trial) -> None:
        """Repeat a trial that was said to fail and has passed, for a minute at most."""
        failure, run = self.prober.failure, self.prober.verdict(trial).snapshot
        if run is None or not run.steps or (failure and is_deterministic(failure.signature)):
            return
        step = next((step for step in run.steps if failure and step.name == failure.step), run.steps[-1])
        times = min(_TRIES - len(trial.runs), int(_PATIENCE_SECONDS / max(step.seconds, 0.01)))
        if times > 0:
            self.prober.ctx.observer.note(f"It passed. Trying it up to {times} more times, in case it is flaky")
            self._repeat(trial, run, step, times, until_failure=True)

    def test(
        self, goods: Sequence[Trial], bad: Trial, everything: Collection[Trial], *, may_race: bool
    ) -> ChanceResult:
        """Repeat the two sides of a boundary until it stands, or one of the `goods` shows the failure."""
        prober = self.prober
        failed = prober.verdict(bad).snapshot
        assert failed and failed.failed_step
        is_certain = is_deterministic(prober.signature_of(failed)) and not may_race
        if is_certain and not any(each.is_flaky for each in self._counts(everything).values()):
            return "stands"
        spent = 0
        for good in goods:
            while True:
                counts = self._counts(everything)
                if counts[good].shown:
                    return "overturned"
                others = [each for trial, each in counts.items() if trial is not bad]
                repeats = next_repeats(counts[good], counts[bad], others)
                if repeats is None:
                    break
                spent += repeats.times
                is_one_off = total(list(counts.values())).shown == 1 and counts[bad].missed >= _MOST_MISSES
                if spent > MOST_RUNS or is_one_off:
                    return "too rare"
                trial = good if repeats.side == "good" else bad
                prober.ctx.observer.note(f"Testing for chance: {repeats.times} more of {trial.name}")
                self._repeat(trial, failed, failed.failed_step, repeats.times, until_failure=trial is good)
        return "stands"

    def _counts(self, trials: Collection[Trial]) -> dict[Trial, RunCounts]:
        by_run = {trial: self.prober.counts_by_run(trial) for trial in trials}
        totals = {trial: total(runs) for trial, runs in by_run.items()}
        all_runs = [each for runs in by_run.values() for each in runs]
        if any(each.is_flaky for each in totals.values()) and not any(each.is_flaky for each in all_runs):
            # Builds have differed, and no step has on one build. The luck may be in the build: count builds.
            self._is_step_enough &= sum(each.shown > 1 for each in all_runs) < 2
            return {
                trial: total([RunCounts(min(each.shown, 1), min(each.missed, 1)) for each in runs])
                for trial, runs in by_run.items()
            }
        return totals

    def _repeat(self, trial: Trial, run: Snapshot, step: StepResult, times: int, *, until_failure: bool) -> None:
        """Run a trial again, whole or only its `step`. `run` shows what that step and those before it cost."""
        is_saved = bool(self.prober.builds and self.prober.builds.of(trial, step.name))
        is_step_enough = (
            self._is_step_enough
            and (is_saved or _has_slow_build(run, step))
            and step.status == run.status  # not when only the JUnit results failed
            and run.status in ("passed", "failed")
            and supports(run.recipe, Feature.REPLAYED_COMMANDS)
            and any(each.name == step.name for each in trial.make().recipe.steps)
        )
        if is_step_enough:
            self._is_step_enough = self.prober.repeat_step(trial, step.name, times, until_failure=until_failure)
        if not (is_step_enough and self._is_step_enough):
            self.prober.repeat_whole(trial, times, until_failure=until_failure)


def _has_slow_build(run: Snapshot, step: StepResult) -> bool:
    building = sum(earlier.seconds for earlier in run.steps[: run.steps.index(step)])
    return building > max(_QUICK_BUILD_SECONDS, step.seconds / 2)


def chance_remarks(prober: Prober, goods: Sequence[Trial], everything: Collection[Trial]) -> list[str]:
    """A sentence on how flaky the failure is, if it is."""
    seen = total([counts for trial in everything if (counts := total(prober.counts_by_run(trial))).shown])
    shown, missed = seen.shown, seen.missed
    if not missed or not goods:
        return []
    passes = min(prober.verdict(good).counts.missed for good in goods)
    return [
        f"The failure is flaky: where it exists, it showed in {shown} of {shown + missed} runs. "
        f"The good side of the answer passed {passes} times, which rules out luck."
    ]
