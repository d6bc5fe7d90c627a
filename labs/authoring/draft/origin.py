"""The repository and the commit that a report names."""

from __future__ import annotations

import re

from msgspec.structs import replace

from labs.authoring.draft.report import Cited, Report

_URL = r"((?:https://(?:[^\s/@]{1,200}@)?|git@)[\w.-]+[/:][\w./~-]*\w)"
_FORGE = r"(https://(?:github\.com|gitlab\.com|codeberg\.org)/[\w.-]+/[\w.-]*\w)"
_HASH = r"((?=[a-f]*\d)[0-9a-f]{7,40})\b"
_REF = r"(\w[\w./+-]*\w)"


def repository(report: Report) -> Cited | None:
    found = report.find(
        rf"git clone [^\n]{{0,200}}?{_URL}",
        rf"(?i)\brepo(?:sitory)?\W{{1,6}}{_URL}",
        rf"\A(?:.*\n){{0,2}}?(?:URL: |Issue: )?{_FORGE}/(?:-/)?issues/\d+",
    )
    if found is None:  # a link elsewhere in the text may be to another project, so it must stand alone
        links = report.find_all(rf"{_FORGE}(?:/(?:commit|tree)/\w+|/?(?![\w./-]*\w))")
        found = links[0] if len({link.value for link in links}) == 1 else None
    if found is None:
        return None
    url = re.sub(r"^git@([^:/]+)[:/]", r"https://\1/", found.value)
    return replace(found, value=re.sub(r"(?<=://)[^/]*@", "", url))


def revision(report: Report) -> Cited | None:
    return report.find(
        rf"git rev-parse (?:--short )?HEAD\s+{_HASH}",
        rf"HEAD is now at {_HASH}",
        rf"git (?:checkout|reset --hard|switch --detach) {_REF}",
        rf"(?i)(?<![\w/-])(?<!fixed in )(?<!fixed by )(?:commit|revision)(?: hash| id| sha)?"
        rf"[\s:=*`|(]{{1,12}}{_HASH}",
        rf"git clone [^\n]{{0,200}}?(?:-b |--branch[ =]){_REF}",
        rf"https://[\w./-]{{1,200}}/(?:commit|tree)/{_HASH}",
    )


def other_commits(report: Report) -> list[Cited]:
    """Hashes that a build printed of some part of itself, which may as well be a submodule."""
    return report.find_all(rf"\b\w{{1,40}}_(?:COMMIT|GIT)_?(?:HASH|SHA|COMMIT)?\W{{1,3}}{_HASH}")[:3]
