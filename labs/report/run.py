"""A run, as JSON and for the terminal."""

from __future__ import annotations

from collections import Counter
from typing import Any

import msgspec

from labs.model.findings import Findings
from labs.model.snapshot import Snapshot, StepResult
from labs.model.units import format_duration, format_size
from labs.store.home import Store
from labs.store.objects import object_path
from labs.store.runs import log_path

_MOST_LISTED = 10
_VERDICTS = {
    "reproduced": "reproduced",
    "different-failure": "different failure",
    "not-reproduced": "not reproduced",
}


def count_tests(snapshot: Snapshot) -> dict[str, int]:
    counts: Counter[str] = Counter(test.status for test in snapshot.tests)
    return {status: counts[status] for status in ("passed", "failed", "skipped")}


def run_json(store: Store, snapshot: Snapshot) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(snapshot)
    del data["recipe_text"], data["lock"]
    for step, shown in zip(snapshot.steps, data["steps"], strict=True):
        shown["log"] = str(log_path(store, snapshot, step))
    for artifact in () if snapshot.bundle else data["artifacts"]:  # a bundle has only their hashes
        artifact["stored"] = str(object_path(store, artifact["sha256"]))
    return {**data, "tests": count_tests(snapshot), "failed_tests": snapshot.failed_tests}


def outcome(snapshot: Snapshot) -> str:
    """The verdict if there is one, else the status."""
    return _VERDICTS[snapshot.verdict] if snapshot.verdict else snapshot.status


def title(snapshot: Snapshot) -> str:
    return " ".join((snapshot.name, *snapshot.sets))


def step_line(step: StepResult) -> str:
    details = [f"exit status {step.exit_code}"] if step.exit_code else []
    details.append(format_duration(step.seconds))
    details += [format_size(step.peak_memory)] if step.peak_memory else []
    return f"{step.name}: {step.status} ({', '.join(details)})"


def findings_of(store: Store, snapshot: Snapshot) -> Findings | None:
    """What the failed step's log says, with the hints that came from the run itself. None if no step failed."""
    step = snapshot.failed_step
    if step is None:
        return None
    from labs.diagnostics.reader import read_log

    findings = read_log(log_path(store, snapshot, step))
    return msgspec.structs.replace(findings, hints=tuple(dict.fromkeys((*findings.hints, *snapshot.hints))))


def run_text(store: Store, snapshot: Snapshot, *, full: bool = False) -> str:
    """It ends with the outcome and, after a failure, the next useful command. `full` adds the inputs and logs."""
    rows = [("tools", ", ".join(f"{name} {version}" for name, version in snapshot.tools.items()))]
    if full:
        rows = [("created", f"{snapshot.created[:19].replace('T', ' ')} UTC"), *rows]
        rows += [("reported", f"{name}: {said}") for name, said in snapshot.reported.items()]
        for source in snapshot.sources:
            parts = [source.dest, f"tree {source.tree[:12]}", source.commit and f"commit {source.commit[:12]}"]
            rows.append(("source", ", ".join(filter(None, [*parts, *(patch.path for patch in source.patches)]))))
        rows.append(("host", ", ".join(f"{name} {value}" for name, value in snapshot.host.items())))
    for step in snapshot.steps:
        rows += [("step", step_line(step)), *([("", str(log_path(store, snapshot, step)))] if full else [])]
    if snapshot.tests:
        rows.append(("tests", ", ".join(f"{count} {status}" for status, count in count_tests(snapshot).items())))
    rows += [("failed", name) for name in _first(list(snapshot.failed_tests), full)]
    artifacts = [f"{file.path} ({format_size(file.size)}, {file.sha256[:12]})" for file in snapshot.artifacts]
    rows += [("artifact", line) for line in _first(artifacts, full)]
    rows += [("note", note) for note in snapshot.notes]
    table = "\n".join(f"{label:9} {value}" for label, value in rows if value)
    return "\n\n".join(filter(None, [table, _explanation(store, snapshot), _ending(store, snapshot)]))


def _first(lines: list[str], full: bool) -> list[str]:
    hidden = 0 if full else len(lines) - _MOST_LISTED
    return [*lines[:_MOST_LISTED], f"and {hidden} more"] if hidden > 0 else lines


def _explanation(store: Store, snapshot: Snapshot) -> str:
    findings, step = findings_of(store, snapshot), snapshot.failed_step
    if findings is None or step is None or (step.status == "passed" and not (findings.errors or findings.hints)):
        return snapshot.reason
    from labs.report.explain import explain_text

    return "\n\n".join(filter(None, [snapshot.reason, explain_text(findings).rstrip()]))


def _ending(store: Store, snapshot: Snapshot) -> str:
    step = snapshot.failed_step
    status = f"{snapshot.status} in step {step.name!r}" if step else snapshot.status
    status += (
        f" up to step {snapshot.until!r}" if snapshot.until and not step and snapshot.status == "passed" else ""
    )
    result = f"{outcome(snapshot)} ({status})" if snapshot.verdict else status
    engine = "" if snapshot.engine == "auto" else f", {snapshot.engine}"
    lines = [f"{title(snapshot)}: {result}. Run {snapshot.id}{engine}, {format_duration(snapshot.seconds)}."]
    if snapshot.verdict == "different-failure" and (expect := snapshot.recipe.expect):
        wanted = [expect.status, expect.step and f"in step {expect.step!r}", expect.test and f"test {expect.test}"]
        lines.append(f"Expected: {', '.join(filter(None, [*wanted, expect.error]))}")
    if step:
        lines.append(f"Log: {log_path(store, snapshot, step)}")
        if not snapshot.bundle:
            lines.append(f"Next: `lab shell {snapshot.id}` opens the work tree as it was left.")
    elif snapshot.status == "error" and snapshot.reason.startswith(("[Errno", "The sandbox failed")):
        lines.append("Next: `lab doctor` checks this machine.")
    return "\n".join(lines)
