"""Running mixtures of two runs, down to the cause."""

from __future__ import annotations

from dataclasses import dataclass, field

from msgspec.structs import replace

from labs.executors.choice import Executor, LocalExecutor
from labs.experiments.diff.result import changes
from labs.experiments.why.mixture import Difference, Mixture, Side
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError
from labs.model.snapshot import FAILURES, Snapshot
from labs.runner.resolve import backend_for
from labs.runner.verdict import signature
from labs.store.context import Context
from labs.trials.minimise import minimise
from labs.trials.probes import Failure, Policy, Probe, Prober, flakiness

Subset = tuple[Difference, ...]


@dataclass(kw_only=True)
class Explanation:
    good: Snapshot
    bad: Snapshot
    failure: Failure
    differences: Subset
    probes: dict[Subset, Probe] = field(default_factory=dict)
    """By the differences that were applied to the good run."""
    cause: Subset = ()
    problem: str = ""
    """Why there is no cause."""
    could_not_run: bool = False
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def keys_of(subset: Subset) -> list[str]:
    return list(dict.fromkeys(difference.key for difference in subset))


def why(
    ctx: Context,
    good: tuple[Snapshot, Job],
    bad: tuple[Snapshot, Job],
    options: RunOptions,
    policy: Policy,
    executor: Executor,
) -> Explanation:
    """Each side is a run and the job that repeats it. Both are run again: they are the claim, not the evidence."""
    failure = _failure(ctx, good[0], bad[0])
    shared = any(step.name == bad[0].until for step in good[0].recipe.steps)
    options = replace(options, until=bad[0].until if shared else None)
    is_here = isinstance(executor, LocalExecutor) and not options.host and options.engine in (None, "auto")
    engines = _engines(ctx, (good, bad), options) if is_here else [options.engine] * 2
    sides = [Side(ctx, job, replace(options, engine=e)) for (_, job), e in zip((good, bad), engines, strict=True)]
    mixture = Mixture(ctx, *sides)
    found = Explanation(good=good[0], bad=bad[0], failure=failure, differences=tuple(mixture.differences))
    prober = Prober(ctx, executor, Policy(policy.repeat, policy.fresh, never_reuse=(good[0].id, bad[0].id)))
    _Inquiry(ctx, mixture, prober, found).run()
    return found


def _failure(ctx: Context, good: Snapshot, bad: Snapshot) -> Failure:
    if bad.status not in FAILURES:
        fix = "The good run comes first." if good.status in FAILURES else ""
        raise UsageError(f"The bad run, {bad.id}, has no failure to explain: its status is {bad.status}.", fix)
    if good.status not in ("passed", *FAILURES):
        raise UsageError(f"The good run, {good.id}, says nothing of the project: its status is {good.status}.")
    if good.recipe.platform.os != bad.recipe.platform.os:
        raise UsageError("A Linux run and a Windows run cannot be mixed.", "`lab diff` lists what differs.")
    expect = bad.recipe.expect if bad.verdict == "reproduced" else None
    return Failure(expect, None if expect else signature(ctx.store, bad))


def _engines(ctx: Context, sides: tuple[tuple[Snapshot, Job], ...], options: RunOptions) -> list[str | None]:
    """Each run's own, unless this machine lacks one of them."""
    try:
        return [backend_for(ctx, job, replace(options, engine=run.engine)).engine().name for run, job in sides]
    except LabError:
        return [None] * len(sides)


class _Inquiry:
    def __init__(self, ctx: Context, mixture: Mixture, prober: Prober, found: Explanation) -> None:
        self.ctx, self.mixture, self.prober, self.found = ctx, mixture, prober, found

    def run(self) -> None:
        found, everything = self.found, self.found.differences
        if found.good.status != "passed" and found.failure.shown_by(self.ctx.store, found.good):
            inputs = "" if everything else ", from the same inputs"
            found.problem = f"The good run has the same failure as the bad one{inputs}."
            return
        if not everything:
            found.problem = f"The two runs have the same inputs. {self._outside()}"
            return
        count = len(everything)
        self.ctx.observer.note(f"{count} difference{'s' * (count != 1)}: {', '.join(keys_of(everything))}")
        self._probe([everything, ()])
        found.problem = self._fault_of_ends(found.probes[()], found.probes[everything])
        if found.problem:
            return
        self.prober.canary = self.mixture.job(()), self.mixture.options(())
        found.cause = minimise(everything, self._first_failing)
        self._qualify()

    def _outside(self) -> str:
        good, bad = self.found.good.host, self.found.bad.host
        facts = "; ".join(f"{c.name} {c.a or 'none'} -> {c.b or 'none'}" for c in changes(good, bad))
        machine = f", or it comes from the machine ({facts})" if facts else ""
        return f"The failure is flaky{machine}."

    def _fault_of_ends(self, good: Probe, bad: Probe) -> str:
        for name, probe in (("bad", bad), ("good", good)):
            if probe.outcome == "unusable":
                self.found.could_not_run = True
                return f"The {name} run cannot be repeated here: {probe.reason}"
        advice = f"{self._outside()} For a flaky failure, add --repeat N."
        if good.outcome == "bad":
            return f"Repeated here, the good run has the failure too. {advice}"
        if bad.outcome == "other":
            return f"Repeated here, the bad run fails in another way: {bad.reason}"
        return f"Repeated here, the bad run passes. {advice}" if bad.outcome == "good" else ""

    def _first_failing(self, subsets: list[Subset]) -> Subset | None:
        width = self.prober.batch.width
        for start in range(0, len(subsets), width):
            batch = subsets[start : start + width]
            self._probe(batch)
            if failing := next((each for each in batch if self.found.probes[each].outcome == "bad"), None):
                return failing
        return None

    def _probe(self, subsets: list[Subset]) -> None:
        mixture, found = self.mixture, self.found

        def attempt(subset: Subset) -> Probe:
            label = "all" if subset == found.differences else " + ".join(keys_of(subset)) or "none"
            return self.prober.probe(label, lambda: mixture.job(subset), mixture.options(subset), found.failure)

        untried = [subset for subset in subsets if subset not in found.probes]
        probes = self.prober.batch.each(attempt, untried)
        for subset, probe in zip(untried, probes, strict=True):
            found.probes[subset] = probe
            self.ctx.observer.note(f"  with {probe.version}: {probe}")
            self.prober.require_working_machine(probe)

    def _qualify(self) -> None:
        found = self.found
        rest = tuple(difference for difference in found.differences if difference not in found.cause)
        self._probe([rest])
        undone = found.probes[rest]
        if undone.outcome == "bad":
            found.warnings.append(
                "The other differences give the failure too, so undoing this alone does not mend the bad run. "
                "Undo it, run that, and ask again."
            )
        elif undone.outcome == "good" and rest:
            found.notes.append("With just this undone, the bad run passes.")
        elif undone.outcome == "other" and rest:
            found.notes.append(f"With just this undone, the bad run fails in another way: {undone.reason}")
        for difference in found.cause if len(found.cause) > 1 else ():
            without = found.probes[tuple(other for other in found.cause if other != difference)]
            if without.outcome != "good":
                found.warnings.append(
                    f"{difference.key} may be needed only to reach the failure. Without it: {without.reason}"
                )
        found.warnings += flakiness(found.probes.values(), self.prober.policy.repeat, str)
        found.warnings += found.failure.caveats()
