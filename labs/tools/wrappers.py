"""Wrappers: small files of settings that stand in for a program, and that the shim in labs/guest/shim runs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from labs.model.plan import FILES_DIR

SHIM_FILE = "shim"


def wrapper(*settings: Sequence[str]) -> str:
    """The text of a wrapper. The first word of each setting is one of these:

    program PATH          What to run. Without it, that is the wrapper's own path and ".real".
    add PATTERN FLAG...   Flags to put first, if the arguments match, joined with a space on each side of each.
                          Only the first that applies counts. A flag $NAME is that variable, which must be set.
    sees NAME...          Variables whose values count as arguments in those patterns.
    name NAME             Note each call under this name.
    compiler              Also record the calls that fail, and use the compiler cache.
    """
    return f"#!{FILES_DIR}/{SHIM_FILE}\n{settings_text(settings)}"


def adding(flags: Sequence[str], *patterns: str) -> list[tuple[str, ...]]:
    """Settings that add the flags to a command that matches any of the patterns."""
    return [("add", pattern, *flags) for pattern in patterns]


def settings_text(settings: Iterable[Sequence[str]]) -> str:
    return "".join("\t".join(setting) + "\n" for setting in settings)
