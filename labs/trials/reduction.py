"""The smallest subset that shows a failure, found with real runs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from labs.trials.minimise import minimise
from labs.trials.probes import Probe, Prober, Trial
from labs.trials.shortcut import Shortcut

T = TypeVar("T", bound=Hashable)


class SubsetSearch(Generic[T]):
    def __init__(self, prober: Prober, trial_for: Callable[[tuple[T, ...]], Trial]) -> None:
        self.prober, self.trial_for = prober, trial_for
        self.tried: dict[Trial, tuple[T, ...]] = {}
        """Those that were run whole, in order."""

    def probe(self, subsets: Sequence[tuple[T, ...]]) -> list[Probe]:
        trials = [self.trial_for(subset) for subset in subsets]
        new = {trial: subset for trial, subset in zip(trials, subsets, strict=True) if trial not in self.tried}
        self.tried |= new
        for probe in self.prober.batch.each(self.prober.probe, new):
            self.prober.ctx.observer.note(f"  with {probe.version}: {probe}")
            self.prober.require_working_machine(probe)
        return [self.prober.verdict(trial) for trial in trials]

    def smallest(self, items: Sequence[T], shortcut: Shortcut | None = None) -> tuple[T, ...]:
        """The full set shows the failure, and the empty set passes. Whole runs confirm a shortcut's guess."""

        def first_guessed(subsets: list[tuple[T, ...]]) -> tuple[T, ...] | None:
            assert shortcut
            return next((each for each in subsets if shortcut.guess(self.trial_for(each)).outcome == "bad"), None)

        if shortcut and shortcut.command and len(items) > 2 and first_guessed([()]) is None:
            self.prober.ctx.observer.note("Trying the failing command alone")
            guessed = minimise(items, first_guessed)
            items = guessed if self.probe([guessed])[0].outcome == "bad" else items
        return minimise(items, self._first_failing)

    def one_less(self, subset: tuple[T, ...]) -> list[tuple[T, ...]]:
        """The subsets that must pass for this one to be the smallest."""
        return [tuple(other for other in subset if other != item) for item in subset]

    def _first_failing(self, subsets: list[tuple[T, ...]]) -> tuple[T, ...] | None:
        width = self.prober.batch.width
        for start in range(0, len(subsets), width):
            batch = subsets[start : start + width]
            for subset, probe in zip(batch, self.probe(batch), strict=True):
                if probe.outcome == "bad":
                    return subset
        return None
