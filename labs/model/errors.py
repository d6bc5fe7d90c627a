"""The library raises these; one place in the CLI prints them and picks the exit status."""

from __future__ import annotations

import difflib
import errno
import os
from collections.abc import Iterable
from typing import Literal

Trouble = Literal["disk-full", "machine"]
"""What is wrong with a machine that would make other runs on it end as `error` too."""
_NO_SPACE = (errno.ENOSPC, errno.EDQUOT)


class LabError(Exception):
    """lab could not do it. This is never the project's failure."""

    exit_status = 125

    def __init__(self, cause: str, fix: str = "", trouble: Trouble | None = None) -> None:
        super().__init__(cause, fix, trouble)
        self.cause, self.fix, self.trouble = cause, fix, trouble

    def __str__(self) -> str:
        return f"{self.cause}\n{self.fix}" if self.fix else self.cause


class UsageError(LabError):
    """A wrong command line, recipe or bundle; or a refusal."""

    exit_status = 2


class MayBePrivate(UsageError):
    """A share or an export stopped at what may be private. `allow_all` lets it through."""


class MissingDownload(LabError):
    """A step failed for want of a download, which says nothing about the project."""

    def __init__(self, cause: str, fix: str, urls: Iterable[str]) -> None:
        super().__init__(cause, fix)
        self.urls = tuple(urls)


class Cancelled(BaseException):
    """The work was stopped by Ctrl-C or `Lab.cancel`. Like KeyboardInterrupt, `except Exception` lets it pass."""

    exit_status = 130

    def __init__(self, result: object = None) -> None:
        super().__init__()
        self.result = result
        """What a run, a matrix or a verification had finished by then."""


INTERRUPTS = (KeyboardInterrupt, Cancelled)


def trouble_of(error: BaseException | None) -> Trouble | None:
    """Whether an error, or one that caused it, is the machine's."""
    if isinstance(error, OSError):
        return "disk-full" if error.errno in _NO_SPACE else "machine"
    return (error.trouble or trouble_of(error.__cause__)) if isinstance(error, LabError) else None


def trouble_in(output: str) -> Trouble | None:
    """The trouble that another program's output shows, by the C library's text for an errno."""
    return "disk-full" if any(os.strerror(code).lower() in output.lower() for code in _NO_SPACE) else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word or, with none near, lists them all."""
    choices = sorted(known)
    if near := difflib.get_close_matches(word, choices, n=1):
        return f"Did you mean {near[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else ""
