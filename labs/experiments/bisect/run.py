"""A bisect of one axis, from its ends to its answer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from labs.diagnostics.identity import is_from_sanitizer
from labs.experiments.bisect.axis import Axis
from labs.experiments.bisect.candidates import Candidates, side_of
from labs.experiments.bisect.flags import asks_for_sanitizer
from labs.experiments.bisect.result import Bisection, Boundary, doubts, fault_of_ends
from labs.experiments.bisect.workbench import Workbench
from labs.experiments.diff.runs import diff_runs
from labs.jobs.loading import with_overrides
from labs.model.snapshot import Snapshot
from labs.runner.tool_use import why_unused
from labs.runner.verdict import signature
from labs.trials import search
from labs.trials.batch import processors
from labs.trials.failure import Failure
from labs.trials.probes import Trial
from labs.trials.repeater import TOO_RARE, chance_remarks
from labs.trials.scout import Action, next_look
from labs.trials.search import History, State

# With this many commits the good end is run only if the search leads to it, as git does: it is the commit that
# shares the fewest compiled files with the others.
_MANY_COMMITS = 16


class AxisSearch:
    def __init__(self, bench: Workbench, axis: Axis, written: AxisSearch | None = None) -> None:
        """`written` is a search of the job that the axis was made from, and has run it."""
        self.bench, self.ctx, self.options, self.prober = bench, bench.ctx, bench.options, bench.prober
        self.axis, self.width = axis, bench.prober.batch.width
        self.candidates: Candidates = Candidates(bench, axis, written.candidates if written else None)
        self.found, self.trials = self.candidates.found, self.candidates.trials
        self._probe, self._known = self.candidates.probe, self.candidates.known

    def run(self) -> Bisection:
        """Ends that are not good and bad give a result with a `problem`; a machine that stops working raises."""
        if self.start() and not (self.finish(newer=False) or self.finish(newer=True)):
            self.found.problem = f"No {self.axis.unit} of {self.axis.name} helps. {self.tried()}"
        return self.found

    def start(self, *, may_be_flaky: bool = True) -> bool:
        """Find the failure at the bad end."""
        found, axis, prober = self.found, self.axis, self.prober
        self.bench.lookahead.turn_to(axis.job_at)
        axis.hold(self.options.run)
        ends = [axis.bad]
        if axis.good is not None:
            axis.fork(axis.good)  # which refuses unrelated commits before anything is built
            first_round = search.advance(axis.history(axis.good, axis.bad), {}, self.width, axis.middle).probe
            self._expect((), [axis.good, *first_round], is_certain=True)
            ends += [axis.good] * (self.width > 1)
        if axis.bad not in self.trials:
            self.ctx.observer.note(f"Trying {'the bad end, ' * bool(axis.name)}{axis.label(axis.bad)}")
        self._probe(ends)
        if run := found.probes[axis.bad].snapshot:
            found.notes += axis.keep_to_working_pairs(run)
            for version in filter(axis.moved_along, list(found.probes)):
                del found.probes[version], self.trials[version]
        if (run := found.probes[axis.bad].snapshot) and run.status == "passed" and may_be_flaky:
            self._look_for_failure()
        bad = found.probes[axis.bad]
        if prober.failure is None and bad.snapshot and bad.outcome == "bad":
            prober.follow(Failure(signature=signature(self.ctx.store, bad.snapshot)))
        elif prober.failure and bad.snapshot and bad.outcome == "bad":
            prober.follow(prober.failure.with_example(signature(self.ctx.store, bad.snapshot)))
        found.failure = prober.failure
        if bad.snapshot and bad.outcome == "bad" and axis.tool and (unused := why_unused(bad.snapshot, axis.tool)):
            found.notes.append(f"At the bad end, {unused}")
            # If it matters, it does so by its version or its libraries, and a pass need not have run it either.
            axis.tool = None
            for trial in self.trials.values():
                trial.swept = None
        self.candidates.refresh()
        if bad.outcome != "bad" and axis.good is not None:
            self._probe([axis.good])
        if self._ends_are_wrong():
            return False
        if prober.canary is None:
            self.ctx.observer.note(f"Following: {found.failure}")
        self.bench.repeater.prepare_for(self.candidates.failed, self.bench.cleanup)
        prober.canary = axis.job_at(axis.bad), self.options.run
        return True

    def _look_for_failure(self) -> None:
        """The bad end has passed. It may be flaky or, if it was only a guess, another may fail."""
        axis, probes = self.axis, self.found.probes
        self._probe([*axis.bad_ends[1:2], *([] if axis.good is None else [axis.good])])
        if all(probe.outcome != "bad" for probe in probes.values()):
            self.bench.repeater.provoke(self.trials[axis.bad])
            self.candidates.refresh()
        axis.bad = next((end for end in axis.bad_ends[:2] if probes[end].outcome == "bad"), axis.bad)

    def finish(self, *, newer: bool) -> bool:
        """Search from the good end, looking for one on this side if need be. False if there is none."""
        self.bench.lookahead.turn_to(self.axis.job_at)
        for _ in self.looks(newer=newer):
            pass
        return bool(self.found.boundary or self.found.problem)

    def looks(self, *, newer: bool) -> Iterator[str]:
        """Look for a good end one candidate at a time, and yield each that turns out not to be one."""
        axis, candidates = self.axis, self.candidates
        if axis.good is not None:
            self._search_from(axis.good)
            return
        line = axis.outward(newer=newer)
        while line:
            version, action = self._next_look(line)
            if version is None or (action == "search" and self._search_from(version)):
                return
            if action != "search":
                self.ctx.observer.note(f"Looking for a good end: {axis.label(version)}")
            if action == "guess":
                if candidates.guess(version).outcome == "bad":
                    yield version
                continue
            self._probe([version])
            if not candidates.is_good(version):
                yield version

    def _next_look(self, line: Sequence[str]) -> tuple[str | None, Action]:
        candidates = self.candidates
        known = {version: candidates.is_good(version) for version in list(self.found.probes)}
        guessed = candidates.guessed()
        guesses = {v: guessed.get(v) for v in self.found.guesses} if candidates.can_guess else None
        return next_look(line, known, guesses)

    def looks_useless(self, *, newer: bool) -> bool:
        """Whether the next look would only check by a whole run what the guesses have said: that nothing helps."""
        version, action = self._next_look(self.axis.outward(newer=newer))
        return action == "run" and self.candidates.guessed().get(version or "") is False

    def looks_bad(self, version: str) -> bool:
        return self.candidates.can_guess and self.candidates.guess(version).outcome == "bad"

    def has_failure_at(self, version: str) -> bool:
        """False also if the candidate looks good, or cannot be judged."""
        if self.candidates.can_guess and self.candidates.guess(version).outcome == "good":
            return False
        self._probe([version])
        return self.candidates.is_good(version) is False

    def tried(self) -> str:
        """What each candidate that was run whole gave."""
        axis, probes = self.axis, self.found.probes
        said = {
            "good": "It passes with",
            "bad": "The failure shows with",
            "other": "It fails otherwise with",
            "unusable": "lab cannot run",
        }
        groups = {text: [axis.short(v) for v in probes if probes[v].outcome == o] for o, text in said.items()}
        return " ".join(f"{text} {axis.name} {', '.join(names)}." for text, names in groups.items() if names)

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
            seen = {self.candidates.is_good(version) for version in known if version in history.parents}
            is_in_doubt = True not in seen and (not may_wait or seen != {False})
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
                found.problem = found.problem or self._other_cause(state.last_old, state.first_new, is_fix)
                if not found.problem:
                    self._conclude(history, state, is_fix, goods)
                return True

    def _other_cause(self, old: str, new: str, is_fix: bool) -> str:
        """The problem, if a second tool differs between the two sides, and a run shows that it matters."""
        axis, moved = self.axis, self.axis.moved_along(old)
        if moved == axis.moved_along(new):
            return ""
        name = f"{axis.label(new)} with {' '.join(moved)}"
        self.ctx.observer.note(f"Trying {name}, so that only {axis.name} differs")
        probe = self.prober.probe(Trial(name, lambda: with_overrides(axis.job_at(new), moved), self.options.run))
        if probe.outcome == ("good" if is_fix else "bad"):
            return ""
        return (
            f"{axis.label(old)} needs {' '.join(moved)}, and that alone changes the result: {name} is {probe}. "
            f"Search {moved[0].partition('=')[0]} instead."
        )

    def _stands(self, goods: Sequence[str], bad: str) -> bool:
        """Test a boundary for chance. False if the search must go on."""
        if any(self.found.probes[version].outcome == "bad" for version in goods):  # an end on another branch
            self.found.problem = f"{self.axis.label(goods[0])} has the failure too, at times."
            return True
        probes = self.found.probes
        if all(_lacks_the_sanitizer(probes[version].snapshot, probes[bad].snapshot) for version in goods):
            return True
        trials = [self.trials[version] for version in goods]
        everything, may_race = list(self.trials.values()), self.candidates.shortcut.may_race
        chance = self.bench.repeater.test(trials, self.trials[bad], everything, may_race=may_race)
        self.candidates.refresh()
        if chance == "overturned":
            self.ctx.observer.note("  That side had passed by luck. The search goes on")
        self.found.problem = TOO_RARE if chance == "too rare" else ""
        return chance != "overturned"

    def _steer(self, history: History, good: str, is_fix: bool) -> None:
        """Search by guesses, and run the two sides of their answer whole."""
        candidates = self.candidates
        if len(history.parents) < 4 or not candidates.can_guess:
            return
        # One command may be blind to the axis, which the good end shows. For a build, that end is the dearest.
        if candidates.has_shortcut and candidates.guess(good).outcome in ("bad", "unusable"):
            return
        # A command that fails in another way has not the failure. A build that does may not have come to it.
        meaning = {"good": True, "bad": False, "other": candidates.has_shortcut or self.options.until_gone or None}
        while True:
            guesses = self.found.guesses.items()
            known = {version: side_of(meaning.get(guess.outcome), is_fix) for version, guess in guesses}
            state = search.advance(history, known | self._known(is_fix), 1, self.axis.middle)
            if not state.probe:
                break
            candidates.guess(state.probe[0])
        self.ctx.observer.note("Running both sides of that whole")
        self._probe([state.last_old, state.first_new])

    def _ends_are_wrong(self) -> bool:
        found, axis = self.found, self.axis
        good, bad = None if axis.good is None else found.probes.get(axis.good), found.probes[axis.bad]
        is_gone = bool(good and self.candidates.is_good(good.version))
        found.problem = fault_of_ends(found, good, bad, is_gone=is_gone)
        found.could_not_run = "unusable" in (good and good.outcome, bad.outcome)
        return bool(found.problem)

    def _ends_in_line(self, good: str, fork: str) -> tuple[str, str]:
        """For ends on two branches, the ends of the branch that differs from the commit where they parted."""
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
        self.bench.lookahead.expect(now, later, is_certain=is_certain)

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
        good = found.boundary.good.version
        if self.candidates.guessed().get(good) is False and self.candidates.has_shortcut:
            found.notes.append(
                f"The failing command still fails by itself with {axis.label(good)}. "
                "That build gives it other options or files, or does not run it."
            )
        if search.inherited(history, known):
            found.notes.append("Branches that forked before the older end were left out: they inherit its past.")
        found.warnings += chance_remarks(self.prober, [self.trials[v] for v in goods], list(self.trials.values()))
        if processors(old.snapshot.host) != processors(new.snapshot.host):
            found.warnings.append(
                "The two sides ran on different processors, which may be the cause. Search on one machine."
            )
        found.warnings += [
            *found.failure.caveats(),
            *doubts(found, found.boundary, until_gone=self.options.until_gone),
        ]
        if moved := axis.moved_along(old.version):
            found.notes.append(f"{axis.label(old.version)} works only with an older host: --set {' '.join(moved)}")
        found.notes += axis.remarks(old.version, new.version)
        found.notes += [f"Every probe had --set {setting}, to hold that still." for setting in axis.held]


def _lacks_the_sanitizer(good: Snapshot | None, bad: Snapshot | None) -> bool:
    """Whether the failure is a sanitizer's report that the good side has no means to give, by any luck."""
    if not (good and bad and bad.errors and is_from_sanitizer(bad.errors[0])):
        return False
    return asks_for_sanitizer(bad.recipe) and not asks_for_sanitizer(good.recipe)


def _between_ends(history: History) -> list[str]:
    """The ends, and what is after the old one."""
    names = list(history.parents)
    return names[names.index(history.old) :]
