"""A bisect, from its two ends to its answer."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from labs.executors.choice import executor_for
from labs.experiments.bisect.axis import Axis
from labs.experiments.bisect.result import Bisection, Boundary, doubts
from labs.experiments.diff.runs import diff_runs
from labs.jobs.job import RunOptions
from labs.model.errors import INTERRUPTS, LabError
from labs.runner.verdict import signature
from labs.store.context import Context
from labs.trials import search
from labs.trials.lookahead import Lookahead
from labs.trials.probes import Failure, Policy, Probe, Prober, flakiness, rejudged
from labs.trials.search import History, Side, State


@dataclass(frozen=True, kw_only=True)
class BisectOptions:
    run: RunOptions = dataclasses.field(default_factory=RunOptions)
    policy: Policy = dataclasses.field(default_factory=Policy)
    until_gone: bool = False
    confirm: int = 0
    """How many further candidates to try once there is an answer."""
    executor: str | None = None
    jobs: int | None = None


def bisect(ctx: Context, axis: Axis, options: BisectOptions) -> Bisection:
    """Ends that are not good and bad give a result with a `problem`; a machine that stops working raises."""
    hunt = _Search(ctx, axis, options)
    try:
        return hunt.run()
    except INTERRUPTS:
        ctx.observer.note("Interrupted. Run the same command, without --fresh, to resume.")
        raise
    finally:
        hunt.lookahead.close()


class _Search:
    def __init__(self, ctx: Context, axis: Axis, options: BisectOptions) -> None:
        self.ctx, self.axis, self.options = ctx, axis, options
        self.lookahead = Lookahead(ctx, axis.job_at, options.run)
        watched = dataclasses.replace(ctx, observer=self.lookahead)
        executor = executor_for(watched, options.executor, options.jobs, options.run)
        self.prober, self.width = Prober(ctx, executor, options.policy), executor.workers
        self.found = Bisection(axis=axis)

    def run(self) -> Bisection:
        found, axis = self.found, self.axis
        fork = axis.fork()
        axis.hold(self.options.run)
        history = axis.history(axis.good, axis.bad)
        first_round = search.advance(history, {}, self.width, axis.middle).probe
        self._expect((), [axis.good, *first_round], is_certain=True)
        self._probe_ends()
        if found.problem:
            found.candidates = _between_ends(history)
            return found
        good, bad = self._ends_in_line(fork) if fork else (axis.good, axis.bad)
        history = axis.history(good, bad) if fork else history
        is_fix = history.old == bad
        state = self._narrow(history, is_fix)
        if extra := search.spread(_between_ends(history), self._known(is_fix), self.options.confirm):
            self.ctx.observer.note(f"Trying {len(extra)} more, to see whether the failure comes and goes")
            self._probe(extra)
            state = self._narrow(history, is_fix)
        self._conclude(history, state, is_fix)
        return found

    def _probe_ends(self) -> None:
        found, axis, job = self.found, self.axis, self.axis.job
        if job.recipe.expect or job.expected_failure:
            found.failure = Failure(job.recipe.expect, None if job.recipe.expect else job.expected_failure)
        self.ctx.observer.note(f"Trying the ends, {axis.label(axis.bad)} and {axis.label(axis.good)}")
        bad, good = self._attempt([axis.bad, axis.good])
        if found.failure is None and bad.snapshot and bad.outcome == "bad":
            found.failure = Failure(signature=signature(self.ctx.store, bad.snapshot))
            good = rejudged(self.ctx.store, good, found.failure)
        for probe in (bad, good):
            self._record(probe)
        found.problem = self._fault_of_ends(good, bad)
        found.could_not_run = "unusable" in (good.outcome, bad.outcome)
        if not found.problem:
            self.prober.canary = axis.job_at(axis.good), self.options.run
            self.ctx.observer.note(f"Following: {found.failure}")

    def _fault_of_ends(self, good: Probe, bad: Probe) -> str:
        good_end, bad_end = (
            f"good end, {self.axis.label(good.version)},",
            f"bad end, {self.axis.label(bad.version)},",
        )
        for end, probe in ((bad_end, bad), (good_end, good)):
            if probe.outcome == "unusable":
                return f"The {end} cannot be run: {probe.reason}"
        if bad.outcome == "good" and good.outcome == "bad":
            return f"The {bad_end} passes and the {good_end} fails. Swap --good and --bad."
        if bad.outcome == "good":
            return f"The {bad_end} passes. If it fails only at times, add --repeat N."
        if bad.outcome == "other":
            return (
                f"The {bad_end} fails in another way than expected: {bad.reason}\nExpected: {self.found.failure}"
            )
        if good.outcome == "bad":
            return f"The {good_end} has the same failure as the bad end: {good.reason}\nChoose another --good."
        if good.outcome == "other" and not self.options.until_gone:
            advice = "Choose another --good, or add --until-gone to count other failures as good."
            return f"The {good_end} fails in another way: {good.reason}\n{advice}"
        return ""

    def _ends_in_line(self, fork: str) -> tuple[str, str]:
        """Of two branches, the change is on the one that differs from the commit where they parted."""
        axis = self.axis
        self.ctx.observer.note(f"The ends are on different branches. Trying where they part, {axis.label(fork)}")
        self._probe([fork])
        side = self._known(is_fix=False)[fork]
        if side == "new":
            self.found.notes.append("The failure is older than both branches, so this finds the good one's fix.")
            return axis.good, fork
        return fork if side else axis.good, axis.bad

    def _narrow(self, history: History, is_fix: bool) -> State:
        axis = self.axis
        while True:
            known = self._known(is_fix)
            state = search.advance(history, known, self.width, axis.middle)
            if not state.probe:
                return state
            self._expect(state.probe, search.likely_next(history, known, state, self.width, axis.middle))
            self.ctx.observer.note(
                f"Trying {axis.name} {', '.join(map(axis.short, state.probe))}: "
                f"{len(state.between)} between {axis.short(state.last_old)} and {axis.short(state.first_new)}, "
                f"about {state.rounds} step{'s' * (state.rounds != 1)} left"
            )
            self._probe(state.probe)

    def _expect(self, now: Sequence[str], later: Sequence[str], *, is_certain: bool = False) -> None:
        if not self.axis.job.recipe.platform.is_windows:  # a Windows tool is an image, built where it is to run
            self.lookahead.expect(now, later, is_certain=is_certain)

    def _known(self, is_fix: bool) -> dict[str, Side | None]:
        good: Side = "new" if is_fix else "old"
        sides: dict[str, Side | None] = {"good": good, "bad": "old" if is_fix else "new"}
        sides["other"] = good if self.options.until_gone else None
        return {version: sides.get(probe.outcome) for version, probe in self.found.probes.items()}

    def _attempt(self, versions: Sequence[str]) -> list[Probe]:
        def attempt(version: str) -> Probe:
            return self.prober.probe(
                version, lambda: self.axis.job_at(version), self.options.run, self.found.failure
            )

        return self.prober.batch.each(attempt, versions)

    def _probe(self, versions: Sequence[str]) -> None:
        for probe in self._attempt(versions):
            self._record(probe)
            if probe.outcome == "unusable":
                self.prober.require_working_machine(probe)
                try:
                    self.axis.require_origin()
                except LabError as error:
                    cause = (
                        f"Stopped at {self.axis.label(probe.version)}. Its channel is out of reach: {error.cause}"
                    )
                    raise LabError(
                        cause, "Run the same command to resume; --offline uses what is here."
                    ) from error

    def _record(self, probe: Probe) -> None:
        self.found.probes[probe.version] = probe
        self.ctx.observer.note(f"  {self.axis.label(probe.version)} is {probe}")

    def _conclude(self, history: History, state: State, is_fix: bool) -> None:
        found, axis, known = self.found, self.axis, self._known(is_fix)
        old, new = found.probes[state.last_old], found.probes[state.first_new]
        assert old.snapshot and new.snapshot and found.failure
        found.candidates = list(dict.fromkeys((*_between_ends(history), *found.probes)))
        found.boundary = Boundary(
            good=new if is_fix else old,
            bad=old if is_fix else new,
            untested=tuple(found.probes[name] for name in state.between),
            is_fix=is_fix,
            diff=diff_runs(self.ctx.store, old.snapshot, new.snapshot),
        )
        if relapses := search.relapses(history, known):
            again = f"{', '.join(map(axis.short, relapses))} {'is' if len(relapses) == 1 else 'are'}"
            found.warnings.append(
                f"The failure comes and goes: {axis.name} {again} {'bad' if is_fix else 'good'} again. "
                "This is the earliest change that the probes saw, and there may be others."
            )
        if search.inherited(history, known):
            found.notes.append("Branches that forked before the older end were left out: they inherit its past.")
        found.warnings += flakiness(found.probes.values(), self.options.policy.repeat, axis.label)
        found.warnings += [*found.failure.caveats(), *doubts(found, found.boundary)]
        found.notes += axis.remarks(old.version, new.version)
        found.notes += [f"Every probe had --set {setting}, to hold that still." for setting in axis.held]


def _between_ends(history: History) -> list[str]:
    """The ends, and what is after the old one."""
    names = list(history.parents)
    return names[names.index(history.old) :]
