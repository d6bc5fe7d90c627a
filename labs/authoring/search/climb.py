"""The search itself: keep each proposal that comes nearer to the goal, then drop what is not needed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from msgspec import Struct

from labs.authoring.search.candidates import Candidate, Proposal, Proposer, T, Tried
from labs.authoring.search.tries import Tries, Try
from labs.model.errors import INTERRUPTS, LabError
from labs.trials.minimise import minimise

_MOST_ROUNDS = 40

P = TypeVar("P")


class Goal:
    """Says whether a run is what the search is for, or nearer to it than another."""

    def is_met(self, result: Try) -> bool:
        raise NotImplementedError

    def is_nearer(self, result: Try, before: Try) -> bool:
        raise NotImplementedError

    def ends_search(self, result: Try) -> bool:
        """Whether every other try would end as this one did, as on a full disk."""
        return result.snapshot.status == "interrupted" or result.snapshot.trouble is not None


class Move(Struct, frozen=True):
    """A proposal that was tried."""

    words: str
    result: Try | None
    """None if the recipe could not be run at all."""
    helped: bool


class Search(Generic[T]):
    """Tries candidates. After an interrupt or the machine's trouble, each method returns the best so far."""

    def __init__(self, tries: Tries) -> None:
        self.tries, self.ctx = tries, tries.ctx
        self.history: list[Move] = []
        self.stopped_by: Try | None = None
        """The try whose trouble ended the search."""
        self._results: dict[str, Try] = {}

    @property
    def has_stopped(self) -> bool:
        return self.stopped_by is not None or self.ctx.cancel.is_set()

    def run(self, candidate: Candidate[T], *, uses_cache: bool = True) -> Tried[T]:
        """Try a candidate. No recipe is run twice."""
        text = candidate.text(self.tries.variant)
        if text not in self._results:
            label = tuple(f"{change.key.partition('.')[2]}={change.value or ''}" for change in candidate.changes)
            self._results[text] = self.tries.run(text, label, uses_cache=uses_cache)
        return Tried(candidate, self._results[text])

    def begin(self, candidate: Candidate[T], words: str) -> Tried[T]:
        """Try a candidate that no proposer gave, and note it in the history."""
        self.ctx.observer.note(f"Trying {words}")
        tried = self.run(candidate)
        self.history.append(Move(words, tried.result, helped=False))
        self._is_over(Goal(), tried.result)
        return tried

    def result_of(self, candidate: Candidate[T]) -> Try | None:
        """The candidate's try, or None if it has not been run."""
        return self._results.get(candidate.text(self.tries.variant))

    def climb(
        self,
        start: Tried[T],
        goal: Goal,
        proposers: Sequence[Proposer[T]],
        complete: Callable[[Tried[T]], Tried[T]] = lambda tried: tried,
    ) -> Tried[T]:
        """Return the nearest that the proposers come to the goal. Each step forward starts again with the first.

        `complete` is applied to each try before it is judged: another compiler may need another package.
        """
        best = start
        try:
            if not self._is_over(goal, best.result):
                best = complete(best)
            for _ in range(_MOST_ROUNDS):
                if goal.is_met(best.result) or self.has_stopped:
                    break
                proposals = (proposal for proposer in proposers for proposal in proposer(best))
                nearer = self._first_nearer(best, proposals, goal, complete)
                if nearer is None:
                    break
                best = nearer
        except INTERRUPTS:
            self.ctx.cancel.set()
        return best

    def prune(
        self,
        tried: Tried[T],
        holds: Callable[[Try], bool],
        parts: Sequence[P],
        without: Callable[[Sequence[P]], Candidate[T]] | None = None,
    ) -> Tried[T]:
        """Drop as many parts as leaves `holds` true. They are changes, unless `without` says how to drop them."""
        best = tried

        def first_that_holds(subsets: list[tuple[P, ...]]) -> tuple[P, ...] | None:
            nonlocal best
            for kept in subsets:
                if self.has_stopped:
                    break
                dropped = [part for part in parts if part not in kept]
                candidate = without(dropped) if without else tried.candidate.minus(*dropped)
                if self.result_of(candidate) is None:
                    self.ctx.observer.note(f"Trying without {', '.join(map(str, dropped))}")
                fewer = self._run_if_valid(candidate)
                if fewer and not self._is_over(Goal(), fewer.result) and holds(fewer.result):
                    best = fewer
                    return kept
            return None

        try:
            if parts and first_that_holds([()]) is None:
                minimise(parts, first_that_holds, thorough=False)
        except INTERRUPTS:
            self.ctx.cancel.set()
        return best

    def _first_nearer(
        self,
        best: Tried[T],
        proposals: Iterable[Proposal[T]],
        goal: Goal,
        complete: Callable[[Tried[T]], Tried[T]],
    ) -> Tried[T] | None:
        for proposal in proposals:
            if self.result_of(proposal.candidate) is None:
                self.ctx.observer.note(f"Trying {proposal.words}")
            elif not self._helps(proposal, goal, self.run(proposal.candidate), best):
                continue
            after = self._run_if_valid(proposal.candidate, proposal.uses_cache)
            if after and self._is_over(goal, after.result):
                return None
            place, after = len(self.history), after and complete(after)
            helped = after is not None and self._helps(proposal, goal, after, best)
            self.history.insert(place, Move(proposal.words, after.result if after else None, helped))
            if after and helped:
                return self._trimmed(proposal, after, best, goal)
            if self.has_stopped:
                break
        return None

    def _trimmed(self, proposal: Proposal[T], after: Tried[T], before: Tried[T], goal: Goal) -> Tried[T]:
        if proposal.is_sweep:
            guesses = [each for each in proposal.candidate.changes if each not in before.candidate.changes]
            after = self.prune(after, lambda fewer: goal.is_nearer(fewer, before.result), guesses)
        idle = proposal.idle(after.result) if proposal.idle else ()
        return Tried(after.candidate.minus(*idle), after.result)

    def _helps(self, proposal: Proposal[T], goal: Goal, tried: Tried[T], best: Tried[T]) -> bool:
        result = tried.result
        if result is best.result:
            return False
        return goal.is_met(result) or (not proposal.must_arrive and goal.is_nearer(result, best.result))

    def _run_if_valid(self, candidate: Candidate[T], uses_cache: bool = True) -> Tried[T] | None:
        """Run the candidate. None if lab refuses its recipe, as for a version that does not exist."""
        try:
            return self.run(candidate, uses_cache=uses_cache)
        except LabError as error:
            self.ctx.observer.note(f"That cannot be run: {error.cause}")
            return None

    def _is_over(self, goal: Goal, result: Try) -> bool:
        if goal.ends_search(result):
            self.stopped_by = result
        return self.has_stopped
