"""The report's root error, in words that another machine will print too."""

from __future__ import annotations

import re

from labs.authoring.draft.report import Report
from labs.buildsystems.make import is_object
from labs.diagnostics.commands import is_crash_message
from labs.diagnostics.facts import gave_up_on
from labs.diagnostics.formats.languages import in_english
from labs.diagnostics.identity import is_from_sanitizer
from labs.diagnostics.leads import Leads
from labs.diagnostics.text import normalised
from labs.model.findings import Diagnostic

_MOST_WORDS = 24
_ADVICE = re.compile(r"; did you mean .*| referenced in function .*|(?<=.{25}\w\w[.!]) (?=[A-Z]).*")
# A type's other name, paths, and the placeholders of `normalised`.
_LOCAL = re.compile(
    r"""\{aka [^}]*\}|\S*(?:(?<![\w.+-])(?:\.*/|[A-Za-z]:[\\/])\w|<(?:temp|address|time|duration|pid)>)\S*"""
)


def expected_text(report: Report, error: Diagnostic) -> str | None:
    """The longest part of the message that the report holds word for word and that names nothing local."""
    message = _ADVICE.sub("", error.message)
    heading = "".join(report.text.split("\n")[(error.log_line or 1) - 1 :][:1])
    if error.kind in ("build", "script") and (
        in_english(heading) != heading or _is_translated(report, heading, message)
    ):
        # A run prints English, in which only the names and the warning's option will be the same.
        name = re.search(r"""['"`][^'"`]+['"`]|^[\w./+-]+(?= ?: )|-l\w+""", message)
        found = name or re.search(r"\[-W[\w=,+-]+\]", heading)
        return found[0] if found else None
    if is_from_sanitizer(error) and error.scope:
        message = f"{error.code}: {message.removesuffix(f' in {error.scope}')}"
    elif error.kind == "signal" and error.scope:
        message = message.partition(":")[0]
    said = _squeezed("\n".join(report.text.split("\n")[max((error.log_line or 1) - 300, 0) :][:800]))
    runs = (
        " ".join(words[start:end])
        for words in (part.split()[:_MOST_WORDS] for part in _LOCAL.split(normalised(message)))
        for start in range(len(words))
        for end in range(start + 1, len(words) + 1)
    )
    text = max((run for run in runs if _squeezed(run) in said), key=len, default="").strip(" :,(")
    return text if len(text) >= 6 else None


def _is_translated(report: Report, heading: str, message: str) -> bool:
    """A translated make suggests it, unless the tool with the error has shown that it speaks English."""
    words = re.sub(r"""['"`][^'"`]*['"`]|\S*/\S*""", "", message)
    is_makes = report.find(r"make\S* ?: \*\*\* \[.*\] (?!Error)\S+ \d+$") is not None
    return not words.isascii() or (is_makes and not re.search(r"\d: (?:fatal )?error: ", heading))


def line_of(report: Report, error: Diagnostic, text: str) -> int:
    """The line on which `text` starts, which in a traceback or a wrapped message is not the error's first."""
    first = error.log_line or 1
    start = _squeezed(text)[:16]
    lines = report.text.split("\n")[first - 1 :][:400]
    return next((number for number, line in enumerate(lines, first) if start in _squeezed(line)), first)


def is_compile_error(report: Report) -> bool:
    """Whether the error has a line and a column, which a linker's never has."""
    error = report.error
    heading = report.text.split("\n")[(report.error_line or 1) - 1]
    return bool(error and error.kind == "build" and re.search(rf"[:(]{error.line}[:,]\d+[:)]|\d: error", heading))


def may_be_shown_alone(report: Report) -> bool:
    """Whether compiling one file outside its build can show the error.

    Without the build's own -I, -D and -std options, a sound project too would lack files, names and types, in
    words of many kinds. So only a compiler's crash counts, or an objection that names its warning or its standard.
    """
    error = report.error
    if error is None or not is_compile_error(report) or Leads(error.message.lower()).lacks_a_name:
        return False
    is_objection = (error.code or "").startswith(("-W", "-fpermissive")) or error.message.startswith("ISO C")
    return is_objection or is_crash_message(error.message)


def failing_step(report: Report, error: Diagnostic) -> str:
    """The step that failed: "configure", "build", "test" or, for a command that the report omits, "run"."""
    gave_up = report.find(r"Configuring incomplete|^configure: error|meson\.build:\d+:\d+: ERROR")
    configured = report.find_all(r"Build files have been written|\] Building ")
    heading = report.text.split("\n")[(error.log_line or 1) - 1]
    if (gave_up or re.search(r"CMake Error|\./configure: ", heading)) and not any(
        each.line < (error.log_line or 0) for each in configured
    ):
        return "configure"
    if error.kind == "build" or (error.kind == "script" and error.code in (None, "pkg-config")):
        return "build"
    stopped_compiling = any(is_object(each.target) for each in gave_up_on(report.text)[:1])
    if stopped_compiling or report.find(r"Building (?:wheel|editable) for .* did not run"):
        return "build"
    if report.find(r"^Test project |\d+/\d+ Test +#|tests failed out of|^# FAIL:|\bmeson test\b|^Ok: +\d"):
        return "test"
    return "run"


def _squeezed(text: str) -> str:
    return re.sub(r"""[\s'"`]+""", "", text)
