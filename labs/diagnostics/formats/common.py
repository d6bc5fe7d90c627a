"""What the formats share."""

from __future__ import annotations

import re

from labs.diagnostics.cursor import Cursor
from labs.model.findings import Diagnostic

# Returned for a line that is understood and says nothing new, so that no later parser takes it.
FOLLOW_UP = Diagnostic(message="")

# The word in either case where it opens a message, and not in flags, files' names or talk of rounding.
ERROR_CUE = r"rror(?=[:\[\t\n]| +:| [A-Z#(]| (?:at|in|while|near)\b)"

EXCERPT = re.compile(r" *(?:(?:\d+|\+\+\+) +)?(?<= )\|(?: |$)")
CARET = re.compile(r"[ \t~]*\^[ ~^]*$")
NEW_RECORD = re.compile(
    r"\s*(?!\s)(?:$|\d* *\||[~^]|\[|-- |In file included|from \S+:\d|\S+: |\S+:\d+[:,]"
    r"|\S+ : |.*\(\d+(?:,\d+)?\) ?: "
    r"|FAILED|compilation terminated|\d+ (?:error|warning)s? )"
)
_AFTERWORD = re.compile(
    r"operable program|Try '|make \(e=|BEGIN failed|Compilation failed in"
    r"|tar: (?:Exiting|Error is)|```|\S*make\S*: Leaving"
)
_NEXT_GAVE_UP = re.compile(r": \*\*\* |^error: Bad exit status|^FAILED: |exit(?:ed with)? (?:code|status):? [1-9]")
_GAVE_UP = re.compile(
    r"\*\*\* \[.*\] \S+ 12[67]$|exit code 12[67]|with code 9009|No rule to make target|ninja: build stopped"
)
_UNFINISHED = re.compile(r" (?:an?|the|of|to|for|from|in|with|and|or|is|was|not|no|this|did|you|mean)$")
_APOSTROPHE = re.compile(r"\w'[a-z]{1,2}\b(?!')")


def is_unfinished(message: str) -> bool:
    """Whether the message stops where no compiler would stop it."""
    if not message or message[-1] in ";,":
        return True
    if message.count("'") % 2 and (_APOSTROPHE.sub("", message).count("'") + message.count("`")) % 2:
        return True
    return _UNFINISHED.search(message[-6:]) is not None


def unwrapped(message: str, at: Cursor) -> str:
    """The message, with what a mail client or a narrow terminal moved to the next lines."""
    if not is_unfinished(message):
        return message
    for line in at.following(4):
        if message and NEW_RECORD.match(line):
            break
        message = f"{message} {line.strip()}".strip()
        if not is_unfinished(message):
            break
    return message


def source_excerpt(at: Cursor) -> str | None:
    """The source line that the compiler quotes under a message."""
    previous = ""
    for line in at.following(2):
        if margin := EXCERPT.match(line):
            return " ".join(line[margin.end() :].split())[:200] or None
        if previous and CARET.match(line):
            return " ".join(previous.split())[:200]
        previous = line
    return None


def stops_here(at: Cursor) -> bool:
    """Whether the log ends after this line, or the build gives up. Scripts also try things and go on."""
    later = [line for line in at.following(4) if line and not _AFTERWORD.match(line)]
    return not later or _NEXT_GAVE_UP.search(later[0]) is not None or any(map(_GAVE_UP.search, later))
