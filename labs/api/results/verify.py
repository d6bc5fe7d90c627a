"""The result of `Lab.verify`."""

from __future__ import annotations

from labs.api.results.base import Result
from labs.api.results.diff import ArtifactChanges
from labs.api.results.run import RunResult
from labs.experiments.verify.builds import Verification
from labs.experiments.verify.causes import likely_cause
from labs.report.verify import answer, verify_text
from labs.store.home import Store


class VerifyResult(Result):
    def __init__(self, store: Store, found: Verification) -> None:
        self._store, self._found = store, found
        self.reproducible, self.reason, self.notes = found.reproducible, answer(found), found.notes
        self.artifacts = ArtifactChanges(found.artifacts)
        self.varied, self.not_varied = found.variation.varied, found.variation.not_varied
        self.causes = {file.path: likely_cause(file, self.varied) for file in found.artifacts.changed}
        self.runs = [RunResult(store, run) for run in found.runs]

    @property
    def exit_status(self) -> int:
        last = self.runs[-1]
        return last.exit_status if last.status in ("error", "interrupted") else 0 if self.reproducible else 1

    def text(self) -> str:
        return verify_text(self._store, self._found)
