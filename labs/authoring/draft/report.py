"""A report's text, and values found in it together with the lines that give them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct
from msgspec.structs import replace

from labs.diagnostics.log_file import plain_log
from labs.diagnostics.reader import read_log
from labs.diagnostics.stream import clean_blocks
from labs.model.errors import UsageError
from labs.model.findings import Diagnostic, Findings
from labs.model.text import printable
from labs.privacy.redact import redact

DATE = r"\b(20[0-3]\d-[01]\d-[0-3]\d)\b"

_LARGEST = 32 * 2**20
_MOST_MATCHES = 200
_TITLE_LINES = 20
_OPENS_NAME = r"(?<= )`(?=[^\s`])"  # as ld and older make quote one
_INLINE_CODE = rf"(?<!`)`((?:{_OPENS_NAME}|[^`\n]){{1,1000}})(?!{_OPENS_NAME})`(?!`)"
_QUOTE_LENGTH = 70
_SHORTEST_QUOTATION = 6


class Cited(Struct, frozen=True):
    value: str
    line: int
    quote: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.quote}"


class Report(Struct, frozen=True):
    text: str
    findings: Findings

    @property
    def error(self) -> Diagnostic | None:
        """The root error, which is what the report is about."""
        return self.findings.errors[0] if self.findings.errors else None

    @property
    def error_line(self) -> int | None:
        return self.error.log_line if self.error else None

    def cite(self, found: re.Match[str]) -> Cited:
        """The value is the pattern's last group to match or, without groups, all of it."""
        group = found.lastindex or 0
        start, end = found.span()
        line = self.text.count("\n", 0, found.start(group)) + 1
        return Cited(found[group], line, quoted(self.text[start : min(end, start + 1000)]))

    def matches(self, pattern: str) -> list[re.Match[str]]:
        return list(islice(re.finditer(pattern, self.text, re.MULTILINE), _MOST_MATCHES))

    def find_all(self, pattern: str) -> list[Cited]:
        return [self.cite(found) for found in self.matches(pattern)]

    def find(self, *patterns: str) -> Cited | None:
        """What the first pattern to match says about the build that failed."""
        return next(filter(None, (self.nearest(self.find_all(pattern)) for pattern in patterns)), None)

    def nearest(self, found: Iterable[Cited]) -> Cited | None:
        """A report may show several builds: takes the value last given before the error, else the first."""
        found = list(found)
        before = [each for each in found if each.line <= (self.error_line or 0)]
        if not before:
            return found[0] if found else None
        return next(each for each in before if each.value == before[-1].value)


def quoted(text: str) -> str:
    """The text on one short line, without secrets or a URL's user name."""
    quote = re.sub(r"(?<=://)[^/\s]*@", "", " ".join(redact(text).split()))
    if len(quote) > _QUOTE_LENGTH:
        return f"{quote[: _QUOTE_LENGTH // 2]}...{quote[-_QUOTE_LENGTH // 2 :]}"
    return quote


def read_report(source: Path | BinaryIO) -> Report:
    text = ""
    with plain_log(source, _LARGEST) as log:
        for block in clean_blocks(log):
            text += printable(block)
            if len(text) > _LARGEST:
                raise UsageError(
                    "The report is longer than the limit of 32 MiB.", "Keep its start and its first errors."
                )
    if not text.strip():
        raise UsageError("The report is empty.", "Give a file, or give - and pipe the text in.")
    report = Report(text, read_log(text.encode()))
    return _without_sentence(_with_error_of_log(report)) if report.error else _with_quoted_error(report)


def _with_error_of_log(report: Report) -> Report:
    """Take the log's error for one that the title quotes, as the log has its place and the commands before it."""
    lines = report.text.split("\n", _TITLE_LINES)
    title = lines[min((report.error_line or 1) - 1, len(lines) - 1)].lstrip("# ")
    has_heading = any(line.startswith("#") and line.lstrip("# ") == title for line in lines[:_TITLE_LINES])
    if not (has_heading or (report.error and report.error_line == 1 and report.error.line is None)):
        return report
    findings = read_log("\n".join("" if line.lstrip("# ") == title else line for line in lines).encode())
    words = set(re.findall(r"\w+", report.error.message)) if report.error else set()
    is_same = any(words <= set(re.findall(r"\w+", error.message)) for error in findings.errors[:1])
    return Report(report.text, findings) if is_same else report


def _without_sentence(report: Report) -> Report:
    """Cut a message that is quoted in a sentence where the quotation ends."""
    first, *others = report.findings.errors
    line = "".join(report.text.split("\n")[(first.log_line or 1) - 1 :][:1])
    for quotation in re.findall(_INLINE_CODE, line)[:_MOST_MATCHES]:
        for error in read_log(quotation.encode()).errors[:1]:
            if first.message.startswith(error.message):
                errors = (replace(error, log_line=first.log_line), *others)
                return Report(report.text, replace(report.findings, errors=errors))
    return report


def _with_quoted_error(report: Report) -> Report:
    """A report with no log may quote one message, with a word more before it, or less."""
    for cited in (*_quoted_lines(report), *report.find_all(_INLINE_CODE)):
        for line in (cited.value, f"tool: {cited.value}", cited.value.partition("> ")[2]):
            # Words such as "FAILED" and "Aborted" are true of too many failures.
            for error in read_log(line.encode()).errors[:1]:
                if error.kind in ("build", "script") or (error.kind == "signal" and ": " in error.message):
                    return Report(report.text, Findings(errors=(replace(error, log_line=cited.line),)))
    return report


def _quoted_lines(report: Report) -> list[Cited]:
    """The first lines that are set off as code, by fences or by indentation."""
    lines, is_fenced = [], False
    for number, line in enumerate(report.text.split("\n", _MOST_MATCHES)[:_MOST_MATCHES], 1):
        if line.startswith("```"):
            is_fenced = not is_fenced
        elif line.strip() and (is_fenced or line.startswith(("    ", "\t"))):
            lines.append(Cited(line.strip()[:1000], number, ""))
    return lines


def with_words_as_error(report: Report) -> Report:
    """Take for the error a line that names something and is set off or called an error, a long note of a
    compiler's whose error is cut off, a long quotation, or most of a long title.
    """
    heading = report.find(r"^#+ (.*)", r"\A\s*(.*)")
    title = max(re.split(r": |`", heading.value), key=len).strip() if heading else ""
    found = [each for each in _quoted_lines(report) if re.match(r"[A-Za-z' ]+ '\w+'", each.value)]
    found += report.find_all(r"^(?i:error):? +((?=.*['‘]\w+['’]).{12,200})")
    found += [each for each in notes_of(report) if _is_long(each.value)]
    found += [each for each in report.find_all(r'(?<= )"([^"\n]{1,200})"') if _is_long(each.value)]
    found += [replace(heading, value=title)] if heading and _is_long(title) else []
    errors = tuple(Diagnostic(message=each.value, log_line=each.line) for each in found[:1])
    return Report(report.text, Findings(errors=errors)) if errors else report


def notes_of(report: Report) -> list[Cited]:
    """A compiler's notes that name something."""
    return report.find_all(r"^\S+:\d+:\d+: note: (.*['‘].*)")


def _is_long(words: str) -> bool:
    return len(words.split()) >= _SHORTEST_QUOTATION


def report_of_log(log: Path) -> Report:
    """A step's log, of any length. Its text may lack the end."""
    text = ""
    for block in clean_blocks(log):
        text += printable(block)
        if len(text) > _LARGEST:
            break
    return Report(text, Findings())
