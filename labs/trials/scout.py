"""Looking for a good candidate when only a bad one is known, as pure functions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise

from labs.model.versions import version_key

_FEWEST_SERIES = 6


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

    def series(version: str, depth: int) -> object:
        return version_key(version)[:depth]

    depth = next((d for d in (1, 2) if len({series(v, d) for v in versions}) >= _FEWEST_SERIES), 9)
    place = versions.index(start)
    side = versions[place + 1 :] if newer else versions[:place]
    heads = list({series(version, depth): version for version in side}.values())
    if newer:
        return heads
    # Of the start's own series, the first release says the most.
    own = [version for version in side if series(version, depth) == series(start, depth)]
    return [*own[:1], *(version for version in reversed(heads) if version not in own)]
