"""The results of `Lab.diff`, and of `Lab.run` on a bundle."""

from __future__ import annotations

from collections.abc import Sequence

from labs.api.results.base import Result
from labs.api.results.run import RunResult
from labs.experiments.diff import diffoscope
from labs.experiments.diff.result import Artifacts, ChangedValue, RunDiff
from labs.experiments.diff.runs import diff_runs
from labs.model.snapshot import Snapshot
from labs.report.diff import diff_markdown, diff_text
from labs.store.home import Store


def pairs(changes: Sequence[ChangedValue]) -> dict[str, list[str | None]]:
    return {change.name: [change.a, change.b] for change in changes}


class ArtifactChanges(Result):
    def __init__(self, artifacts: Artifacts) -> None:
        self.changed = [file.path for file in artifacts.changed]
        self.added = [file.path for file in artifacts.added]
        self.removed = [file.path for file in artifacts.removed]
        self.identical = [file.path for file in artifacts.identical]
        self.details = {file.path: [detail.text for detail in file.details] for file in artifacts.changed}


class DiffResult(Result):
    def __init__(self, diff: RunDiff, deep: dict[str, str] | None = None) -> None:
        self._diff, self._is_deep = diff, deep is not None
        self.same, self.runs, self.status = diff.same, [diff.a.id, diff.b.id], [diff.a.status, diff.b.status]
        self.differs_in = [*diff.inputs, *diff.results]
        self.same_failure, self.undecided = diff.same_failure, diff.undecided
        self.source, self.tools, self.packages = pairs(diff.source), pairs(diff.tools), pairs(diff.packages)
        self.settings, self.environment = pairs(diff.settings), pairs(diff.environment)
        self.commands, self.tests, self.host = pairs(diff.commands), pairs(diff.tests), pairs(diff.host)
        self.files, self.errors, self.warnings, self.notes = diff.files, diff.errors, diff.warnings, diff.notes
        self.artifacts = ArtifactChanges(diff.artifacts)
        a, b = ({step.name: step.seconds for step in run.steps} for run in (diff.a, diff.b))
        self.seconds = {step: [a.get(step), b.get(step)] for step in {**a, **b}}
        self.logs = {
            log.step: {"new": [log.b.lines[at] for at in log.new], "gone": [log.a.lines[at] for at in log.gone]}
            for log in diff.logs
            if log.new or log.gone
        }
        self.diffoscope = deep or {}

    @property
    def exit_status(self) -> int:
        return 0 if self.same else 1

    def text(self, *, full: bool = False) -> str:
        text = "\n\n".join([*self.diffoscope.values(), diff_text(self._diff, full=full)])
        if self.artifacts.changed and not self._is_deep and diffoscope.program():
            text += "\nNext: --deep looks further into the artifacts, with diffoscope."
        return text

    def markdown(self, *, full: bool = False) -> str:
        return diff_markdown(self._diff, full=full, diffoscope=self.diffoscope.values())

    def html(self) -> str:
        from labs.report.html import diff_page

        return diff_page(self._diff, self.diffoscope)


class ReplayResult(RunResult):
    """A bundle's replay, with its `diff` from the sender's run."""

    def __init__(self, store: Store, run: Snapshot, sent: Snapshot, *, git_bisect: bool) -> None:
        super().__init__(store, run, git_bisect=git_bisect)
        self._diff = diff_runs(store, sent, run)
        self.diff = DiffResult(self._diff)

    def text(self, *, full: bool = False) -> str:
        return f"The sender's run (A) and this one (B):\n{diff_text(self._diff)}\n\n{super().text(full=full)}"
