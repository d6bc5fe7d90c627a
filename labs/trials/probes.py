"""Running a job, or finding it already run, and saying whether it shows the failure in question."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from labs.diagnostics.signature import headline, may_hide
from labs.executors.choice import Executor
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, Trouble, UsageError, trouble_of
from labs.model.findings import Signature
from labs.model.recipe import Collect, Step
from labs.model.snapshot import FAILURES, Snapshot
from labs.model.units import format_duration
from labs.platforms.features import Feature, supports
from labs.runner.keep_going import KeepGoing, may_lie_ahead
from labs.runner.resolve import resolve
from labs.runner.tool_use import why_unused
from labs.runner.verdict import signature
from labs.store.context import Context
from labs.trials.batch import Batch
from labs.trials.chance import RunCounts, total
from labs.trials.failure import Failure
from labs.trials.repeated_step import repeated_step, step_counts
from labs.trials.saved_builds import SavedBuilds

ProbeOutcome = Literal["good", "bad", "other", "unusable"]

_RESUME = "Mend that, and run the same command: the finished probes are reused."


class Trial(Struct, eq=False):
    """A job to try, and its runs so far."""

    name: str
    make: Callable[[], Job]
    options: RunOptions
    swept: str | None = None
    """The tool that is being tried. A pass in which it never ran says nothing of it."""
    runs: list[Snapshot] = []
    is_reused: bool = True
    error: LabError | None = None
    """Why the job could not be resolved."""


class Probe(Struct, frozen=True):
    """What a trial's runs say."""

    version: str
    outcome: ProbeOutcome
    snapshot: Snapshot | None = None
    """The run that decided it. None if the job could not be resolved, or only one command was tried."""
    cached: bool = False
    reason: str = ""
    """The failure, or why there could be no verdict."""
    counts: RunCounts = RunCounts()
    trouble: Trouble | None = None

    @property
    def runs(self) -> int:
        return self.counts.shown + self.counts.missed

    @property
    def flaky(self) -> bool:
        return self.counts.is_flaky

    def __str__(self) -> str:
        run, text = self.snapshot, str(self.outcome)
        text += f" (run {run.id}, {'reused' if self.cached else format_duration(run.seconds)})" if run else ""
        is_aside = self.outcome in ("other", "unusable") and self.reason
        return f"{text}: {self.reason.splitlines()[0]}" if is_aside else text


class Policy(Struct, frozen=True):
    repeat: int = 1
    fresh: bool = False
    never_reuse: Collection[str] = ()
    """The ids of runs."""


