"""What a report's own sentences say of the set-up that fails."""

from __future__ import annotations

import re

from labs.authoring.draft.report import Cited, Report

# Between a name and its version, in a sentence or in an issue template's field.
GAP = (
    r"(?:\*\*)?(?:[ _-](?:compiler|toolkit))?(?: versions?)?(?: (?:is|was|at|to|here is))?"
    r"[ \t:=|*`(/@>-]{0,30}v?"
)
# The version is one that works, one that is asked for, or the newest that the GPU's driver allows.
_NOT_THE_FAILING_ONE = re.compile(
    r"(?i)(?<!not )(?<!n't )(?<!longer )(?<!stopped )"
    r"\b(?:works?|worked|builds(?= it| here| for me|$)|fine|ok(?:ay)?"
    r"|succe\w+|passes|requires?|required|unaffected|no problems?)\b"
    r"|or (?:higher|later|newer)|at least|Driver Version|\bpolic(?:y|ies)\b|\bminimum\b|\bnot affected"
)
_CLAUSE_END = re.compile(r"\n|[.,;] | but | while | whereas ")
# "From A to B", "unlike A".
_THE_FORMER = re.compile(r"(?i)\b(?:(?:upgrad|updat|mov|switch|migrat|went|going)\w* from|unlike|instead of) $")


def in_prose(report: Report, pattern: str) -> list[Cited]:
    return [report.cite(found) for found in report.matches(pattern) if is_about_the_failure(report, found)]


def is_about_the_failure(report: Report, found: re.Match[str]) -> bool:
    before = _CLAUSE_END.split(report.text[max(found.start() - 100, 0) : found.start()])[-1]
    after = _CLAUSE_END.split(report.text[found.end() : found.end() + 100])[0]
    is_former = _THE_FORMER.search(before) and " to " not in found[0]
    return not (is_former or _NOT_THE_FAILING_ONE.search(before + found[0] + after))


def versioned(name: str, version: str) -> str:
    """A pattern for `name` and its version, whose last group is the later one of "1.2 to 1.3"."""
    return rf"(?i)(?<![\w/-]){name}{GAP}(?:from )?{version}(?: (?:to|->) v?{version})?\b"
