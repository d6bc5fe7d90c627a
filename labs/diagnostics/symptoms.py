"""What a failure's wording suggests about its cause. A symptom only proposes something to try."""

from __future__ import annotations

import re
from typing import Literal

Symptom = Literal[
    "compiler too old",
    "compiler too new",
    "library too old",
    "CMake too old",
    "Meson too old",
    "Ninja refused",
    "build type",  # the project objects to it, or a warning that depends on it is an error
    "no git repository",
    "awk failed",
    "no makefile",
    "nothing to do",  # make said so, and nothing else spoke
]

_ERROR_LINE = re.compile(r"\b[Ee]rror:|multiple definition|did you forget")
_IN_ERRORS: dict[Symptom, str] = {
    "compiler too old": r"unrecognized command.line option|(?:c|gnu)\+\+2[3-9b-c]"
    r"|(?:format|print|expected|generator|mdspan): No such|'(?:nullptr|constexpr)' undeclared"
    r"|(?:GCC|gcc|[Cc]ompiler).{0,60}(?:too old|or (?:newer|later|higher)|at least)",
    # What newer compilers refuse: common symbols, headers that others no longer bring in, C++17 by default.
    "compiler too new": r"\[-Werror|multiple definition of|is not a member of 'std'|ISO C\+\+1[7z]"
    r"|in namespace 'std' does not name|did you forget to '#include|reference to '\w+' is ambiguous"
    r"|Type mismatch (?:in|between)|Rank mismatch",
    "library too old": r"but version of|has version '|[Ff]ound unsuitable version|Invalid version"
    r"|compatible with requested version|Autoconf version \S+ or higher|require[sd]? Automake",
    "CMake too old": r"CMake 4\S* or higher is required",
    "Meson too old": r"Meson version is|ERROR: .{0,80}[Uu]nknown (?:kw|keyword|method)",
    "Ninja refused": r"ninja: error|Ninja generator|build\.ninja",
}
_ANYWHERE: dict[Symptom, str] = {
    "no git repository": "not a git repository",
    "awk failed": "awk:",
    "no makefile": "no makefile found",
}
_NOTHING_TO_DO = re.compile(r"Nothing to be done for|is up to date\.")
_SYSTEM_COMPILER = re.compile(
    r"(?:(?:/usr/bin|/lib)/(?:gcc|g\+\+|cc|c\+\+|cpp)|\b\w+-linux-gnu-g(?:cc|\+\+)|\bg(?:cc|\+\+)-\d+|\bc[89]9)"
    r"(?=: (?:No such file|(?:command )?not found))"
)


def symptoms_in(text: str, stop: str) -> frozenset[Symptom]:
    """A failure's symptoms. `stop` is the message with which a configure step gave up, if any."""
    errors = " ".join((stop or " ".join(filter(_ERROR_LINE.search, text.splitlines()))).split())
    found = {symptom for symptom, pattern in _IN_ERRORS.items() if re.search(pattern, errors)}
    found |= {symptom for symptom, words in _ANYWHERE.items() if words in text}
    if re.search(r"(?i)build.type" if stop else r"\[-Werror", errors):
        found.add("build type")
    if _NOTHING_TO_DO.search(text) and all(line.startswith("make") for line in text.strip().splitlines()):
        found.add("nothing to do")
    return frozenset(found)


def missing_system_compiler(text: str) -> str | None:
    """A compiler that the build called by a name or path which only a distribution's has, such as /usr/bin/cc."""
    found = _SYSTEM_COMPILER.search(text)
    return found[0] if found else None
