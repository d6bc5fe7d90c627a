"""Two logs lined up in two columns."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import zip_longest

from msgspec import Struct

from labs.experiments.diff.result import LogDiff


class Row(Struct, frozen=True):
    a: str | None
    b: str | None
    is_gone: bool
    is_new: bool


def side_by_side(log: LogDiff) -> list[Row]:
    """Every line of both, each in its own order. A line that only moved is not marked."""
    gone, new = set(log.gone), set(log.new)
    rows = []
    left = right = 0
    ends = len(log.a.lines), len(log.b.lines)
    for one, other in (*_anchors(log.a.normalised, log.b.normalised), ends):
        places: list[tuple[int | None, int | None]] = list(zip_longest(range(left, one), range(right, other)))
        for a, b in places + ([] if (one, other) == ends else [(one, other)]):
            texts = None if a is None else log.a.lines[a], None if b is None else log.b.lines[b]
            rows.append(Row(*texts, a in gone, b in new))
        left, right = one + 1, other + 1
    return rows


def _anchors(a: Sequence[str], b: Sequence[str]) -> list[tuple[int, int]]:
    """Equal lines to put level: each line's nth copies are paired, and the longest rising chain of pairs is kept.

    difflib takes minutes over the thousands of repeated lines that a failing build prints.
    """
    places: dict[str, deque[int]] = defaultdict(deque)
    for place, line in enumerate(b):
        places[line].append(place)
    pairs = [(place, places[line].popleft()) for place, line in enumerate(a) if places[line]]
    ends: list[int] = []
    lengths = []
    for _, place in pairs:
        length = bisect_left(ends, place)
        ends[length : length + 1] = [place]
        lengths.append(length)
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]
