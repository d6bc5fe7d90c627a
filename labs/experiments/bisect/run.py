"""A bisect of one axis, from its ends to its answer."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence

from labs.experiments.bisect.axis import Axis
from labs.experiments.bisect.result import Bisection, Boundary, doubts, fault_of_ends
from labs.experiments.bisect.setup import Setup
from labs.experiments.diff.runs import diff_runs
from labs.model.errors import LabError
from labs.runner.tool_use import why_unused
from labs.runner.verdict import signature
from labs.tools.compiler import DRIVERS
from labs.trials import search
from labs.trials.batch import processors
from labs.trials.failure import Failure
from labs.trials.probes import Probe, Trial
from labs.trials.repeater import TOO_RARE, chance_remarks
from labs.trials.scout import next_outward
from labs.trials.search import History, Side, State
from labs.trials.shortcut import Shortcut

# With this many commits the good end is run only if the search leads to it, as git does: it is the commit that
# shares the fewest compiled files with the others.
_MANY_COMMITS = 16
_IS_GOOD = {"good": True, "bad": False}


class Search:
    def __init__(self, setup: Setup, axis: Axis) -> None:
        self.setup, self.ctx, self.options, self.prober = setup, setup.ctx, setup.options, setup.prober
        self.axis, self.width = axis, setup.prober.batch.width
        self.found = Bisection(axis=axis, notes=list(axis.notes))
        self.trials: dict[str, Trial] = {}

    def run(self) -> Bisection:
        """Ends that are not good and bad give a result with a `problem`; a machine that stops working raises."""
        if self.start() and not (self.finish(newer=False) or self.finish(newer=True)):
            self.found.problem = f"No {self.axis.unit} of {self.axis.name} helps. {self.tried()}"
        return self.found

    def start(self) -> bool:
        """Find the failure at the bad end."""
        found, axis, prober = self.found, self.axis, self.prober
        self.setup.lookahead.turn_to(axis.job_at)
        axis.hold(self.options.run)
        ends = [axis.bad]
        if axis.good is not None:
            axis.fork(axis.good)  # which refuses unrelated commits before anything is built
            first_round = search.advance(axis.history(axis.good, axis.bad), {}, self.width, axis.middle).probe
            self._expect((), [axis.good, *first_round], is_certain=True)
            ends += [axis.good] * (self.width > 1)
        self.ctx.observer.note(f"Trying {'the bad end, ' * bool(axis.name)}{axis.label(axis.bad)}")
        self._probe(ends)
        if (run := found.probes[axis.bad].snapshot) and run.status == "passed":
            self._look_for_failure()
        bad = found.probes[axis.bad]
        if prober.failure is None and bad.snapshot and bad.outcome == "bad":
            prober.follow(Failure(signature=signature(self.ctx.store, bad.snapshot)))
        found.failure = prober.failure
        if bad.snapshot and bad.outcome == "bad" and axis.tool and (unused := why_unused(bad.snapshot, axis.tool)):
            found.notes.append(f"At the bad end, {unused}")
            # If it matters, it does so by its version or its libraries, and a pass need not have run it either.
            axis.tool = None
            for trial in self.trials.values():
                trial.swept = None
        self._refresh()
        if bad.outcome != "bad" and axis.good is not None:
            self._probe([axis.good])
        if self._ends_are_wrong():
            return False
        if prober.canary is None:
            self.ctx.observer.note(f"Following: {found.failure}")
        prober.canary = axis.job_at(axis.bad), self.options.run
        return True

    def _look_for_failure(self) -> None:
        """The bad end has passed. It may be flaky or, if it was only a guess, another may fail."""
        axis, probes = self.axis, self.found.probes
        self._probe([*axis.bad_ends[1:2], *([] if axis.good is None else [axis.good])])
        if all(probe.outcome != "bad" for probe in probes.values()):
            self.setup.repeater.provoke(self.trials[axis.bad])
            self._refresh()
        axis.bad = next((end for end in axis.bad_ends[:2] if probes[end].outcome == "bad"), axis.bad)

    def finish(self, *, newer: bool) -> bool:
        """Search from the good end, looking for one on this side if need be. False if there is none."""
        axis = self.axis
        self.setup.lookahead.turn_to(axis.job_at)
        if axis.good is not None:
            self._search_from(axis.good)
            return True
        while (good := self._scout(axis.outward(newer=newer))) is not None:
            if self._search_from(good):
                return True
        return False

    def tried(self) -> str:
        """What each candidate gave, when none was good."""
        axis, probes = self.axis, {**self.found.guesses, **self.found.probes}
        said = {"bad": "The failure shows with", "other": "It fails otherwise with", "unusable": "lab cannot run"}
        groups = {text: [axis.short(v) for v in probes if probes[v].outcome == o] for o, text in said.items()}
        return " ".join(f"{text} {axis.name} {', '.join(names)}." for text, names in groups.items() if names)

    def _scout(self, line: Sequence[str]) -> str | None:
        """A good end: one that passed whole, or that the shortcut takes for good."""
        found = self.found
        while True:
            sides = self._known(is_fix=False)
            known = {version: side and side == "old" for version, side in sides.items()}
            guessed = {version: _IS_GOOD.get(guess.outcome) for version, guess in found.guesses.items()}
            is_guessing = self._can_guess and all(guessed.get(v, known[v]) == known[v] for v in known)
            version = next_outward(line, {**guessed, **known} if is_guessing else known)
            if version is None and is_guessing:
                # One command can miss what an axis changes, so the farthest that it fails with is run whole.
                farthest = [name for name in line if guessed.get(name) is False][-1:]
                if not farthest and any(guess.outcome == "other" for guess in found.guesses.values()):
                    farthest = [name for name in line if name in guessed][:1]
                if farthest and farthest[0] not in known:
                    self._probe(farthest)
                    continue
            if version is None or version in known or (is_guessing and version in guessed):
                return version
            self.ctx.observer.note(f"Looking for a good end: {self.axis.label(version)}")
            if is_guessing:
                self._guess(version)
            else:
                self._probe([version])

    def _search_from(self, good_end: str) -> bool:
        """False if a good end that lab chose turns out not to be good."""
        found, axis = self.found, self.axis
        good, bad, fork = good_end, axis.bad, axis.fork(good_end)
        if fork:
            self._probe([good_end])
            if self._ends_are_wrong():
                return True
            good, bad = self._ends_in_line(good_end, fork)
        history = axis.history(good, bad)
        is_fix = history.old == bad
        found.candidates = _between_ends(history)
        self._steer(history, good, is_fix)
        may_wait = axis.unit == "commit" and len(found.candidates) >= _MANY_COMMITS
        confirm = self.options.confirm
        while True:
            known = self._known(is_fix)
            state = search.advance(history, known, self.width, axis.middle)
            goods = [state.first_new] if is_fix else list(state.olds)
            outcomes = {probe.outcome for version, probe in found.probes.items() if version in history.parents}
            is_in_doubt = "good" not in outcomes and (not may_wait or outcomes != {"bad"})
            if good not in known and (is_in_doubt or (good in goods and not state.probe)):
                self._probe([good])
            elif known.get(good_end, "") not in ("", "new" if is_fix else "old") and not fork:
                return axis.good is not None and self._ends_are_wrong()
            elif state.probe:
                self._round(history, state, is_fix)
            elif extra := search.spread(found.candidates, known, confirm):
                self.ctx.observer.note(f"Trying {len(extra)} more, to see whether the failure comes and goes")
                self._probe(extra)
                confirm = 0
            elif self._stands(goods, state.last_old if is_fix else state.first_new):
                if not found.problem:
                    self._conclude(history, state, is_fix, goods)
                return True

    def _stands(self, goods: Sequence[str], bad: str) -> bool:
        """Test a boundary for chance. False if the search must go on."""
        if any(self.found.probes[version].outcome == "bad" for version in goods):  # an end on another branch
            self.found.problem = f"{self.axis.label(goods[0])} has the failure too, at times."
            return True
        trials = [self.trials[version] for version in goods]
        everything, may_race = list(self.trials.values()), self._shortcut.may_race
        standing = self.setup.repeater.test(trials, self.trials[bad], everything, may_race=may_race)
        self._refresh()
        if standing == "overturned":
            self.ctx.observer.note("  That side had passed by luck. The search goes on")
        self.found.problem = TOO_RARE if standing == "too rare" else ""
        return standing != "overturned"

    def _steer(self, history: History, good: str, is_fix: bool) -> None:
        """Search with the failing command alone, and run the two sides of its answer whole."""
        if len(history.parents) < 4 or not self._can_guess or self._guess(good).outcome in ("bad", "unusable"):
            return
        sides: dict[str, Side] = {"bad": "old" if is_fix else "new"}
        sides |= dict.fromkeys(("good", "other"), "new" if is_fix else "old")
        while True:
            known = {version: sides.get(guess.outcome) for version, guess in self.found.guesses.items()}
            state = search.advance(history, known | self._known(is_fix), 1, self.axis.middle)
            if not state.probe:
                break
            self._guess(state.probe[0])
        self.ctx.observer.note("Running both sides of that whole")
        self._probe([state.last_old, state.first_new])

    @functools.cached_property
    def _shortcut(self) -> Shortcut:
        return Shortcut(self.prober, self.trials[self.axis.bad], self.setup.cleanup)

    @property
    def _can_guess(self) -> bool:
        is_blind = self._shortcut.only_links and self.axis.name in (*DRIVERS, "source")
        return self._shortcut.command is not None and not is_blind

    def _guess(self, version: str) -> Probe:
        if version not in self.found.guesses:
            guess = self.found.guesses[version] = self._shortcut.guess(self._trial(version))
            self.ctx.observer.note(f"  {self.axis.label(version)} looks {guess.outcome}, {guess.reason}")
        return self.found.guesses[version]

    def _ends_are_wrong(self) -> bool:
        found, axis = self.found, self.axis
        good, bad = None if axis.good is None else found.probes.get(axis.good), found.probes[axis.bad]
        found.problem = fault_of_ends(found, good, bad, until_gone=self.options.until_gone)
        found.could_not_run = "unusable" in (good and good.outcome, bad.outcome)
        return bool(found.problem)

    def _ends_in_line(self, good: str, fork: str) -> tuple[str, str]:
        """Of two branches, the change is on the one that differs from the commit where they parted."""
        axis = self.axis
        self.ctx.observer.note(f"The ends are on different branches. Trying where they part, {axis.label(fork)}")
        self._probe([fork])
        side = self._known(is_fix=False)[fork]
        if side == "old":  # a pass by luck would send the search down the wrong branch
            self._stands([fork], axis.bad)
            side = self._known(is_fix=False)[fork]
        if side == "new":
            self.found.notes.append("The failure is older than both branches, so this finds the good one's fix.")
            return good, fork
        return fork if side else good, axis.bad

    def _round(self, history: History, state: State, is_fix: bool) -> None:
        axis = self.axis
        self._expect(state.probe, search.likely_next(history, self._known(is_fix), state, self.width, axis.middle))
        self.ctx.observer.note(
            f"Trying {axis.name} {', '.join(map(axis.short, state.probe))}: "
            f"{len(state.between)} between {axis.short(state.last_old)} and {axis.short(state.first_new)}, "
            f"about {state.rounds} step{'s' * (state.rounds != 1)} left"
        )
        self._probe(state.probe)

    def _expect(self, now: Sequence[str], later: Sequence[str], *, is_certain: bool = False) -> None:
        if not self.axis.job.recipe.platform.is_windows:  # a Windows tool is an image, built where it is to run
            self.setup.lookahead.expect(now, later, is_certain=is_certain)

    def _known(self, is_fix: bool) -> dict[str, Side | None]:
        good: Side = "new" if is_fix else "old"
        sides: dict[str, Side | None] = {"good": good, "bad": "old" if is_fix else "new"}
        sides["other"] = good if self.options.until_gone else None
        return {version: sides.get(probe.outcome) for version, probe in self.found.probes.items()}

    def _trial(self, version: str) -> Trial:
        axis = self.axis
        if version not in self.trials:
            self.trials[version] = Trial(
                axis.label(version), lambda: axis.job_at(version), self.options.run, axis.tool
            )
        return self.trials[version]

    def _probe(self, versions: Sequence[str]) -> None:
        versions = [version for version in versions if version not in self.found.probes]
        probes = self.prober.batch.each(self.prober.probe, [self._trial(version) for version in versions])
        for version, probe in zip(versions, probes, strict=True):
            self.found.probes[version] = dataclasses.replace(probe, version=version)
            self.ctx.observer.note(f"  {probe.version} is {probe}")
            if probe.outcome == "unusable" and self.prober.canary:
                self.prober.require_working_machine(probe)
                try:
                    self.axis.require_origin()
                except LabError as error:
                    cause = f"Stopped at {probe.version}. Its channel is out of reach: {error.cause}"
                    fix = "Run the same command to resume; --offline uses what is here."
                    raise LabError(cause, fix) from error

    def _refresh(self) -> None:
        """After more runs, or once the failure is known."""
        for version in self.found.probes:
            probe = self.prober.verdict(self.trials[version])
            self.found.probes[version] = dataclasses.replace(probe, version=version)

    def _conclude(self, history: History, state: State, is_fix: bool, goods: Sequence[str]) -> None:
        found, axis, known = self.found, self.axis, self._known(is_fix)
        old, new = found.probes[state.last_old], found.probes[state.first_new]
        assert old.snapshot and new.snapshot and found.failure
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
        found.warnings += chance_remarks(self.prober, [self.trials[v] for v in goods], list(self.trials.values()))
        if processors(old.snapshot.host) != processors(new.snapshot.host):
            found.warnings.append(
                "The two sides ran on different processors, which may be the cause. Search on one machine."
            )
        found.warnings += [*found.failure.caveats(), *doubts(found, found.boundary)]
        found.notes += axis.remarks(old.version, new.version)
        found.notes += [f"Every probe had --set {setting}, to hold that still." for setting in axis.held]


def _between_ends(history: History) -> list[str]:
    """The ends, and what is after the old one."""
    names = list(history.parents)
    return names[names.index(history.old) :]
