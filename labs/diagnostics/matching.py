"""Finds a recipe's expected error in a log."""

from __future__ import annotations

import re
from itertools import pairwise
from pathlib import Path

from labs.diagnostics.formats.common import CARET, EXCERPT
from labs.diagnostics.stream import clean_blocks, plain_blocks, without_prefixes
from labs.diagnostics.text import printable

_QUOTES = "'\"`‘’“”"
_GAP = rf"[\s{_QUOTES}]"
_OVERLAP = 1 << 16
# A shell's trace, or a command that make printed before running it.
_COMMAND = re.compile(r"""\++ |.*(?:^|[;&|({]\s*|\b(?:then|else)\s+)(?:echo|printf|grep)\s[^;&|]*$""")


def log_contains(log: Path, text: str) -> bool:
    """Whether something in the log said `text`, whatever its quotes, colour and line wraps.

    Source lines that a compiler quotes and commands that a shell echoes do not count: they hold the
    words of an error that has not happened.
    """
    pattern = _pattern(printable(text))
    if pattern is None:
        return False
    wants_quotation = bool(EXCERPT.match(text) or _COMMAND.match(text))
    window, start = "", 0
    # Text such as "12: wrong sum" starts with what would be taken for a line's prefix.
    for block in clean_blocks(log) if without_prefixes(text) == text else plain_blocks(log):
        window += block
        # A match near the end waits for the next block, whose first line may be a caret under it.
        stop = max(start, len(window) - _OVERLAP)
        if _said(pattern, window, start, stop, wants_quotation):
            return True
        keep = max(stop - _OVERLAP, 0)
        window, start = window[keep:], stop - keep
    return _said(pattern, window, start, len(window), wants_quotation)


def _pattern(text: str) -> re.Pattern[str] | None:
    words = re.findall(rf"[^\s{_QUOTES}]+", text)
    if not words:
        return None
    # A terminal wraps anywhere, even inside a word.
    spelled = [r"(?:\n *)?".join(map(re.escape, word)) for word in words]
    pattern = spelled[0]
    for (before, after), next_word in zip(pairwise(words), spelled[1:], strict=True):
        pattern += _GAP + ("+" if before[-1].isalnum() and after[0].isalnum() else "*") + next_word
    # Quotes are optional, yet 'x' must not be found in 'max'.
    text = text.strip()
    return re.compile(
        (r"(?<!\w)" if text[0] in _QUOTES else "") + pattern + (r"(?!\w)" if text[-1] in _QUOTES else "")
    )


def _said(pattern: re.Pattern[str], window: str, start: int, stop: int, wants_quotation: bool) -> bool:
    for found in pattern.finditer(window, start):
        if found.start() >= stop:
            break
        if wants_quotation or not _is_quotation(window, found.start()):
            return True
    return False


def _is_quotation(window: str, position: int) -> bool:
    before = window[max(position - 1000, 0) : position].rpartition("\n")[2]
    below = window[position : position + 4000].split("\n", 2)[1:2]
    return bool(EXCERPT.match(before) or _COMMAND.match(before) or (below and CARET.match(below[0])))
