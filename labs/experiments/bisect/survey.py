"""Finding the axes that a failure depends on, when none is given."""

from __future__ import annotations

import itertools
import math
import shlex
from collections.abc import Iterator, Mapping

from msgspec import Struct

from labs.compilers import DRIVERS
from labs.experiments.bisect.axis import AsWritten, Axis, Ends
from labs.experiments.bisect.candidates import can_see
from labs.experiments.bisect.choice import choose_axis
from labs.experiments.bisect.flags import FLAGS, FlagAxis
from labs.experiments.bisect.mending import settings_to_mend
from labs.experiments.bisect.result import Bisection
from labs.experiments.bisect.run import AxisSearch
from labs.experiments.bisect.suspects import INVOLVED, PLAUSIBLE, POINTED_TO, leads_of, stand_ins, suspects
from labs.experiments.bisect.workbench import Workbench
from labs.jobs.job import Job
from labs.jobs.loading import with_overrides
from labs.model.errors import LabError, trouble_of
from labs.store import runs
from labs.trials.probes import Trial

# Each candidate that still has the failure rules out a part of what spoke for its axis.
_AFTER_A_MISS = 0.7
# Whole runs that only check bad guesses wait until the other axes have had their guesses.
_AFTER_BAD_GUESSES = 0.1
# An input is less often too old than too new.
_TOO_OLD = 0.35
_LOOKS_FOR_A_FURTHER_CAUSE = 3
_MOST_MENDS = 2
_SAME_INPUT = {"glibc": "distro", "distro": "glibc", "clang": "compiler"}


class _Suspect(Struct, eq=False):
    name: str
    weight: float
    good: str | None = None
    """A value that is said to work."""
    is_newer: bool = False
    """Whether it is the newer values that may help."""
    is_put_off: bool = False
    search: AxisSearch | None = None
    looks: Iterator[str] | None = None

    def put_off(self) -> None:
        self.is_put_off, self.weight = True, self.weight * _AFTER_BAD_GUESSES


def _may_wait(suspect: _Suspect, search: AxisSearch, newest: list[str]) -> bool:
    if suspect.good is not None or suspect.is_put_off:
        return False
    return search.looks_bad(newest[0]) if newest else search.looks_useless(newer=suspect.is_newer)


