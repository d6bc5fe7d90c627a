"""Running a job, or finding it already run, and saying whether it shows the failure in question."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from labs.diagnostics.signature import cannot_tell, headline, is_silent, same_failure
from labs.executors.choice import Executor
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, Trouble, UsageError, trouble_of
from labs.model.findings import Signature
from labs.model.recipe import Collect, Expect, Step
from labs.model.snapshot import FAILURES, Snapshot
from labs.model.units import format_duration
from labs.runner.resolve import resolve
from labs.runner.verdict import judge, signature
from labs.store import runs
from labs.store.context import Context
from labs.store.home import Store
from labs.trials.batch import Batch

Outcome = Literal["good", "bad", "other", "unusable"]


@dataclass(frozen=True)
class Failure:
    """The failure that is followed: an [expect], or else a signature."""

    expect: Expect | None = None
    signature: Signature | None = None

    def __str__(self) -> str:
        if self.signature:
            return headline(self.signature)
        assert self.expect
        test = self.expect.test and f"the test {self.expect.test} fails"
        ending = "failure" if self.expect.status == "failed" else self.expect.status
        return self.expect.error or test or f"any {ending}"

    @property
    def step(self) -> str | None:
        return self.signature.step if self.signature else self.expect.step if self.expect else None

    def shown_by(self, store: Store, snapshot: Snapshot) -> bool:
        if self.signature is None:
            return judge(runs.run_folder(store, snapshot), snapshot, self.expect) == "reproduced"
        found, wanted = signature(store, snapshot), self.signature
        # All that is known of a silent failure is that it is silent, so that is what is followed.
        return found is not None and (same_failure(found, wanted) or cannot_tell(found, wanted))

    def caveats(self) -> list[str]:
        if not (self.signature and is_silent(self.signature)):
            return []
        return [
            f"The step {self.step!r} fails without a message, so lab followed just that: exit status "
            f"{self.signature.exit_code} in that step, and no message. If the step can fail so for more than one "
            "reason, make it print the reason."
        ]


@dataclass(frozen=True)
class Probe:
    version: str
    outcome: Outcome
    snapshot: Snapshot | None = None
    """The run that decided it. None if the job could not be resolved."""
    cached: bool = False
    reason: str = ""
    """The failure, or why there could be no verdict."""
    runs: int = 0
    flaky: bool = False
    """It both passed and showed the failure."""
    trouble: Trouble | None = None

    def __str__(self) -> str:
        run, text = self.snapshot, str(self.outcome)
        text += f" (run {run.id}, {'reused' if self.cached else format_duration(run.seconds)})" if run else ""
        is_aside = self.outcome in ("other", "unusable") and self.reason
        return f"{text}: {self.reason.splitlines()[0]}" if is_aside else text


@dataclass(frozen=True)
class Policy:
    repeat: int = 1
    fresh: bool = False
    never_reuse: Collection[str] = ()
    """The ids of runs."""


class Prober:
    def __init__(self, ctx: Context, executor: Executor, policy: Policy) -> None:
        self.ctx, self.batch, self.policy = ctx, Batch(ctx, executor), policy
        self.canary: tuple[Job, RunOptions] | None = None
        """A job that is known to run, by which to tell a broken machine from a broken candidate."""

    def probe(self, version: str, make: Callable[[], Job], options: RunOptions, failure: Failure | None) -> Probe:
        """Run up to `repeat` times, until the failure shows. With no `failure` yet, any is the one."""
        try:
            job = make()
            inputs = resolve(self.ctx, job, options).inputs
            earlier = [] if self.policy.fresh else self.batch.earlier(inputs, options)
            found = [snapshot for snapshot in earlier if snapshot.id not in self.policy.never_reuse]
            reused = len(found)
            verdicts = [self._outcome(snapshot, failure) for snapshot in found]
            while len(found) < self.policy.repeat and not {"bad", "unusable"} & set(verdicts):
                found.append(self._run(job, options))
                verdicts.append(self._outcome(found[-1], failure))
                if found[-1].status in ("passed", "failed"):
                    self.batch.remember(inputs, found)
        except LabError as error:
            # Until something has run, the fault is more likely the recipe's than the candidate's.
            if isinstance(error, UsageError) and self.canary is None:
                raise
            return Probe(version, "unusable", reason=error.cause, trouble=trouble_of(error))
        outcome = min(verdicts, key=("bad", "unusable", "other", "good").index)
        snapshot = found[verdicts.index(outcome)]
        seen = signature(self.ctx.store, snapshot)
        return Probe(
            version,
            outcome,
            snapshot,
            cached=len(found) == reused,
            reason=headline(seen) if seen else snapshot.reason,
            runs=len(found),
            flaky={"good", "bad"} <= set(verdicts),
            trouble=snapshot.trouble,
        )

    def require_working_machine(self, probe: Probe) -> None:
        """Raise if it was the machine that made this probe unusable, for it would make all the rest so too."""
        if probe.outcome != "unusable" or self.canary is None:
            return
        resume = "Mend that, and run the same command: the finished probes are reused."
        if probe.trouble == "disk-full":
            raise LabError(f"Stopped at {probe.version}: {probe.reason}", resume)
        if probe.snapshot is not None:
            job, options = self.canary
            steps = (Step(name="check the machine", run="exit 0"),)
            idle = replace(job.recipe, source=None, inputs=(), steps=steps, collect=Collect(), expect=None)
            check = self._run(
                replace(job, recipe=idle, stored=(), expected_failure=None), replace(options, until=None)
            )
            if check.status != "passed":
                raise LabError(f"Stopped, as this machine can no longer run anything: {check.reason}", resume)

    def _run(self, job: Job, options: RunOptions) -> Snapshot:
        snapshot = self.batch.run(job, options)
        self.ctx.check_cancel()
        return snapshot

    def _outcome(self, snapshot: Snapshot, failure: Failure | None) -> Outcome:
        if snapshot.status not in FAILURES:
            return "good" if snapshot.status == "passed" else "unusable"
        return "bad" if failure is None or failure.shown_by(self.ctx.store, snapshot) else "other"


def rejudged(store: Store, probe: Probe, failure: Failure) -> Probe:
    """A probe that was made before the failure to follow was known."""
    if probe.outcome == "bad" and probe.snapshot and not failure.shown_by(store, probe.snapshot):
        return dataclasses.replace(probe, outcome="other", flaky=False)
    return probe


def flakiness(probes: Collection[Probe], repeat: int, label: Callable[[str], str]) -> list[str]:
    flaky = [label(probe.version) for probe in probes if probe.flaky]
    if not flaky:
        return []
    passes = "one pass" if repeat == 1 else f"{repeat} passes"
    return [
        f"The failure is flaky: the same inputs both passed and failed at {', '.join(flaky)}. What was called "
        f"good after {passes} may have it too; a higher --repeat makes the answer surer."
    ]
