"""A variable of flags, as the flags that one side has and the other lacks."""

from __future__ import annotations

import re
from collections.abc import Collection
from difflib import SequenceMatcher
from typing import Literal

from msgspec import Struct

from labs.compilers import GCC

_WORD = re.compile(r"""(?:\\.|"[^"]*"|'[^']*'|\S)+""")
_TAKES_A_VALUE = re.compile(rf"{GCC.takes_value}|-[uz]|-gencode")


class AlignedFlag(Struct, frozen=True):
    text: str
    side: Literal["good", "bad", "both"]


def split_flags(value: str) -> list[str]:
    """An option and its value, as in `-isystem DIR`, are one flag."""
    flags: list[str] = []
    for word in _WORD.findall(value):
        if flags and _TAKES_A_VALUE.fullmatch(flags[-1]):
            flags[-1] += f" {word}"
        else:
            flags.append(word)
    return flags


def aligned(name: str, good: str, bad: str) -> list[AlignedFlag]:
    """The flags of both values in one list, in the order of each. Empty if the variable holds no flags."""
    old, new = split_flags(good), split_flags(bad)
    if not name.endswith("FLAGS") and not any(flag.startswith("-") for flag in (*old, *new)):
        return []
    flags = []
    for action, old_start, old_end, start, end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if action != "equal":  # the bad side's come last, so that -O2 overrides the -O0 that it replaces
            flags += [AlignedFlag(text, "good") for text in old[old_start:old_end]]
        flags += [AlignedFlag(text, "both" if action == "equal" else "bad") for text in new[start:end]]
    return flags


def mixed_value(flags: list[AlignedFlag], chosen: Collection[int]) -> str:
    """The good side's value, with the flags at the `chosen` places added or removed as on the bad side."""
    return " ".join(flag.text for at, flag in enumerate(flags) if flag.side != ("good" if at in chosen else "bad"))
