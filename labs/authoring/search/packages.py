"""Adding the packages that a build lacks, for as long as that gets it further."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Generic

from labs.authoring.editing import Change, changes_for
from labs.authoring.search.candidates import Proposal, T, Tried
from labs.authoring.search.climb import Goal, Search
from labs.authoring.search.tries import Try
from labs.dependencies.remedies import Addition

_MOST_NAMED, _MOST_OTHERS, _MOST_SWEPT = 4, 3, 12
_ONE_FILE = ("header", "library", "pkg-config", "program", "python", "perl")


class LacksNothing(Goal):
    """The steps pass, or fail as [expect] says. Any change in the failure counts as a step forward."""

    def __init__(self, stops_at_trouble: bool = True) -> None:
        self.stops_at_trouble = stops_at_trouble

    def is_met(self, result: Try) -> bool:
        # A build that goes past its first error may show the expected one, and still lack something else.
        expect = result.snapshot.recipe.expect
        lacks_more = not result.passed and expect and expect.error and result.remedies.certain(result.evidence)
        return result.is_settled and not lacks_more

    def is_nearer(self, result: Try, before: Try) -> bool:
        """Whether the failure has changed. A complaint that has gone may not have been what stopped it."""
        if result.is_trouble:
            return False
        if before.snapshot.verdict != result.snapshot.verdict:
            return before.snapshot.verdict != "reproduced"
        is_new = set(result.evidence.lacks) - set(before.evidence.lacks)
        return bool(is_new) or (result.steps_passed, result.failure) != (before.steps_passed, before.failure)

    def ends_search(self, result: Try) -> bool:
        if not (self.stops_at_trouble and result.is_trouble):
            return super().ends_search(result)
        return bool(result.snapshot.steps) or super().ends_search(result) or not result.remedies.has_conflict()


class Packages(Generic[T]):
    """Completes a try with the packages that it lacks. Call it, or pass it to `Search.climb` as `complete`."""

    def __init__(
        self,
        search: Search[T],
        goal: Goal | None = None,
        vet: Callable[[Addition], Addition | None] = lambda each: each,
    ) -> None:
        """`vet` may refuse an addition, or give another in its place."""
        self.guesses = True
        """If false, a failed build gets only what it names, which suits a project that has been seen to build."""
        self.search, self.goal, self.vet = search, goal or LacksNothing(), vet
        self._idle: set[Addition] = set()
        """Packages that left the file which they were added for missing."""
        self._refuted: set[Hashable] = set()
        """Packages that did not help, each with the failure that they were tried on."""
        self._under_way: tuple[Try, list[Addition]] | None = None

    def __call__(self, tried: Tried[T]) -> Tried[T]:
        best = self.search.climb(tried, self.goal, [self.propose])
        if self.search.ctx.cancel.is_set() and self._under_way and self._under_way[0] is best.result:
            # The try was cut short, but the failure had named these beyond doubt.
            return Tried(best.candidate.plus(*changes_for(self._under_way[1])), best.result)
        return best

    def propose(self, tried: Tried[T]) -> Iterator[Proposal[T]]:
        failed = tried.result
        waiting = [] if failed.is_trouble else list(self._vetted(failed))
        seen = {addition for additions, _ in waiting for addition in additions}
        while waiting:
            additions, is_sweep = waiting.pop(0)
            guess = (frozenset(additions), failed.failure, failed.snapshot.recipe.container.distro)
            if guess in self._refuted:
                continue
            proposal = self._proposal(tried, additions, is_sweep)
            certain = failed.remedies.certain(failed.evidence)
            self._under_way = failed, [each for each in additions if each in certain]
            yield proposal
            if not self.search.has_stopped:
                self._under_way = None
            if failed.failure:
                self._refuted.add(guess)
            # One message may stand for two checks, of which the second is reached only now.
            after = self.search.result_of(proposal.candidate)
            if after and after.is_trouble and not after.snapshot.steps and after.remedies.has_conflict():
                waiting[:0] = [(fewer, is_sweep)] if (fewer := failed.remedies.installable(additions)) else []
            named = after.remedies.for_needs(after.evidence.named) if after and len(additions) <= 2 else []
            if second := next((each for each in filter(None, map(self.vet, named)) if each not in seen), None):
                seen.add(second)
                waiting.insert(0, ([*additions, second], False))

    def _proposal(self, tried: Tried[T], additions: Sequence[Addition], is_sweep: bool) -> Proposal[T]:
        def idle(after: Try) -> list[Change]:
            found = [each for each in additions if _is_still_lacked(each, after)]
            self._idle.update(found)
            return changes_for(found)

        words = ", ".join(each.package if is_sweep else f"{each.package} {each.why}" for each in additions)
        return Proposal(tried.candidate.plus(*changes_for(additions)), words, is_sweep, idle)

    def _vetted(self, failed: Try) -> Iterator[tuple[list[Addition], bool]]:
        for additions, is_sweep in self._guesses(failed):
            if allowed := list(filter(None, map(self.vet, additions))):
                yield allowed, is_sweep

    def _guesses(self, failed: Try) -> Iterator[tuple[list[Addition], bool]]:
        """Sets of additions to try: all that the failure names, and then guesses. The flag marks a sweep."""
        evidence, remedies = failed.evidence, failed.remedies
        certain = [each for each in remedies.certain(evidence) if each not in self._idle]
        yield certain, False
        step = failed.snapshot.failed_step
        if failed.is_settled or not (self.guesses or (evidence.stop and step and step.name != "build")):
            return
        taken = {*self._idle, *certain}
        named = [each for each in remedies.for_needs(evidence.named) if each not in taken][:_MOST_NAMED]
        others = [each for each in remedies.for_needs(evidence.others) if each not in {*taken, *named}]
        yield from (([*certain, each], False) for each in named)
        if len(named) > 1:
            yield [*certain, *named], False
        if failed.snapshot.unrecorded:
            return
        if evidence.stop:  # a configure step stops soon after the check that matters
            yield from (([*certain, each], False) for each in others[:_MOST_OTHERS])
        elif others:
            yield [*certain, *others[:_MOST_SWEPT]], True


def _is_still_lacked(addition: Addition, after: Try) -> bool:
    need = addition.need
    return need is not None and need.kind in _ONE_FILE and any(forms[0] == need for forms in after.evidence.lacks)
