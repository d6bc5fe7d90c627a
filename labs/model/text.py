"""Text that is safe to show, though it comes from a log or a stranger's recipe."""

from __future__ import annotations

import re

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
