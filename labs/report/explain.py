"""A log's findings on one screen."""

from __future__ import annotations

from labs.model.findings import Diagnostic, Findings
from labs.model.text import printable, shortened
from labs.report.markdown import code_block, inline_code, table

_ERRORS_SHOWN = 8
_TAIL_SHOWN = 15
_TAIL_UNDER_GUESSES = 8
_LONGEST = 300
_NOTHING_PARSED = "No error in a known format. The log ends:"


def explain_text(findings: Findings) -> str:
    """Plain text that is safe for a terminal, without a final newline."""
    lines: list[str] = []
    if findings.errors:
        lines.append(_summary(findings))
        for number, error in enumerate(findings.errors[:_ERRORS_SHOWN], 1):
            repeats = f"  ({error.count} times)" if error.count > 1 else ""
            lines.append(f"{number:>2}. {_short(_message(error))}{repeats}")
            if place := _place(error):
                lines.append(f"    {_short(place)}")
        lines += _more(findings)
    heading, tail = _tail(findings)
    lines += [*heading, *(f"    {_short(line)}" for line in tail)]
    for hint in findings.hints:
        lines += [f"Hint: {hint.advice}", f"    because of: {shortened(hint.evidence, 100)}"]
    return printable("\n".join(lines))


def explain_markdown(findings: Findings) -> str:
    """A log's findings, for pasting into an issue."""
    parts: list[str] = []
    if findings.errors:
        rows = [
            (inline_code(_short(_message(error))), inline_code(_short(_place(error))), str(error.count))
            for error in findings.errors[:_ERRORS_SHOWN]
        ]
        parts += [_summary(findings), table(("Error", "Where", "Times"), rows), *_more(findings)]
    heading, tail = _tail(findings)
    parts += heading
    if tail:
        parts.append(code_block("\n".join(map(_short, tail)), "text"))
    for hint in findings.hints:
        parts.append(f"**Hint:** {hint.advice} Because of: {inline_code(shortened(hint.evidence, 100))}")
    return "\n\n".join(parts)


def _summary(findings: Findings) -> str:
    count = len(findings.errors)
    if count == 1:
        return "1 error:"
    return f"{'More than ' if findings.truncated else ''}{count} distinct errors, first cause first:"


def _more(findings: Findings) -> list[str]:
    hidden = len(findings.errors) - _ERRORS_SHOWN
    more = [f"... and {hidden} more, which `lab explain --json` lists."] if hidden > 0 else []
    if any(error.kind == "test" for error in findings.errors[_ERRORS_SHOWN:]):
        more.append(f"Failed tests: {_short(', '.join(findings.failed_tests))}")
    return more


def _tail(findings: Findings) -> tuple[list[str], tuple[str, ...]]:
    """A heading and the log's last lines, unless the errors have said it all."""
    if not findings.errors:
        return ([_NOTHING_PARSED], findings.tail[-_TAIL_SHOWN:]) if findings.tail else (["The log is empty."], ())
    guessed = all(error.kind in ("message", "signal") for error in findings.errors)
    if guessed and len(findings.tail) > len(findings.errors):
        return ["The log ends:"], findings.tail[-_TAIL_UNDER_GUESSES:]
    return [], ()


def _message(error: Diagnostic) -> str:
    return f"{error.message} [{error.code}]" if error.code and error.code not in error.message else error.message


def _place(error: Diagnostic) -> str:
    place = f"{error.file}:{error.line}" if error.file and error.line else error.file or ""
    if error.scope and error.scope not in error.message:
        return f"{place} in {error.scope}".strip()
    return place


def _short(text: str) -> str:
    return shortened(text, _LONGEST)
