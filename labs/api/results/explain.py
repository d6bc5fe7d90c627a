"""The result of `Lab.explain`."""

from __future__ import annotations

from collections.abc import Sequence

from labs.api.results.base import Result
from labs.model.findings import Findings
from labs.model.recipe import Recipe
from labs.report.explain import explain_markdown, explain_text
from labs.report.markdown import code_block


class ExplainResult(Result):
    def __init__(self, findings: Findings | None, remark: str = "", recipes: Sequence[Recipe] = ()) -> None:
        found = findings or Findings()
        self._findings, self._recipes = findings, recipes
        self.errors, self.warnings, self.failed_tests = found.errors, found.warnings, found.failed_tests
        self.hints, self.tail, self.truncated = found.hints, found.tail, found.truncated
        self.remark = remark
        """What a run says that its log does not."""

    def text(self) -> str:
        return "\n".join(filter(None, [self.remark, explain_text(self._findings) if self._findings else ""]))

    def markdown(self) -> str:
        from labs.privacy.redact import redact

        parts = [
            self.remark and code_block(self.remark, "text"),
            explain_markdown(self._findings) if self._findings else "",
        ]
        return redact("\n\n".join(filter(None, parts)), self._recipes)
