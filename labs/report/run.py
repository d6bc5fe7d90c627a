"""A run's view model, and its rendering for the terminal."""

from __future__ import annotations

import functools
import re
import shlex
from collections.abc import Callable
from pathlib import Path

import msgspec

from labs.model.findings import Findings
from labs.model.snapshot import Snapshot, StepResult
from labs.model.text import ODD_SPACE, first_lines
from labs.model.units import format_duration, format_size
from labs.report.backtrace import backtrace_text
from labs.report.places import RunPlaces, here
from labs.report.reporter import comparison_text
from labs.store.home import Store
from labs.store.objects import object_path
from labs.store.runs import log_path

_MOST_LISTED, _MOST_BACKTRACES = 10, 3
_VERDICTS = {
    "reproduced": "reproduced",
    "different-failure": "different failure",
    "not-reproduced": "not reproduced",
}


def outcome(snapshot: Snapshot) -> str:
    """The verdict if there is one, else the status."""
    return _VERDICTS[snapshot.verdict] if snapshot.verdict else snapshot.status


def title(snapshot: Snapshot) -> str:
    last_for_each_key = {text.partition("=")[0]: text for text in snapshot.sets}
    return " ".join((snapshot.name, *last_for_each_key.values()))


def findings_of(store: Store, snapshot: Snapshot, base: Path | None = None) -> Findings | None:
    """What the failed step's log says, with the hints that came from the run itself. None if no step failed."""
    step = snapshot.failed_step
    if step is None:
        return None
    from labs.diagnostics.gone_past import Compiles
    from labs.diagnostics.reader import read_log

    findings = read_log(log_path(store, snapshot, step), Compiles.of(snapshot))
    places = RunPlaces(store, snapshot, base)
    return msgspec.structs.replace(
        findings,
        errors=places.errors(findings.errors),
        warnings=places.errors(findings.warnings),
        hints=tuple(dict.fromkeys((*findings.hints, *snapshot.hints))),
    )


class RunView:
    """What the terminal, Markdown and the page all show of a run."""

    def __init__(self, store: Store, run: Snapshot, base: Path | None = None) -> None:
        """Errors name the user's files from `base`, or else from the top of their repository."""
        self.store, self.run, self.title, self.base = store, run, title(run), base

    def ending(self, quoted: Callable[[str], str] = repr) -> str:
        """How the run ended, as in "reproduced (failed in step 'build')"."""
        run, status = self.run, str(self.run.status)
        if run.failed_step:
            status += f" in step {quoted(run.failed_step.name)}"
        elif run.until and run.status == "passed":
            status += f" up to step {quoted(run.until)}"
        return f"{outcome(run)} ({status})" if run.verdict else status

    @functools.cached_property
    def findings(self) -> Findings | None:
        """The failed step's findings. None if only the JUnit results failed, and the log has nothing to add."""
        findings, step = findings_of(self.store, self.run, self.base), self.run.failed_step
        return (
            findings
            if findings and step and (step.status != "passed" or findings.errors or findings.hints)
            else None
        )

    @property
    def expected(self) -> str:
        """The failure that was asked about, if the run had another."""
        expect = self.run.recipe.expect
        if self.run.verdict != "different-failure" or expect is None:
            return ""
        wanted = [expect.status, expect.step and f"in step {expect.step!r}", expect.test and f"test {expect.test}"]
        return f"Expected: {', '.join(filter(None, [*wanted, expect.error]))}"

    @property
    def tests(self) -> str:
        run = self.run
        if any(run.test_counts.values()):
            return ", ".join(f"{count} {status}" for status, count in run.test_counts.items())
        return "no test was seen to run" if run.status == "passed" and not run.until else ""

    @property
    def artifacts(self) -> list[tuple[str, str, str]]:
        return [(file.path, format_size(file.size), file.sha256[:12]) for file in self.run.artifacts]

    @property
    def failed_line(self) -> str:
        step = self.run.failed_step
        if not (step and step.line):
            return ""
        inner = step.inner_command and f", and in it at: {step.inner_command}"
        return f"line {step.line}: {step.command}{inner}"

    @property
    def backtraces(self) -> list[str]:
        return [backtrace_text(crash) for crash in self.run.crashes[:_MOST_BACKTRACES]]

    def script(self, step: StepResult) -> str:
        return next((planned.run for planned in self.run.recipe.steps if planned.name == step.name), "")

    def log(self, step: StepResult) -> Path:
        return log_path(self.store, self.run, step)

    @property
    def environment(self) -> list[tuple[str, str]]:
        """What a maintainer asks for first: the tools, source, container, variables and machine."""
        container, host = self.run.recipe.container, dict(self.run.host)
        rows = list(self.run.tools.items())
        for source in self.run.sources:
            given = self.run.recipe.sources.get(source.dest)
            archive = f"archive {given.sha256[:12]}" if given and given.sha256 else None
            parts = [source.commit and f"commit {source.commit[:12]}", archive, f"tree {source.tree[:12]}"]
            parts += [f"patch {patch.path.replace(chr(92), '/').rpartition('/')[2]}" for patch in source.patches]
            rows.append((f"input {source.dest}" if source.dest else "source", ", ".join(filter(None, parts))))
            rows += [(f"submodule {path}", commit[:12]) for path, commit in source.submodules.items()]
        unusual = [word for word in (container.arch, container.libc) if word not in ("amd64", "glibc")]
        root = container.distro or container.image or (container.rootfs and container.rootfs.rpartition("/")[2])
        rows.append(("container", ", ".join(filter(None, [container.os, *unusual, root, *container.apt]))))
        rows += [(f"${name}", value) for name, value in self.run.recipe.env.items()]
        version = host.pop("lab", "")
        host.pop("cpu_flags", None)  # too long to read
        if host.get("memory", "").isdecimal():
            host["memory"] = format_size(int(host["memory"]))
        rows += [("host", ", ".join(f"{name} {value}" for name, value in host.items())), ("lab", version)]
        return [(name, value) for name, value in rows if value]


