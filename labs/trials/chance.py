"""Whether a boundary could be due to chance, as pure functions of how often the failure showed.

One failure proves a candidate bad, so a search can only be wrong about its good side: that may be bad too, and
have passed by luck. Repeats of the bad side measure how often the failure shows, and repeats of the good side
go on until so many passes in a row are too unlikely.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Literal

from msgspec import Struct

MOST_RUNS = 1000
"""At one boundary. A failure that needs more is too rare to search for."""

# Four repeats of each side reach this. A failure that shows with probability p gets through them all with
# probability p^4 (1 - p)^4, which is at most 1 in 256.
_LIMIT = 1 / 120
# Once the failure is known to be flaky, a search may test several boundaries, and each is a chance to be wrong.
_FLAKY_LIMIT = 1 / 5000
_FEWEST = 4


class RunCounts(Struct, frozen=True):
    """How many of a candidate's runs showed the failure, and how many did not."""

    shown: int = 0
    missed: int = 0

    @property
    def is_flaky(self) -> bool:
        return bool(self.shown and self.missed)


def total(counts: Collection[RunCounts]) -> RunCounts:
    return RunCounts(sum(each.shown for each in counts), sum(each.missed for each in counts))


class Repeats(Struct, frozen=True):
    side: Literal["good", "bad"]
    times: int


def next_repeats(good: RunCounts, bad: RunCounts, others: Collection[RunCounts] = ()) -> Repeats | None:
    """What to run next at a boundary, or None once it stands. `others` are the search's other candidates."""
    is_flaky = any(each.is_flaky for each in (bad, *others))
    # A candidate's first failure is why it is known to be bad, and so says nothing of how often the failure shows.
    measured = [bad, *(each for each in others if is_flaky and each.shown > 1)]
    shown, missed = sum(each.shown - 1 for each in measured), sum(each.missed for each in measured)
    lacking = _passes_needed(shown, missed, _FLAKY_LIMIT if is_flaky else _LIMIT) - (good.missed - 1)
    if lacking <= 0:
        return None
    if shown + missed < _FEWEST:
        return Repeats("bad", _FEWEST - shown - missed)
    # While the rate is known only roughly, measuring it saves more runs of the good side than it costs.
    return Repeats("bad", shown + missed) if lacking > 3 * (shown + missed) else Repeats("good", lacking)


def _passes_needed(shown: int, missed: int, limit: float) -> int:
    """The number of passes in a row that a bad candidate gives with at most this probability.

    The rate is not known, so it is averaged over the beta distribution that the counts give it.
    """
    chance = 1.0
    for passes in range(MOST_RUNS):
        if chance <= limit:
            return passes
        chance *= (missed + 1 + passes) / (shown + missed + 2 + passes)
    return MOST_RUNS