class Prober:
    def __init__(self, ctx: Context, executor: Executor, policy: Policy) -> None:
        self.ctx, self.batch, self.policy = ctx, Batch(ctx, executor), policy
        self.failure: Failure | None = None
        """Until it is known, any failure is the one."""
        self.canary: tuple[Job, RunOptions] | None = None
        """A job that is known to run, by which to tell a broken machine from a broken candidate."""
        self.builds: SavedBuilds | None = None
        """Set once it is known that a step will have to be repeated."""
        self._example: Signature | None = None
        self._outcomes: dict[str, ProbeOutcome] = {}
        self._kept: dict[str, list[Snapshot]] = {}

    def follow(self, failure: Failure) -> None:
        self.failure, self._example, self._outcomes = failure, failure.signature or failure.example, {}

    def probe(self, trial: Trial) -> Probe:
        """Run it up to `repeat` times, until the failure shows."""
        try:
            job = trial.make()
            key = self._recall(trial, job, trial.options)
            while len(trial.runs) < self.policy.repeat and not {"bad", "unusable"} & self._seen(trial):
                self._add(trial, key, self._run_saving_build(trial, job))
            if self._seen(trial) == {"other"} and self._may_hide(job, trial.runs[0]):
                self._run_once(trial, job, _keeping_going(trial.options))
        except LabError as error:
            # Until something has run, the fault is more likely the recipe's than the candidate's.
            if isinstance(error, UsageError) and self.canary is None:
                raise
            trial.error = error
        return self.verdict(trial)

    def build_past_errors(self, trial: Trial) -> Snapshot:
        """A run in which make and Ninja build all that they can. It is not counted among the trial's runs."""
        other = Trial(trial.name, trial.make, trial.options)
        self._run_once(other, trial.make(), _keeping_going(trial.options))
        return other.runs[0]

    def repeat_whole(self, trial: Trial, times: int, *, until_failure: bool) -> None:
        job = trial.make()
        key = self._recall(trial, job, trial.options)
        while times > 0 and not (until_failure and "bad" in self._seen(trial)):
            count = min(times, self.batch.width)
            for snapshot in self.batch.each(lambda _: self.run(job, trial.options), range(count)):
                if snapshot.status == "error":
                    raise LabError(f"Stopped while repeating {trial.name}: {snapshot.reason}", _RESUME)
                self._add(trial, key, snapshot)
            times -= count

    def repeat_step(self, trial: Trial, step: str, times: int, *, until_failure: bool) -> bool:
        """Repeat one step, on a saved build or a new one. False if the step then ends in some third way."""
        job, before = trial.make(), len(trial.runs)
        saved = self.builds.of(trial, step) if self.builds else None
        repeated = repeated_step(step, times, until_failure=until_failure)
        extensions = (*trial.options.extensions, *([saved] if saved else []), repeated)
        options = replace(trial.options, until=step, extensions=extensions)
        self._run_once(trial, job, options)
        usable = [run for run in trial.runs[before:] if self.outcome_of(run) in ("good", "bad")]
        trial.runs[before:] = usable
        return bool(usable)

    def rerun(self, trial: Trial) -> Snapshot:
        """Make one more whole run, for the sake of its work tree."""
        self.repeat_whole(trial, 1, until_failure=False)
        return trial.runs[-1]

    def verdict(self, trial: Trial) -> Probe:
        if error := trial.error:
            return Probe(trial.name, "unusable", reason=error.cause, trouble=trouble_of(error))
        outcome = min(self._seen(trial), key=("bad", "good", "unusable", "other").index)
        snapshot = next(run for run in trial.runs if self.outcome_of(run) == outcome)
        seen = signature(self.ctx.store, snapshot)
        reason = headline(seen) if seen else snapshot.reason
        if outcome == "good" and trial.swept and (unused := why_unused(snapshot, trial.swept)):
            outcome, reason = "unusable", unused
        counts = total(self.counts_by_run(trial))
        return Probe(trial.name, outcome, snapshot, trial.is_reused, reason, counts, snapshot.trouble)

    def counts_by_run(self, trial: Trial) -> list[RunCounts]:
        """The counts of each run. Another failure may hide this one, so it counts only if none got further."""
        outcomes = [self.outcome_of(run) for run in trial.runs]
        missing = "good" if "good" in outcomes else "other"

        def is_miss(run: Snapshot, outcome: ProbeOutcome) -> bool:
            # A build that stopped short of the failure, which one that went on then showed, has not missed it.
            is_cut_short = outcome == "other" and "bad" in outcomes and self._may_hide(trial.make(), run)
            return outcome == missing and not is_cut_short

        return [
            RunCounts(*(step_counts(run) or (int(outcome == "bad"), int(is_miss(run, outcome)))))
            for run, outcome in zip(trial.runs, outcomes, strict=True)
        ]

    def require_working_machine(self, probe: Probe) -> None:
        """Raise if it was the machine that made this probe unusable, for it would make all the rest so too."""
        if probe.outcome != "unusable" or self.canary is None:
            return
        if probe.trouble == "disk-full":
            raise LabError(f"Stopped at {probe.version}: {probe.reason}", _RESUME)
        if probe.snapshot is not None and probe.snapshot.status == "error":
            job, options = self.canary
            steps = (Step(name="check the machine", run="exit 0"),)
            idle = replace(job.recipe, source=None, inputs=(), steps=steps, collect=Collect(), expect=None)
            check = self.run(
                replace(job, recipe=idle, stored=(), expected_failure=None), replace(options, until=None)
            )
            if check.status != "passed":
                raise LabError(f"Stopped, as this machine can no longer run anything: {check.reason}", _RESUME)

    def _recall(self, trial: Trial, job: Job, options: RunOptions) -> str:
        """Give the trial the runs that were made of this job before, and return the key that they have."""
        resolved = resolve(self.ctx, job, options)
        key = self.batch.key(resolved)
        if key not in self._kept:
            earlier = [] if self.policy.fresh else self.batch.earlier(resolved)
            self._kept[key] = [run for run in earlier if run.id not in self.policy.never_reuse]
        held = {run.id for run in trial.runs}
        trial.runs += [run for run in self._kept[key] if run.id not in held]
        return key

    def _run_saving_build(self, trial: Trial, job: Job) -> Snapshot:
        if self.builds is None:
            return self.run(job, trial.options)
        save = self.builds.saving()
        snapshot = self.run(job, replace(trial.options, extensions=(*trial.options.extensions, save)))
        self.builds.keep(trial, self.outcome_of(snapshot), save)
        return snapshot

    def _run_once(self, trial: Trial, job: Job, options: RunOptions) -> None:
        """Add a run with other options than the trial's own: one that was made before, if it has not had it."""
        before, key = len(trial.runs), self._recall(trial, job, options)
        if len(trial.runs) == before:
            self._add(trial, key, self.run(job, options))

    def _may_hide(self, job: Job, run: Snapshot) -> bool:
        """Which error a parallel build meets first is a matter of timing, so another one does not settle it."""
        found, wanted = signature(self.ctx.store, run), self._example
        is_hidden = bool(found and may_hide(found, wanted)) if wanted else may_lie_ahead(self.ctx, job, run)
        return is_hidden and supports(run.recipe, Feature.KEEP_GOING)

    def _add(self, trial: Trial, key: str, snapshot: Snapshot) -> None:
        trial.runs.append(snapshot)
        trial.is_reused = False
        if snapshot.status in ("passed", "failed"):
            self._kept[key].append(snapshot)
            self.batch.remember(key, self._kept[key])

    def run(self, job: Job, options: RunOptions) -> Snapshot:
        snapshot = self.batch.run(job, options)
        self.ctx.check_cancel()
        return snapshot

    def _seen(self, trial: Trial) -> set[ProbeOutcome]:
        return {self.outcome_of(run) for run in trial.runs}

    def signature_of(self, snapshot: Snapshot) -> Signature | None:
        """That of a run which shows the failure, without its other errors."""
        found = signature(self.ctx.store, snapshot)
        return self.failure.within(found) if self.failure else found

    def outcome_of(self, snapshot: Snapshot) -> ProbeOutcome:
        if snapshot.status not in FAILURES:
            return "good" if snapshot.status == "passed" else "unusable"
        if snapshot.id not in self._outcomes:
            is_shown = self.failure is None or self.failure.shown_by(self.ctx.store, snapshot)
            self._outcomes[snapshot.id] = "bad" if is_shown else "other"
            if is_shown and self._example is None:
                self._example = self.signature_of(snapshot)
        return self._outcomes[snapshot.id]


def _keeping_going(options: RunOptions) -> RunOptions:
    return replace(options, extensions=(*options.extensions, KeepGoing()))
