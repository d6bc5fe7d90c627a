"""The result of `Lab.triage`."""

from __future__ import annotations

from pathlib import Path

from labs.api.results.base import Result
from labs.api.results.run import RunResult
from labs.model.errors import LabError
from labs.model.snapshot import Verdict
from labs.report.triage import Triage, triage_markdown, triage_text, tries
from labs.store.home import Store


class TriageResult(Result):
    def __init__(self, store: Store, found: Triage, recipe: Path | None) -> None:
        self._found, reproduction = found, found.reproduction
        run = reproduction.run
        self.verdict: Verdict | None = "reproduced" if reproduction.is_reproduced else None
        if run and not reproduction.is_reproduced and run.status not in ("error", "interrupted"):
            self.verdict = "not-reproduced" if run.status == "passed" else "different-failure"
        self.recipe = recipe
        self.run = RunResult(store, run) if run else None
        self.tried = tries(reproduction)
        self.differences, self.questions = reproduction.differences, reproduction.questions
        self.cause = found.causes.causes if found.causes else ()
        self.fixed_by = found.fix.commit if found.fix else None
        self.fix = found.fix.state if found.fix else None
        self.workarounds = found.workarounds or []
        self.notes = (*(found.causes.notes if found.causes else ()), *(found.fix.notes if found.fix else ()))
        self.stopped_by = found.stopped_by or None

    @property
    def exit_status(self) -> int:
        is_trouble = self.run is not None and self.run.status == "error"
        return 0 if self.verdict == "reproduced" else LabError.exit_status if is_trouble else 1

    def text(self) -> str:
        return triage_text(self._found, str(self.recipe) if self.recipe else None)

    def markdown(self) -> str:
        return triage_markdown(self._found)
