"""Finds a recipe's expected error in a log."""

from __future__ import annotations

import re
from itertools import pairwise

from labs.compilers import DRIVER
from labs.diagnostics.ending import PASSED
from labs.diagnostics.formats.common import CARET, EXCERPT
from labs.diagnostics.gone_past import Compiles
from labs.diagnostics.identity import is_worded_otherwise
from labs.diagnostics.reader import read_log
from labs.diagnostics.sections import without_passing_tests
from labs.diagnostics.stream import Log, without_prefixes
from labs.diagnostics.text import ADDRESS, with_quotes_restored
from labs.model.findings import Findings
from labs.model.text import printable

_QUOTES = "'\"`‘’“”"
_GAP = rf"[\s{_QUOTES}]"
_OVERLAP = 1 << 16
# A shell's trace, or a command that make printed before running it.
_COMMAND = re.compile(r"""\++ |.*(?:^|[;&|({]\s*|\b(?:then|else)\s+)(?:echo|printf|grep)\s[^;&|]*$""")
_PROGRESS = re.compile(
    r"\[ *\d+(?:%|/\d+)\] (?:Building|Built|Linking|Generating|Compiling) | *Start +\d+: |\[ RUN +\]"
    rf"|.*(?:\*\*\*Skipped|\((?:Disabled|Skipped)\))|(?:\S*[-/\\])?{DRIVER} +-"
)
_TOOL_WARNING = re.compile(r"(?:\d\)?|ld|cc1\w*) ?: warning\b(?!.*: error: )|^CMake (?:\w+ )?Warning")
_ANY_WARNING = re.compile(rf"{_TOOL_WARNING.pattern}|^(?:\S+: )?\W?(?i:warning)\b")
_NOTE = re.compile(r": +note: ")
_CONTINUES = re.compile(r"\s|$|.*: +note: |In file included")


def log_contains(log: Log, text: str, compiles: Compiles | None = None) -> bool:
    """Whether the failure in the log said `text`, whatever its quotes, colour, line wraps and addresses.

    Some lines hold the words of an error that has not happened, and do not count: quoted source, echoed
    commands, warnings, errors that the build went past, and what passing tests printed.
    """
    text = with_quotes_restored(text)
    pattern = _pattern(printable(text))
    if pattern is None:
        return False
    findings = read_log(log, compiles)
    if any(pattern.search(error.message) for error in findings.errors if error.kind in ("build", "crash")):
        return True
    if any(is_worded_otherwise(text, error) for error in findings.errors):
        return True
    aside = _Aside(text, findings)
    window, start = "", 0
    # Text such as "12: wrong sum" starts with what would be taken for a line's prefix.
    for block in without_passing_tests(log, keep_prefixes=without_prefixes(text) != text):
        window += block
        # A match near the end waits for the next block, whose first line may be a caret under it.
        stop = max(start, len(window) - _OVERLAP)
        if _said(pattern, window, start, stop, aside):
            return True
        keep = max(stop - _OVERLAP, 0)
        window, start = window[keep:], stop - keep
    return _said(pattern, window, start, len(window), aside)


class _Aside:
    """The lines that are not the failure. A kind of line counts after all if the text itself is of that kind."""

    def __init__(self, text: str, findings: Findings) -> None:
        self._wants_quotation = bool(EXCERPT.match(text) or _COMMAND.match(text))
        self._wants_warning = "warning" in text.lower()
        self._harmless = [kind for kind in (PASSED, _PROGRESS) if not kind.match(text)]
        # A program may fail with a warning of its own as its last word.
        has_cause = any(error.kind in ("build", "script", "crash") for error in findings.errors)
        self._warning = _ANY_WARNING if has_cause else _TOOL_WARNING
        errors = {error.message for error in findings.errors}
        self._passed = [each for each in findings.warnings if each.message not in errors]

    def holds(self, window: str, position: int) -> bool:
        *above, before = window[max(position - 4000, 0) : position].split("\n")
        rest, below, *_ = (window[position : position + 4000] + "\n").split("\n", 2)
        if not self._wants_quotation and (EXCERPT.match(before) or _COMMAND.match(before) or CARET.match(below)):
            return True
        line = before + rest
        if any(kind.match(line) for kind in self._harmless):
            return True
        if self._wants_warning:
            return False
        # Notes and indented lines belong to the message above them.
        heading = next((each for each in (line, *reversed(above)) if not _CONTINUES.match(each)), line)
        if not (_NOTE.search(line) or heading.startswith("CMake ")):
            heading = line
        is_passed = any(each.message in heading and (each.file or "") in heading for each in self._passed)
        return is_passed or bool(self._warning.search(heading))


def _pattern(text: str) -> re.Pattern[str] | None:
    words = re.findall(rf"[^\s{_QUOTES}]+", text)
    if not words:
        return None
    # A terminal wraps anywhere, even inside a word.
    spelled = [
        "0x[0-9a-fA-F]+".join(r"(?:\n *)?".join(map(re.escape, part)) for part in re.split(ADDRESS, word))
        for word in words
    ]
    pattern = spelled[0]
    for (before, after), next_word in zip(pairwise(words), spelled[1:], strict=True):
        pattern += _GAP + ("+" if before[-1].isalnum() and after[0].isalnum() else "*") + next_word
    # Quotes are optional, yet 'x' must not be found in 'max'.
    text = text.strip()
    return re.compile(
        (r"(?<!\w)" if text[0] in _QUOTES else "") + pattern + (r"(?!\w)" if text[-1] in _QUOTES else "")
    )


def _said(pattern: re.Pattern[str], window: str, start: int, stop: int, aside: _Aside) -> bool:
    for found in pattern.finditer(window, start):
        if found.start() >= stop:
            break
        if not aside.holds(window, found.start()):
            return True
    return False
