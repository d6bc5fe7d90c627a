"""Looking for a good candidate when only a bad one is known, as pure functions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Literal

from labs.model.versions import version_key

_FEWEST_SERIES = 6

Action = Literal["guess", "run", "search"]


def next_look(
    line: Sequence[str], known: Mapping[str, bool | None], guesses: Mapping[str, bool | None] | None
) -> tuple[str | None, Action]:
    """The candidate to guess at, to run whole, or to search from as the good end. None if none is left.

    `known` is what whole runs gave, and `guesses` is None if there is no way to guess. One command can miss what
    an axis changes, so guesses only put whole runs off: the line is given up when whole runs have found nothing.
    """
    if guesses is not None and all(guesses[name] in (None, known[name]) for name in guesses.keys() & known.keys()):
        version = next_outward(line, {**{n: said for n, said in guesses.items() if said is not None}, **known})
        if version is not None and (known.get(version) or guesses.get(version)):
            return version, "search"
        looked_bad = [name for name in line if guesses.get(name) is False]
        is_unchecked = bool(looked_bad) and known.keys().isdisjoint(looked_bad)
        if is_unchecked and version is None:
            return looked_bad[-1], "run"
        if version is not None:
            return version, "run" if version in guesses else "guess"
    version = next_outward(line, known)
    return version, "search" if version in known else "run"


def next_outward(line: Sequence[str], known: Mapping[str, bool | None]) -> str | None:
    """The nearest candidate that is known to be good, else the one to try next, else None.

    `line` leads away from the bad candidate. `known` says whether each one that was tried is good, or None if it
    could not be judged. The steps double, since most failures are recent and distant candidates seldom build.
    """
    if good := [name for name in line if known.get(name)]:
        return good[0]
    places = [(1 << power) - 1 for power in range(len(line).bit_length())] + [len(line) - 1] * bool(line)
    if untried := [line[place] for place in places if line[place] not in known]:
        return untried[0]
    # A good stretch may lie between the last with the failure and the first that does not build.
    tried = [place for place, name in enumerate(line) if name in known]
    for near, far in pairwise(tried):
        if far - near > 1 and known[line[near]] != known[line[far]]:
            return line[(near + far) // 2]
    return None


def series_outward(versions: Sequence[str], start: str, *, newer: bool) -> list[str]:
    """The newest version of each series on one side of `start`, nearest first. `versions` are oldest first."""
    series, place = _series(versions), versions.index(start)
    side = versions[place + 1 :] if newer else versions[:place]
    heads = list({series[version]: version for version in side}.values())
    if newer:
        return heads
    # Of the start's own series, the first release says the most.
    own = [version for version in side if series[version] == series[start]]
    return [*own[:1], *(version for version in reversed(heads) if version not in own)]


def series_middle(versions: Sequence[str], old: str, new: str) -> str:
    """The version to try between two. Most changes come with a series, so the edges of those are tried first."""
    series, first, last = _series(versions), versions.index(old), versions.index(new)
    starts = [at for at in range(first + 1, last + 1) if series[versions[at]] != series[versions[at - 1]]]
    return versions[min(starts[(len(starts) - 1) // 2], last - 1) if starts else (first + last) // 2]


def _series(versions: Sequence[str]) -> dict[str, object]:
    """Each version's series: its first number or, for a tool that has few of those, its first two."""
    keys = {version: version_key(version) for version in versions}
    depth = next((d for d in (1, 2) if len({key[:d] for key in keys.values()}) >= _FEWEST_SERIES), 9)
    return {version: key[:depth] for version, key in keys.items()}