class Survey:
    """A search of many axes. It always tries the likeliest next, so a wrong favourite costs a run or two."""

    def __init__(self, bench: Workbench, job: Job, works_with: Mapping[str, str] = {}) -> None:
        self.bench, self.ctx, self.works_with = bench, bench.ctx, works_with
        self.written = AxisSearch(bench, AsWritten(bench.ctx, job))
        self.answers: list[Bisection] = []
        """One for each input that the failure has been seen to need."""
        self._searches: dict[str, AxisSearch] = {}
        self._refusals: dict[str, str] = {}
        self._added: list[str] = []
        self._mends = 0

    def run(self, *, thorough: bool) -> Bisection:
        """A thorough survey also tries the unlikely axes, and tries all older values before any newer one."""
        if not self.written.start():
            return self.written.found
        failed = self.written.candidates.failed
        self.ctx.store.pin(runs.work_tree(self.ctx.store, failed))  # for guesses, however many runs fail first
        self.bench.stop_after_failing_step(failed)
        weights = suspects(self.ctx.store, failed)
        names = [name for name, weight in weights.items() if thorough or weight >= PLAUSIBLE]
        self.ctx.observer.note(f"Axes to try, most likely first: {', '.join(names) or 'none'}")
        said = [
            _Suspect(name, weights.get(name, 0) + INVOLVED, good)
            for name, good in self.works_with.items()
            if name in (*weights, "source")
        ]
        # Each compiler would take a whole build, as a link cannot be guessed at. So a sure lead goes first.
        for suspect in said:
            if (
                suspect.name == FLAGS
                and next(iter(weights)) in DRIVERS
                and self.written.candidates.shortcut.links_objects
            ):
                suspect.weight = math.inf
        older = [_Suspect(name, weights[name]) for name in names]
        newer = [_Suspect(name, weights[name] * _TOO_OLD, is_newer=True) for name in names]
        if thorough:
            search = self._first_that_helps([*said, *older]) or self._first_that_helps(newer)
        else:
            search = self._first_that_helps([*said, *older, *newer], newest_decides=True)
        if search is None:
            return self._no_answer(names)
        if search.found.boundary:
            self._accept(search)
            if not search.found.boundary.is_fix and search.axis.unit != "commit":
                self._find_further_causes(search, weights)
        return search.found

    def tried(self) -> list[str]:
        """What is known of each axis so far."""
        return [*filter(None, (search.tried() for search in self._searches.values())), *self._refusals.values()]

    def _first_that_helps(self, left: list[_Suspect], *, newest_decides: bool = False) -> AxisSearch | None:
        while left:
            suspect = max(left, key=lambda each: each.weight)
            if self._is_dear_and_looks_needless(suspect):
                suspect.put_off()
                continue
            search = suspect.search = suspect.search or self._search_for(suspect)
            asks_newest = suspect.is_newer and newest_decides and suspect.looks is None
            newest = search.axis.outward(newer=True)[-1:] if search and asks_newest else []
            if search and _may_wait(suspect, search, newest):
                suspect.put_off()
                continue
            if search and asks_newest and (not newest or search.has_failure_at(newest[0])):
                search = None
            looked_at = None
            if search:
                self.bench.lookahead.turn_to(search.axis.job_at)
                suspect.looks = suspect.looks or search.looks(newer=suspect.is_newer)
                looked_at = next(suspect.looks, None)
                if search.found.boundary or (search.found.problem and suspect.good is None):
                    return search
            if search and looked_at is not None and self._mend(search, looked_at):
                self._searches.clear()
                for each in left:
                    each.search = each.looks = None
                left.append(_Suspect(suspect.name, math.inf, good=looked_at))
            elif looked_at is None:
                left.remove(suspect)
            else:
                suspect.weight *= _AFTER_A_MISS
        return None

    def _is_dear_and_looks_needless(self, suspect: _Suspect) -> bool:
        """These axes start with a whole run, in which a listed version stands in for the root's own."""
        recipe = self.written.axis.job.recipe
        is_dear = recipe.container.distro and suspect.name in ("glibc", *stand_ins(recipe))
        is_new = not (suspect.search or suspect.is_put_off or suspect.is_newer) and suspect.good is None
        return bool(is_dear and is_new and self._looks_needless(suspect.name))

    def _search_for(self, suspect: _Suspect) -> AxisSearch | None:
        """The older and the newer values of an axis share one search."""
        if suspect.good is not None:
            search = self._started(suspect.name, suspect.good)
            self._searches.pop(suspect.name, None)
            self._refusals.pop(suspect.name, None)
            return search
        if suspect.name in self._refusals:
            return None
        return self._searches.get(suspect.name) or self._started(suspect.name)

    def _started(self, name: str, good: str | None = None) -> AxisSearch | None:
        """A search whose bad end has shown the failure. None if the axis cannot be searched."""
        try:
            search = AxisSearch(self.bench, self._axis(name, good), self.written)
            search.axis.bad_ends, search.candidates.counts_past = [search.axis.bad], True
            if (
                good is not None
                and search.axis.history(search.axis.good or good, search.axis.bad).old == search.axis.bad
            ):
                return None  # it would lead to a fix
            if search.start(may_be_flaky=False):
                self._searches[name] = search
                return search
            self._refusals[name] = " ".join([search.found.problem, *search.axis.notes])
        except LabError as error:
            if trouble_of(error):
                raise
            self._refusals[name] = f"lab cannot move {name}: {error.cause}"
        return None

    def _axis(self, name: str, good: str | None) -> Axis:
        job = self.written.axis.job
        if name == FLAGS:
            return FlagAxis(self.ctx, job, leads_of(self.ctx.store, self.written.candidates.failed).flag)
        return choose_axis(self.ctx, job, self.bench.options.run, name, Ends(good))

    def _mend(self, search: AxisSearch, version: str) -> bool:
        """Give every run what this candidate needs to be judged, if the failure stays with that."""
        if version not in search.found.probes or search.candidates.is_good(version) is not None:
            return False
        job = self.written.axis.job
        if self._mends == _MOST_MENDS or not (
            settings := settings_to_mend(search.candidates, version, job.recipe)
        ):
            return False
        self._mends += 1
        if not self._rebase(with_overrides(job, settings)):
            return False
        self._added += settings
        return True

    def _rebase(self, job: Job) -> bool:
        """Go on from another job, if it shows the failure."""
        written = AxisSearch(self.bench, AsWritten(self.ctx, job))
        if is_shown := written.start(may_be_flaky=False):
            self.written = written
        return is_shown

    def _accept(self, search: AxisSearch) -> None:
        search.found.added = tuple(self._added)
        if self.answers:
            self.answers[0].further.append(search.found)
        elif self._added:
            settings = " ".join(f"--set {shlex.quote(setting)}" for setting in self._added)
            search.found.notes.append(f"The build stops again past the failure, so both sides had {settings}.")
        self.answers.append(search.found)

    def _find_further_causes(self, first: AxisSearch, weights: Mapping[str, float]) -> None:
        """Find each other input that, put back by itself, also ends the failure."""
        axis = first.axis
        # If a listed version stood in for the root's own, it stays, so that another root does not move it.
        if axis.own != axis.bad and self._rebase(axis.job_at(axis.bad)):
            self._added += axis.settings(axis.bad)
        settled = {axis.name}
        if axis.name == "distro":  # whose libraries moved with it
            settled |= set(stand_ins(axis.job.recipe))
        for name, weight in weights.items():
            if weight < INVOLVED or not settled.isdisjoint((name, _SAME_INPUT.get(name))):
                continue
            self.ctx.observer.note(f"Checking whether it also depends on {name}")
            # A compile sees its own compiler for sure. Other inputs may act through another command.
            if (weight < POINTED_TO or name in DRIVERS) and self._looks_needless(name):
                # Where glibc can move by itself, the root has no other library that the build uses.
                settled |= {name} & {"glibc"}
                continue
            search = self._started(name)
            if search is None or (far := search.axis.far_back()) is None:
                continue
            self.bench.lookahead.turn_to(search.axis.job_at)
            if search.has_failure_at(far):
                continue
            for _ in itertools.islice(search.looks(newer=False), _LOOKS_FOR_A_FURTHER_CAUSE):
                pass
            if search.found.boundary:
                self._accept(search)
                settled.add(name)

    def _looks_needless(self, name: str) -> bool:
        """Whether the failing command still fails with an old value. That only spares the search for a cause."""
        shortcut = self.written.candidates.shortcut
        try:
            axis = self._axis(name, None)
        except LabError:  # starting its search will say why
            return False
        if not can_see(shortcut, axis) or (far := axis.far_back()) is None:
            return False
        trial = Trial(axis.label(far), lambda: axis.job_at(far), self.bench.options.run)
        return shortcut.guess(trial).outcome == "bad"

    def _no_answer(self, names: list[str]) -> Bisection:
        found, source = self.written.found, self.written.axis.job.recipe.source
        found.notes += self.tried()
        found.problem = f"No version of {', '.join(names) or 'any tool'} helps"
        unjudged = [
            f"{search.axis.label(version)} fails in another way, which may hide it: {probe.reason}"
            for search in self._searches.values()
            for version, probe in search.found.probes.items()
            if probe.outcome == "other"
        ]
        if unjudged:
            found.problem += f", but {unjudged[0]}\n--until-gone counts other failures as good."
        elif self._refusals:
            found.problem += f", as far as lab could try them. It could not search {', '.join(self._refusals)}."
        else:
            found.problem += ", so the cause is most likely in the project itself."
        if source and not source.sha256:
            found.notes.append("The axis `source` searches its commits.")
        return found