def run_text(store: Store, run: Snapshot, *, full: bool = False) -> str:
    """The outcome is its last line. `full` adds the inputs and logs."""
    view = RunView(store, run, here())
    rows = [("tools", ", ".join(f"{name} {version}" for name, version in run.tools.items()))]
    if full:
        rows = [("created", f"{run.created[:19].replace('T', ' ')} UTC"), *rows]
        rows += [("reported", f"{name}: {said}") for name, said in run.reported.items()]
        rows += [row for row in view.environment if row[0] not in run.tools]
    for step in run.steps:
        rows += [("step", step.summary), *([("", str(view.log(step)))] if full else [])]
    rows.append(("stopped", view.failed_line and f"at {view.failed_line}"))
    rows += [
        ("command", f"cd {shlex.quote(c.folder)} && {shlex.join(c.argv)}") for c in run.failed_commands if full
    ]
    rows += [("crash", f"{file.path} is kept as {object_path(store, file.sha256)}") for file in run.crash_files]
    rows += [("tests", view.tests), *(("failed", name) for name in _first(list(run.failed_tests), full))]
    artifacts = [f"{path} ({size}, {sha256})" for path, size, sha256 in view.artifacts]
    rows += [*(("artifact", line) for line in _first(artifacts, full)), *(("note", note) for note in run.notes)]
    parts = ["\n".join(f"{label:9} {value}" for label, value in rows if value), run.reason]
    if view.findings:
        from labs.report.explain import explain_text

        parts.append(explain_text(view.findings).rstrip())
    return "\n\n".join(filter(None, [*parts, *view.backtraces, comparison_text(run), _last_lines(view)]))


def _first(lines: list[str], full: bool) -> list[str]:
    return lines if full else first_lines(lines, _MOST_LISTED)


def _last_lines(view: RunView) -> str:
    run = view.run
    lines = []
    if re.search(ODD_SPACE, view.failed_line):
        lines.append("The line that failed has a no-break or invisible space, which a shell takes for a letter.")
    if run.failed_step:
        lines.append(f"Log: {view.log(run.failed_step)}")
        lines += [] if run.bundle else [f"To look around: lab shell {run.id}"]
    elif run.trouble == "machine":
        lines.append("To check this machine: lab doctor")
    engine = ("" if run.engine == "auto" else f", {run.engine}") + ", incremental" * run.incremental
    answer = f"{view.title}: {view.ending()}. Run {run.id}{engine}, {format_duration(run.seconds)}."
    return "\n".join(filter(None, [*lines, view.expected, answer]))
