"""The search, as pure functions of what is known so far.

It looks for the first "new" candidate after an "old" one. For a regression old is good; for a fix, old is bad.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Literal

from msgspec import Struct

Side = Literal["old", "new"]
Known = Mapping[str, Side | None]
"""The candidates that have been probed; None for those that could not be judged."""
Middle = Callable[[Sequence[str], str], str]
"""Given the old candidates and the first new one, the one that best halves what lies between."""


class History(Struct, frozen=True):
    parents: Mapping[str, tuple[str, ...]]
    """Each candidate comes after its parents. A list of versions is a history without merges."""
    old: str
    new: str

    @classmethod
    def line(cls, names: Sequence[str]) -> History:
        parents = {name: (names[place - 1],) if place else () for place, name in enumerate(names)}
        return cls(parents, names[0], names[-1])

    def up_to(self, names: Iterable[str]) -> set[str]:
        """These and their ancestors."""
        found = set(names)
        for name in reversed(list(self.parents)):
            if name in found:
                found.update(self.parents[name])
        return found

    def onward(self, names: Iterable[str]) -> set[str]:
        """These and their descendants."""
        found = set(names)
        for name, parents in self.parents.items():
            if not found.isdisjoint(parents):
                found.add(name)
        return found


class State(Struct, frozen=True):
    """The change is in `first_new`, or in one of `between`."""

    last_old: str
    first_new: str
    between: tuple[str, ...]
    probe: tuple[str, ...]
    """What to try next. With none, the search is over, and none of `between` could be judged."""
    rounds: int
    """About how many more it takes, if all can be judged."""
    olds: tuple[str, ...]
    """The old side of the change: `last_old` and, at a merge, the other parents."""


def advance(history: History, known: Known, width: int = 1, middle: Middle | None = None) -> State:
    """Where the search stands, and up to `width` candidates for the next round."""
    known = {**known, history.old: "old", history.new: "new"}
    if inherited(history, known):
        history = _ancestry_path(history)
    first_new = next(name for name in history.parents if known.get(name) == "new")
    later = history.onward([first_new])
    olds = [name for name in history.parents if known.get(name) == "old" and name not in later]
    inside = history.up_to([first_new]) - history.up_to(olds)
    suspects = [name for name in history.parents if name in inside]
    edge = list(dict.fromkeys(p for name in suspects for p in history.parents[name] if p not in inside))
    untried = [name for name in suspects if name not in known]

    if not untried:
        # A parent may have been cleared only because a commit on another branch holds it. See for ourselves.
        probe = [name for name in edge if name not in known][:width]
    elif (
        middle
        and width == 1
        and len(untried) == len(suspects) - 1
        and (half := middle(olds, first_new)) in untried
    ):
        probe = [half]
    else:
        probe = spread(suspects, known, width)

    last_old = next((name for name in edge if known.get(name) == "old"), None)
    if last_old is None:
        holders = history.onward(edge)
        last_old = next((name for name in olds if name in holders), history.old)  # a root commit has no parent
    unjudged_edge = [name for name in edge if name in known and known[name] is None]
    rounds = math.ceil(math.log(len(untried) + 1, width + 1) - 1e-9) or int(bool(probe))
    old_side = tuple(dict.fromkeys((last_old, *(name for name in edge if known.get(name) == "old"))))
    return State(last_old, first_new, (*unjudged_edge, *suspects[:-1]), tuple(probe), rounds, old_side)


def spread(names: Sequence[str], known: Known, count: int) -> list[str]:
    """Up to `count` untried names that cut the longest untried stretches as evenly as they can.

    A stretch with unjudged names on both sides comes last: most likely none of it builds. So the edges of a
    broken part of the history are found by halving, and it is walked only if the change is inside it.
    """
    stretches = [list(group) for tried, group in groupby(names, known.__contains__) if not tried]
    unjudged = {name for name, side in known.items() if side is None}
    after = {name for previous, name in pairwise(names) if previous in unjudged}
    before = {name for name, following in pairwise(names) if following in unjudged}
    cuts = [0] * len(stretches)

    def worth_of_a_cut(at: int) -> tuple[bool, bool, float]:
        stretch = stretches[at]
        is_enclosed = stretch[0] in after and stretch[-1] in before
        return cuts[at] < len(stretch), not is_enclosed, (len(stretch) + 1) / (cuts[at] + 1)

    for _ in range(min(count, sum(map(len, stretches)))):
        cuts[max(range(len(stretches)), key=worth_of_a_cut)] += 1
    return [
        stretch[(len(stretch) + 1) * cut // (number + 1) - 1]
        for stretch, number in zip(stretches, cuts, strict=True)
        for cut in range(1, number + 1)
    ]


def likely_next(history: History, known: Known, state: State, width: int, middle: Middle | None) -> list[str]:
    """What the round after this one tries, if this one's probes come out all old or all new."""
    sides: tuple[Side, ...] = ("old", "new")
    futures = (advance(history, {**known, **dict.fromkeys(state.probe, side)}, width, middle) for side in sides)
    return list(dict.fromkeys(name for future in futures for name in future.probe))


def relapses(history: History, known: Known) -> list[str]:
    """The old candidates that come after a new one: proof that the history changes more than once."""
    later = history.onward(name for name, side in known.items() if side == "new")
    return [name for name in history.parents if name in later and known.get(name) == "old"]


def inherited(history: History, known: Known) -> bool:
    """Whether a commit from before the old end is new, so that branches forked there prove nothing."""
    return any(known.get(name) == "new" for name in history.up_to([history.old]))


def _ancestry_path(history: History) -> History:
    kept = history.onward([history.old])
    if history.new not in kept:
        # The ends are on different branches, so only what was seen to be inherited can be set aside.
        kept = set(history.parents) - history.up_to([history.old]) | {history.old}
    parents = {
        name: tuple(parent for parent in parents if parent in kept)
        or (() if name == history.old else (history.old,))
        for name, parents in history.parents.items()
        if name in kept
    }
    return History({history.old: (), **parents}, history.old, history.new)
