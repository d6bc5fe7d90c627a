"""Ordering and matching of dotted versions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence


def version_key(version: str) -> tuple[tuple[int, str], ...]:
    """Sorts numbers as numbers, and a release after its candidates ("4.0.0rc1")."""
    parts = re.findall(r"\d+|[A-Za-z]+", version)
    return (*((int(part), "") if part.isdigit() else (-2, part) for part in parts), (-1, ""))


def major(version: str) -> int:
    return version_key(version)[0][0]


def matches(request: str, version: str) -> bool:
    """ "*" takes anything, "11" any 11.x, "1.1.1" also 1.1.1w, and "==2.35" that version but not 2.35.1."""
    if request.startswith("=="):
        return version == request[2:]
    prefix = request.removesuffix(".*")
    return request == "*" or bool(re.fullmatch(rf"{re.escape(prefix)}(?:\..*|(?<=\d)[a-z])?", version))


def newest_match(request: str, versions: Iterable[str]) -> str | None:
    return max((v for v in versions if matches(request, v)), key=version_key, default=None)


def nearest(request: str, ordered: Sequence[str], each_side: int = 2) -> list[str]:
    """The versions on either side of one that is not there."""
    place = sum(version_key(v) < version_key(request) for v in ordered)
    return list(ordered[max(0, place - each_side) : place + each_side])


def upstream_version(debian_version: str) -> str:
    """A version without a distribution's additions: "1:1.2.13.dfsg-1" is "1.2.13"."""
    found = re.match(r"(?:\d+:)?(\d+(?:\.\d+)*(?:[a-z](?![a-z]))?)", debian_version)
    return found[1] if found else debian_version
