"""A comparison of two runs, for the terminal and as Markdown."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence

from msgspec import Struct

from labs.experiments.diff.result import Artifacts, ChangedValue, NewAndGone, RunDiff
from labs.experiments.diff.strings import listed
from labs.model.findings import Diagnostic
from labs.model.snapshot import Snapshot
from labs.model.units import format_duration
from labs.privacy.redact import redact
from labs.report.markdown import code_block, inline_code, plain, table
from labs.report.run import title

_MOST_ROWS = 12
_MOST_LINES_IN_A_ROW = 24
_MOST_LOG_LINES = 6
_NONE = "(none)"


class Section(Struct, frozen=True):
    """What every view shows under one heading: values side by side, then lines."""

    title: str
    changes: Sequence[ChangedValue] = ()
    lines: Sequence[str] = ()


def verdict(diff: RunDiff) -> str:
    artifacts, sentences = diff.artifacts, [_comparison(diff)]
    if artifacts.differ_only_in_process_id:
        sentences.append("The artifacts differ only in nvcc's process id.")
    if libraries := {file.a.sha256: file.path for file in artifacts.changed if file.has_clue("lost-exports")}:
        sentences.append(f"Exported symbols are gone from {listed(libraries.values())}.")
    return " ".join(sentences)


def _comparison(diff: RunDiff) -> str:
    if diff.same:
        count = len(diff.artifacts.identical)
        artifacts = f", {count} identical artifact{'s' * (count != 1)}" if count else ""
        return f"same: equal inputs and outcome ({diff.a.status}){artifacts}."
    inputs = f"inputs ({', '.join(diff.inputs)})" if diff.inputs else ""
    results = f"results ({', '.join(diff.results)})" if diff.results else ""
    if inputs and results:
        return f"different: {inputs} and {results}."
    if diff.undecided and not results:
        start = f"different: {inputs}" if inputs else "cannot tell: equal inputs"
        return f"{start}, and two silent failures that may or may not be one."
    return f"different: {inputs}, with equal results." if inputs else f"different: {results}, from equal inputs."


def sections(diff: RunDiff) -> list[Section]:
    """The differences that count: inputs, then results."""
    files = diff.files
    marked = (("changed", files.changed), ("added", files.added), ("removed", files.removed))
    scripts = [change for change in diff.commands if "\n" in f"{change.a}{change.b}"]
    found = [
        Section("Source", diff.source, [f"{how} {path}" for how, paths in marked for path in paths]),
        Section("Tools", diff.tools),
        Section("Packages", diff.packages),
        Section("Settings", diff.settings),
        Section("Environment", diff.environment),
        Section(
            "Commands",
            [change for change in diff.commands if change not in scripts],
            [line for change in scripts for line in _script_lines(change)],
        ),
        Section("Outcome", lines=[f"A {diff.outcome.a}", f"B {diff.outcome.b}"] if diff.outcome else []),
        Section("Errors", lines=_diagnostic_lines(diff.errors)),
        Section("Warnings", lines=_diagnostic_lines(diff.warnings)),
        Section("Tests", sorted(diff.tests, key=lambda test: ("failed" not in f"{test.a}{test.b}", not test.a))),
        Section("Artifacts", lines=artifact_lines(diff.artifacts)),
    ]
    return [section for section in found if section.changes or section.lines]


def asides(diff: RunDiff) -> list[Section]:
    """What is worth knowing, and never makes two runs different."""
    old, new = ({step.name: format_duration(step.seconds) for step in run.steps} for run in (diff.a, diff.b))
    timings = [ChangedValue(step, old.get(step), new.get(step)) for step in {**old, **new}]
    found = [Section("Timings (not compared)", timings), Section("Host (not compared)", diff.host)]
    return [section for section in found if section.changes]


def artifact_lines(artifacts: Artifacts) -> list[str]:
    lines = []
    first: dict[tuple[str, str], str] = {}
    for file in artifacts.changed:
        twin = first.setdefault((file.a.sha256, file.b.sha256), file.path)
        if twin != file.path:
            lines.append(f"changed {file.path} (the same bytes as {twin})")
        else:
            sizes = f"{file.a.size} -> {file.b.size}" if file.a.size != file.b.size else file.a.size
            lines.append("\n  ".join([f"changed {file.path} ({sizes} bytes)", *(d.text for d in file.details)]))
    lines += [f"added {file.path}" for file in artifacts.added]
    return lines + [f"removed {file.path}" for file in artifacts.removed]


def _script_lines(change: ChangedValue) -> list[str]:
    old, new = ((script or "").splitlines() for script in (change.a, change.b))
    lines = list(difflib.unified_diff(old, new, n=1, lineterm=""))[3:]
    return [f"{change.name}:", *("  ..." if line.startswith("@@") else f"  {line}" for line in lines)]


def _diagnostic_lines(found: NewAndGone) -> list[str]:
    def line(how: str, said: Diagnostic) -> str:
        place = f"{said.file}:{said.line}" if said.file and said.line else said.file
        code = f" [{said.code}]" if said.code and said.code not in said.message else ""
        return f"{how} {said.message[:300]}{code}" + (f" ({place})" if place else "")

    return [*(line("new ", said) for said in found.new), *(line("gone", said) for said in found.gone)]


def _log_sections(diff: RunDiff, full: bool) -> list[Section]:
    """Unless they are asked for, logs are shown only where nothing else tells two outcomes apart."""
    logs = [log for log in diff.logs if log.new or log.gone]
    unexplained = {step.name for run in (diff.a, diff.b) if (step := run.failed_step) and not diff.errors}
    found, counts = [], []
    for log in logs:
        is_cut = " (its middle was not read)" if log.a.left_out or log.b.left_out else ""
        if full or (diff.outcome and log.step in unexplained):
            last = slice(None) if full else slice(-_MOST_LOG_LINES, None)
            lines = [f"- {log.a.lines[at]}" for at in log.gone[last]]
            lines += [f"+ {log.b.lines[at]}" for at in log.new[last]]
            found.append(Section(f"Log of {log.step}{is_cut}", lines=lines))
        else:
            counts.append(f"{log.step}: {len(log.gone)} only in A, {len(log.new)} only in B{is_cut}")
    return found + ([Section("Log lines (not compared; --full shows them)", lines=counts)] if counts else [])


def _shown(diff: RunDiff, full: bool) -> list[Section]:
    found = []
    for section in (*sections(diff), *_log_sections(diff, full), *asides(diff)):
        changes, lines = (rows if full else rows[:_MOST_ROWS] for rows in (section.changes, section.lines))
        hidden = len(section.changes) + len(section.lines) - len(changes) - len(lines)
        more = [f"and {hidden} more, which --full shows"] if hidden else []
        found.append(
            Section(
                section.title,
                section.changes[: len(changes)],
                [*(row if full else _cut(row) for row in section.lines[: len(lines)]), *more],
            )
        )
    return found


def _cut(row: str) -> str:
    """Shorten a row of many lines, such as a file with hundreds of changed kernels."""
    lines = row.split("\n")
    hidden = len(lines) - _MOST_LINES_IN_A_ROW
    return "\n".join([*lines[:-hidden], f"  and {hidden} more, which --full shows"]) if hidden > 1 else row


def _name(run: Snapshot) -> str:
    return f"{run.id}  {title(run)}  ({run.status})"


def diff_text(diff: RunDiff, *, full: bool = False) -> str:
    """A comparison, with the verdict last. `full` adds every row, and the log lines that only one run has."""
    parts = [f"A  {_name(diff.a)}\nB  {_name(diff.b)}"]
    for section in _shown(diff, full):
        width = min(40, max((len(change.name) for change in section.changes), default=0))
        rows = [f"{c.name:{width}}  {shown(c.a)} -> {shown(c.b)}" for c in section.changes]
        parts.append("\n".join([section.title, *rows, *section.lines]).replace("\n", "\n  "))
    return "\n\n".join([*parts, *diff.notes, verdict(diff)])


def diff_markdown(diff: RunDiff, *, full: bool = False, diffoscope: Iterable[str] = ()) -> str:
    parts = [
        f"**{plain(verdict(diff))}**",
        f"- A: {inline_code(_name(diff.a))}\n- B: {inline_code(_name(diff.b))}",
    ]
    for section in _shown(diff, full):
        is_own = not section.title.startswith("Log of ")  # which holds a step's name
        parts.append(f"#### {plain(section.title) if is_own else inline_code(section.title)}")
        if section.changes:
            rows = [[inline_code(text) for text in (c.name, shown(c.a), shown(c.b))] for c in section.changes]
            parts.append(table(("", "A", "B"), rows))
        if section.lines:
            parts.append(code_block("\n".join(section.lines), "text"))
    parts += [*map(inline_code, diff.notes), *(code_block(text, "text") for text in diffoscope)]
    return redact("\n\n".join(parts), [diff.a.recipe, diff.b.recipe])


def shown(value: str | None) -> str:
    return _NONE if value is None else value or '""'
