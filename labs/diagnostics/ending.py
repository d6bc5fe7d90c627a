"""What a program said as it failed, where that is in no known format, less what changes from run to run."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Sequence

from labs.compilers import DRIVER
from labs.diagnostics.formats.common import CARET, EXCERPT
from labs.diagnostics.identity import comparable, steady
from labs.diagnostics.stops import WENT_ON
from labs.model.text import printable

_LAST_LINES = 3
_RECENT_LINES = 8
_HEADING_REACH = 30
_BLOCKS_KEPT = 8
_LINES_KEPT = 20_000

# What a build prints whatever went wrong, and what changes with the compiler though nothing did.
_NOISE = re.compile(
    r"\[ *\d+(?:%|/\d+)\] (?!.*FAIL)|\S*make(?:\[\d+\])?: (?:Entering|Leaving|\*\*\* Waiting|Target .* not remade)"
    r"|ninja: (?:build stopped|Entering)|-- |In file included from|\s+from \S+:\d|\S+: (?:In|At) [a-z]"
    r"|\S+:\d+: +(?:recursively )?(?:required|in '?constexpr'? expansion)|\s+inlined from "
    r"|In (?:[a-z]+ ){0,2}(?:function|constructor|destructor) '|checking .*\.\.\. \S+$"
    r"|(?:.*: )?(?i:warning|note)\b|\d+ (?:warning|error)s? generated|compilation terminated|[\W_]*$"
    rf"|(?:\S*[-/\\])?{DRIVER} +(?:-|\S+\.\w+ )|\S+:\d+:\d+: (?:fatal )?error: |>>> "
)
PASSED = re.compile(
    r"\W*(?:X?PASS(?:ED)?|XFAIL|SKIP(?:PED)?|OK|ok|[Pp]ass(?:ed)?)\b(?![-/.]\w)|\s*[✓✔]"
    r"|(?!.*(?:FAIL|\bnot\b|\bfailed\b)).*(?:\.\.\.|:|\s\s|\[| (?=[A-Z]))\s*"
    r"(?:ok|OK|[Pp]ass(?:ed)?|PASS(?:ED)?|[Ss]kipped)\W*(?:[\d.]+ ?m?s(?:ec)?\W*)?$"
)
_MAKE_GAVE_UP = re.compile(r"\S*make(?:\[\d+\])?: \*\*\* \[(?:\S+:\d+: )?(.*)")
_SHELL_SAYS = re.compile(r"^(?:\S*/)?(?:\d+\.sh|bash): line \d+: +(?:\d+ )?")
# How a runner marks a test as failed.
_MARKED = re.compile(
    r"(?<![\w-])FAIL(?:ED|URE)?(?![\w-])|^\s*(?:not ok\b|[✗✘])|(?:\.\.\.|:)\s*(?i:fail(?:ed)?)\W*$"
)
_COMPLAINT = re.compile(
    r"(?i)\b(?:errors?|fatal|fail\w*|mismatch\w*|wrong|bad|cannot|can't|could not|unable|invalid|(?:un)?expected"
    r"|differs?|incorrect|corrupt\w*|missing|exceed\w*|assert\w*|panic|not ok|too \w+)\b"
)
_HEADING = re.compile(r"(?i)\W*(?:running|run|testing|test(?:case)?|checking|case|starting|suite)(?:\b|_)")
# A line of these words alone is a count, or says only that something failed.
_UNINFORMATIVE = re.compile(
    r"(?i)\b(?:errors?|fatal|fail(?:ed|ures?|s)?|tests?|checks?|cases?|assertions?|build|run|ran|some|exit(?:ed)?"
    r"|with|code|status|pass(?:ed|es)?|skipped|ignored|disabled|ok|not|of|out|in|and|total|summary|results?"
    r"|done|finished|there"
    r"|were"
    r"|took|time|elapsed|duration|seconds?|overall|suite)\b|[\W\d_]"
)
_IS_NUMBERED = re.compile(r"(?i)\b(?:test|case|check|ok)[ _#]*\d+\b(?! *(?:of|/|passed|failed))")
_UNLABELLED = re.compile(r"(?i)(\b(?:test|case|block|step|check|line|row|input)[ #]*\d+)|(?<![\w#])\d[\d.,]*")


def last_lines(blocks: Iterable[str]) -> list[str]:
    """The end of a log, and the stretches before it that mark a test as failed."""
    marked: deque[str] = deque(maxlen=_BLOCKS_KEPT)
    last: deque[str] = deque()
    for block in blocks:
        last.append(block)
        if len(last) > 2 and ("FAIL" in (earlier := last.popleft()) or "not ok" in earlier):
            marked.append(earlier)
    lines = printable("".join((*marked, *last))).split("\n")
    early = [line for line in lines[:-_LINES_KEPT] if "FAIL" in line or "not ok" in line]
    return [line[:1000].rstrip() for line in (*early[-_LINES_KEPT:], *lines[-_LINES_KEPT:]) if line.strip()]


def ending_of(lines: Sequence[str]) -> tuple[str, ...]:
    """Each line that marks a test as failed and the last complaints, or else the last lines.

    Where that says little, the first target that make gave up on comes first.
    """
    said: list[str] = []
    target: list[str] = []
    for line, after in zip(lines, (*lines[1:], ""), strict=False):
        if gave_up := _MAKE_GAVE_UP.match(line):
            target = target or [f"make: [{comparable(gave_up[1])}"]
        elif not (_NOISE.match(line) or EXCERPT.match(line) or CARET.match(after) or PASSED.match(line)):
            said.append(_SHELL_SAYS.sub("", line.strip()))
    telling = [index for index, line in enumerate(said) if _is_telling(line)]
    if not telling:
        return (*target, *(_background(line) for line in said[-_LAST_LINES:]))
    marked = [index for index, line in enumerate(said) if _MARKED.search(line) and not _is_count(line)]
    recent = [index for index in telling[-_RECENT_LINES:-1] if not WENT_ON.search(said[index])]
    last = telling[-1]
    complaints = [index for index in (*recent, last) if _COMPLAINT.search(said[index])]
    found = sorted({_under_its_heading(said, index) for index in {*marked, *complaints}})
    if last in complaints or any(_is_telling(said[index]) for index in marked):
        return tuple(found)
    if complaints:
        return (*target, *found, _background(said[last]))
    context = (_background(said[index]) for index in recent[1 - _LAST_LINES :])
    return (*target, *found, *context, steady(said[last]))


def last_word_of(lines: Sequence[str]) -> str:
    """The last line that is not a build tool's own news. Empty if there is none."""
    said = (line.strip() for line in reversed(lines) if not (_NOISE.match(line) or _MAKE_GAVE_UP.match(line)))
    return next(said, "")


def _is_telling(line: str) -> bool:
    return bool(_UNINFORMATIVE.sub("", comparable(line)) or _IS_NUMBERED.search(line))


def _is_count(line: str) -> bool:
    return not _is_telling(line) and any(letter.isdigit() for letter in line)


def _background(line: str) -> str:
    """A line before the last word, in which a number counts only if it names something."""
    return _UNLABELLED.sub(lambda found: found[1] or "N", steady(line))


def _under_its_heading(said: Sequence[str], index: int) -> str:
    """A line with its test's heading, since the same complaint from another test is another failure."""
    line = steady(re.sub(r"^not ok \d+ (?=\S)|^\[ *\d+/\d+\] ", "", said[index]))
    if _HEADING.match(said[index]):
        return line
    for earlier in reversed(said[max(index - _HEADING_REACH, 0) : index]):
        if _MARKED.search(earlier):
            break
        is_reason = not _is_telling(said[index])  # a bare FAILED is about the line above it
        if _is_telling(earlier) and (is_reason or _HEADING.match(earlier)):
            return f"{_background(earlier)}: {line}"
    return line
