"""Whether a failure is about a download that the step is known to have asked for and not got."""

from __future__ import annotations

import re
from collections.abc import Collection
from urllib.parse import urlsplit

from labs.diagnostics.ending import last_word_of
from labs.diagnostics.signature import root_errors
from labs.diagnostics.stops import WENT_ON
from labs.model.findings import Signature
from labs.model.text import printable

_OWN_LINE = "lab: "
_UNRESOLVED = r"could(?:n't| not) resolve host|failure in name resolution|unable to resolve host"
# A client's own complaint, lab's answer to it, or that of a program which was handed the missing file.
_FETCH_FAILED = re.compile(
    rf"(?i){_UNRESOLVED}|(?:not recorded|refused) by lab|^(?:curl|wget|gzip|xz|tar|unzip|sha\d+sum):"
    r"|(?:download|fetch|clon).{0,60}(?:fail|error)|(?:fail|error|could not|cannot|unable).{0,30}(?:download"
    r"|fetch|clon)"
)
# What git, pip and cargo say when a recorded repository or index is older than what the project now asks for.
_OUTDATED = re.compile(
    r"Failed to checkout tag|Remote branch \S+ not found|couldn't find remote ref|not our ref"
    r"|No matching distribution found|Could not find a version that satisfies"
    r"|failed to select a version for the requirement|revspec '.*' not found"
)
_MISSING = re.compile(
    r"(?i)No such file|not found|not (?:find|open)|No rule to make|Unknown CMake command|No module"
)
_ENDS_IN_A_FETCH = re.compile(r"\b(?:curl|wget|git (?:clone|fetch|submodule))\b(?!.*(?:;|&&|\|\|(?! *exit)))")
_CLIENT_SAYS = re.compile(r"curl: \((\d+)\)|wget: ")
_WGET_STATUSES = (4, 8)


def stopped_at_download(failure: Signature, output: bytes, urls: Collection[str]) -> bool:
    """Whether the error that stopped the step, its last word or its failing command is about one of `urls`.

    A build may well try a download, go on without it, and fail for another reason.
    """
    if failure.failed_tests or failure.crashes:
        return False
    lines = [
        line for line in printable(output.decode(errors="replace")).split("\n") if not line.startswith(_OWN_LINE)
    ]

    def is_about_it(text: str) -> bool:
        return _names_one(text, urls) or bool(_FETCH_FAILED.search(text) or _OUTDATED.search(text))

    if causes := root_errors(failure):
        return any(
            is_about_it(cause.message)
            if cause.kind == "script"
            else cause.kind == "build" and _names_one(cause.message, urls)
            for cause in causes
        )
    if any(_ENDS_IN_A_FETCH.search(command or "") for command in (failure.command, failure.inner_command)):
        return True
    last = last_word_of(lines)
    if not last:
        return failure.command is None
    if (client := _CLIENT_SAYS.match(last)) and not failure.stopped_early:  # or a silent program failed after it
        return failure.exit_code in ((int(client[1]),) if client[1] else _WGET_STATUSES)
    return is_about_it(last) and not WENT_ON.search(last)


def is_outdated(output: bytes) -> bool:
    return bool(_OUTDATED.search(output.decode(errors="replace")))


def unreachable_urls(output: bytes) -> list[str]:
    """The URLs that the output names on, or just before, a line that complains of an unknown host."""
    lines = output.decode(errors="replace").splitlines()
    near = [
        line
        for at, said in enumerate(lines)
        if re.search(_UNRESOLVED, said, re.IGNORECASE)
        for line in lines[max(0, at - 1) : at + 1]
    ]
    return list(dict.fromkeys(re.findall(r"https?://[\w.-]+(?::\d+)?/[^\s'\"`<>()]*[\w]", "\n".join(near))))


def _names_one(text: str, urls: Collection[str]) -> bool:
    """Whether the text names a URL's host or file. It may leave off the file's version and suffix."""
    for url in map(urlsplit, urls):
        name = url.path.rstrip("/").rpartition("/")[2]
        stem = re.split(r"\.|[-_]v?\d", name)[0]
        if (url.hostname and url.hostname in text) or ("." in name and name in text):
            return True
        if len(stem) > 2 and _MISSING.search(text) and re.search(rf"(?<![\w.-]){re.escape(stem)}(?![a-z])", text):
            return True
    return False
