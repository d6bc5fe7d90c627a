"""The compiler flags that the reporter added to the project's own."""

from __future__ import annotations

import re
from dataclasses import replace

from labs.authoring.draft.commands import is_portable
from labs.authoring.draft.prose import is_about_the_failure
from labs.authoring.draft.report import Cited, Report

_VARIABLES = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")
_FLAG = (
    r"(?:-O[0-3sgz]|-Ofast|-[fWm][a-z3-6][\w+=,.-]*(?<![.,])|-std=[\w+]+|-D_[A-Z_]+(?:=\w+)?|-static|-pedantic\S*)"
)
_COMPILE = r"^[ \t+$]*(?:\S*[/-])?(?:gcc|g\+\+|cc|c\+\+|clang(?:\+\+)?)(?:-\d+)? +-.*"
_TOOL_OUTPUT = re.compile(
    rf"{_COMPILE}|.*(?:\d: |: (?:error|warning|note)|FLAGS\w*[+:]?=|\b(?:cmake|meson|configure|make|bazel) +-|cc1)"
    r"|\s*(?:-- |checking |\[|\d* \||Compiler for |libtool: )"
)
# What distributions and users add, and projects seldom do.
_ADDED = re.compile(
    r"-flto.*|-march=(?!native).*|-m32|-fsanitize=.*|-Wp,-D_.*|-D_(?:FORTIFY_SOURCE|GLIBCXX_\w+|TIME_BITS).*"
    r"|-f(?:un)?signed-char|-ffast-math|-Ofast|-Werror=format-security|-Wl,--as-needed|-fno-common"
)
_ALSO_FOR_LINKING = re.compile(r"-flto|-fsanitize|-m32|-static|-Wl,|-fuse-ld|-fopenmp")
# These name files of a distribution's packaging tools.
_LOCAL = re.compile(r"-specs=|--config|-f\w+-prefix-map|-fplugin|-B|-wrapper|@")


def flags(report: Report) -> tuple[dict[str, Cited], list[str]]:
    """The variables to set, and the flags that mean something only on the reporter's machine."""
    found: dict[str, Cited] = {}
    left_out = []
    for name in _VARIABLES:
        start = r"(?:^[ \t]*|[$+`] ?|export |set |env |[\"'] |with )"
        if cited := report.find(rf"""{start}'?{name}\+?=(?:"([^"\n]*)"|'([^'\n]*)'|([^\s`]+(?: -[^\s`']+)*))"""):
            words = [
                word for word in cited.value.rstrip("'.,:").split() if word not in (f"${name}", f"${{{name}}}")
            ]
            kept = [
                word for word in words if word[0] == "-" and is_portable(f"={word}") and not _LOCAL.match(word)
            ]
            left_out += [word for word in words if word not in kept]
            found |= {name: replace(cited, value=" ".join(kept))} if kept else {}
    return found or _in_sentences(report) or _added_to_command(report), list(dict.fromkeys(left_out))


def failing_command(report: Report) -> Cited | None:
    """The last compile or link that the log shows before its error."""
    lines = report.text.split("\n")[: report.error_line or 0]
    for number in range(len(lines), max(len(lines) - 50, 0), -1):
        if re.match(_COMPILE, lines[number - 1]):
            return Cited(
                " ".join(re.findall(rf"(?<= ){_FLAG}(?= |$)", lines[number - 1])), number, "the compiler's flags"
            )
    return None


def _in_sentences(report: Report) -> dict[str, Cited]:
    """As in "with -flto in CFLAGS" or "when built with -O3"."""
    for found in report.matches(
        rf"(?i:with|using|add\w*|pass\w*|under|set\w*|enabl\w+|flags?:?) \W?({_FLAG}(?: {_FLAG})*)"
    ):
        cited = report.cite(found)
        line = report.text.split("\n")[cited.line - 1]
        is_advice = re.search(r"(?i)work.?around|\bfix|helps|goes away|\btry\b", line)
        if is_about_the_failure(report, found) and not (_TOOL_OUTPUT.match(line) or is_advice):
            return _variables(cited, [name for name in _VARIABLES if name in line])
    return {}


def _added_to_command(report: Report) -> dict[str, Cited]:
    command = failing_command(report)
    added = [word for word in command.value.split() if _ADDED.fullmatch(word)] if command else []
    is_in_options = any(report.find(rf"FLAGS\w*(?::\w+)?=.*{re.escape(word)}") for word in added)
    return (
        _variables(replace(command, value=" ".join(added)), []) if command and added and not is_in_options else {}
    )


def _variables(cited: Cited, names: list[str]) -> dict[str, Cited]:
    if not names:
        standard = re.search(r"-std=\S+", cited.value)
        names = ["CFLAGS", "CXXFLAGS"] if not standard else ["CXXFLAGS" if "++" in standard[0] else "CFLAGS"]
        names += ["LDFLAGS"] if _ALSO_FOR_LINKING.search(cited.value) else []
    return dict.fromkeys(names, cited)
