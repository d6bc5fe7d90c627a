"""Making text safe to show, though it comes from a log or a stranger's recipe, and making it short."""

from __future__ import annotations

import re
from collections.abc import Collection

_ESCAPE = (
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]"  # CSI: colour and cursor movement
    r"|[\]PX^_][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)"  # strings: titles, links, the clipboard
    r"|[ -/]{0,4}[0-~])?"
)
ESCAPES = re.compile(_ESCAPE)
# Directional overrides are among them because they reorder what the reader sees.
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_UNSAFE = re.compile(rf"(\x1b\[[0-9;:]{{0,64}}m)|{_ESCAPE}|{_CONTROLS}")
ODD_SPACE = "[\xa0\u2000-\u200d\u202f\u2060\u3000\ufeff]"
"""A pattern for what looks like a space, or like nothing, and is neither to TOML or a shell."""


def printable(text: str, keep_colour: bool = False) -> str:
    """`text` without escape sequences, or control characters other than newline and tab."""
    return _UNSAFE.sub(r"\1" if keep_colour else "", text)


def shortened(text: str, longest: int) -> str:
    """`text`, cut to `longest` characters with "..." at the end if it is longer."""
    return text if len(text) <= longest else f"{text[: longest - 3]}..."


def first_lines(lines: Collection[str], most: int) -> list[str]:
    """The first few lines, and one that says how many more there are."""
    return [*list(lines)[:most], f"and {len(lines) - most} more"] if len(lines) > most else list(lines)


def first_names(names: Collection[str], most: int) -> str:
    """The first few names, as in "a, b and 3 more"."""
    return ", ".join(list(names)[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def file_name(path: str) -> str:
    """The last part of a path that may be written for Linux or for Windows."""
    return path.replace("\\", "/").rpartition("/")[2]
