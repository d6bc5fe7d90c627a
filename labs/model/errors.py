"""The library raises these; one place in the CLI prints them and picks the exit status."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class LabError(Exception):
    """lab could not do it. This is never the project's failure."""

    exit_status = 125

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.cause}\n{self.fix}" if self.fix else self.cause


class UsageError(LabError):
    """A wrong command line, recipe or bundle; or a refusal."""

    exit_status = 2


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word or, with none near, lists them all."""
    choices = sorted(known)
    if near := difflib.get_close_matches(word, choices, n=1):
        return f"Did you mean {near[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else ""
