"""The result of `Lab.reduce`."""

from __future__ import annotations

import shlex

from labs.api.results.base import Result
from labs.experiments.reduce.run import RECIPE_NAME, Reduction
from labs.model.errors import Cancelled
from labs.report.reduce import REPORT_NAME, reduce_markdown, reduce_text
from labs.store.home import Store


class ReduceResult(Result):
    def __init__(self, store: Store, found: Reduction) -> None:
        self._store, self._found, folder = store, found, found.folder.resolve()
        self.source, self.recipe = folder / found.failure.file_name, folder / RECIPE_NAME
        self.report, self.command, self.error = (
            folder / REPORT_NAME,
            shlex.join(found.command),
            found.failure.message,
        )
        self.size, self.first_size = found.reproducer.size, found.first_size
        self.verdict = found.bad_run.verdict if found.bad_run else None
        self.run = found.bad_run.id if found.bad_run else None
        self.good_run = found.good_run.id if found.good_run else None

    @property
    def exit_status(self) -> int:
        return Cancelled.exit_status if not self.run else 0 if self._found.holds else 1

    def text(self) -> str:
        return reduce_text(self._found)

    def markdown(self) -> str:
        return reduce_markdown(self._store, self._found)
