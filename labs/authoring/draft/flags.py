"""The compiler flags that a report shows. Any of them may be the reporter's, or a workaround from the thread."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from labs.authoring.draft.calls import portable
from labs.authoring.draft.prose import is_about_the_failure
from labs.authoring.draft.report import Cited, Report, quoted
from labs.compilers import DRIVER, GCC, HELPER
from labs.compilers.command import NEEDS_WFORMAT
from labs.model.findings import Diagnostic

_VARIABLES = ("CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS")
_FLAG = (
    r"(?:-O[0-3sgz]|-Ofast|(?!-f\w\w?(?![\w-]))-[fWm][a-z3-6][\w+=,.-]*(?<![.,=])"
    r"|-?-std=[\w+]+|-D_[A-Z_]+(?:=\w+)?|-DNDEBUG|-static|-pedantic(?:-errors)?)"
)
_COMPILE = rf"^[ \t+$]*(?:libtool: \w+: +)?(?:(?:\S*[/-])?{DRIVER} +-|\S+ +-.* -[co] ).*"
_TOOL_OUTPUT = re.compile(
    rf"{_COMPILE}|.*(?:\d: |: (?:error|warning|note)|FLAGS\w*[+:]?=|\[-W|{HELPER}: |\w +-D[A-Za-z]\w*=)"
    r"|\s*(?:-- |checking |\[|\d* \||Compiler for |libtool: )"
)
# What distributions and users add, and projects seldom do.
_ADDED = re.compile(
    r"-flto.*|-march=(?!native).*|-m32|-f(?:no-)?sanitize.*|-Wp,-D_.*|-D_(?:FORTIFY_SOURCE|GLIBCXX_\w+|\w+_BITS).*"
    r"|-f(?:un)?signed-char|-ffast-math|-Ofast|-Wl,--as-needed|-fno-common|-fuse-ld=\w+"
)
_FOR_LINKING_ONLY = re.compile(r"-Wl,|-fuse-ld|-static")
_FOR_LINKING_TOO = re.compile(r"-flto|-fsanitize|-m32|-fopenmp|-Werror=(?:odr|lto)")
# These name files of a distribution's packaging tools.
_LOCAL = re.compile(r"-specs=|--config|-f\w+-prefix-map|-fplugin|-B|-wrapper|@")


class Flag(Struct, frozen=True):
    """One flag, with its value if that is a word of its own, for one variable."""

    variable: str
    text: str
    why: str


class Flags(Struct, frozen=True, kw_only=True):
    given: tuple[Flag, ...] = ()
    """Those that the reporter most likely added to the project's own."""
    compiled_with: tuple[Flag, ...] = ()
    """All those of the command that failed."""
    mentioned: tuple[tuple[Flag, ...], ...] = ()
    """Each other group that the text has, such as one from a later comment."""
    left_out: tuple[str, ...] = ()
    """Those that mean something only on the reporter's machine."""


def read_flags(report: Report) -> Flags:
    left_out: list[str] = []
    assigned = [
        (cited, _assigned(name, cited, left_out)) for name in _VARIABLES for cited in _values(report, name)
    ]
    sentences = list(_in_sentences(report))
    command = failing_command(report)
    compiled_with = placed(command.value.split(), str(command)) if command else ()
    end = report.error_line or len(report.text)
    named = f"-Werror={warning_name(report.error)}"
    # A later assignment to a variable replaces an earlier one.
    latest = {flags[0].variable: flags for cited, flags in assigned if flags and cited.line <= end}
    given = (
        tuple(flag for flags in latest.values() for flag in flags)
        or next((flags for cited, flags, is_theirs in sentences if is_theirs and cited.line <= end), ())
        or tuple(flag for flag in compiled_with if _ADDED.fullmatch(flag.text) or flag.text == named)
    )
    groups = [*(flags for _, flags in assigned), *(flags for _, flags, _ in sentences)]
    others = {tuple(flag.text for flag in flags): flags for flags in groups if not set(flags) <= set(given)}
    return Flags(
        given=given,
        compiled_with=compiled_with,
        mentioned=tuple(others.values()),
        left_out=tuple(dict.fromkeys(left_out)),
    )


def failing_command(report: Report) -> Cited | None:
    """The flags of the last compile or link that the log shows before its error."""
    lines = report.text.split("\n")[: report.error_line or 0]
    for number in range(len(lines), max(len(lines) - 50, 0), -1):
        if re.match(_COMPILE, lines[number - 1]):
            flags = re.findall(rf"(?<= ){_FLAG}(?= |$)", lines[number - 1])
            kept = (flag for flag in flags if not (_LOCAL.match(flag) or re.match(r"-Wl,.*[=,.]", flag)))
            return Cited(" ".join(dict.fromkeys(kept)), number, "the compiler's flags")
    return None


def warning_name(error: Diagnostic | None) -> str | None:
    """The name by which -Werror= and -Wno-error= know the warning that an error is, if it is one."""
    found = re.fullmatch(r"-W([\w+-]+)=?", error.code or "") if error else None
    return found[1] if found else None


def placed(flags: Iterable[str], why: str) -> tuple[Flag, ...]:
    """Each flag in every variable that needs it."""
    paired = (each for flag in flags for each in (*["-Wformat"] * flag.startswith(NEEDS_WFORMAT), flag))
    return tuple(Flag(variable, flag, why) for flag in dict.fromkeys(paired) for variable in _variables_for(flag))


def _variables_for(flag: str) -> tuple[str, ...]:
    if _FOR_LINKING_ONLY.match(flag):
        return ("LDFLAGS",)
    if "-std=" in flag:
        return ("CXXFLAGS",) if "++" in flag else ("CFLAGS",)
    return ("CFLAGS", "CXXFLAGS", *(["LDFLAGS"] if _FOR_LINKING_TOO.match(flag) else []))


def _values(report: Report, name: str) -> list[Cited]:
    start = r"(?:^[ \t]*|[$+`] ?|[\w\"',:] |\()"
    return report.find_all(rf"""{start}'?{name}\+?=(?:"([^"\n]*)"|'([^'\n]*)'|([^\s`;]+(?: -[^\s`';]+)*))""")


def _assigned(name: str, cited: Cited, left_out: list[str]) -> tuple[Flag, ...]:
    words = [word for word in cited.value.rstrip("'.,:").split() if word not in (f"${name}", f"${{{name}}}")]
    flags = []
    while words:
        count = 2 if re.fullmatch(GCC.takes_value, words[0]) else 1  # an option stays or goes with its value
        flag, words = " ".join(words[:count]), words[count:]
        kept = portable(f"={flag}") if flag[0] == "-" and not (_LOCAL.match(flag) or ";" in flag) else None
        flags += [Flag(name, kept[1:], str(cited))] if kept else []
        left_out += [] if kept else [quoted(flag)]
    return tuple(flags)


def _in_sentences(report: Report) -> Iterator[tuple[Cited, tuple[Flag, ...], bool]]:
    """Each run of flags in the report's own words, and whether its sentence is about the build that fails."""
    lines = report.text.split("\n")
    for found in report.matches(rf"(?<![\w=,\[-]){_FLAG}(?: {_FLAG})*(?![\w=-])"):
        cited = report.cite(found)
        if not _TOOL_OUTPUT.match(lines[cited.line - 1]):
            is_theirs = is_about_the_failure(report, found) and not cited.value.startswith("-Wno-")
            yield cited, placed(cited.value.split(), str(cited)), is_theirs
