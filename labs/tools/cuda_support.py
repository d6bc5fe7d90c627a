"""What each CUDA release accepts."""

from __future__ import annotations

from typing import NamedTuple

from labs.model.versions import version_key


class Support(NamedTuple):
    gcc: int
    clang: int


# The newest major version of each host compiler, by the first release that the row holds for.
_TABLE = {
    "10.1": Support(8, 8),
    "11.1": Support(10, 10),
    "11.8": Support(11, 14),
    "12.0": Support(12, 14),
    "12.4": Support(13, 17),
    "12.8": Support(14, 19),
}


def support(cuda: str) -> Support:
    rows = [row for since, row in _TABLE.items() if version_key(since) <= version_key(cuda)]
    return rows[-1] if rows else _TABLE["10.1"]
