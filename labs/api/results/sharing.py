"""The results of `Lab.share` and `Lab.export`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from labs.api.results.base import Result
from labs.model.snapshot import StoredFile
from labs.report.share import contents_text
from labs.sharing.bundle.layout import BUNDLE_FORMAT
from labs.sharing.bundle.share import Shared


class ShareResult(Result):
    def __init__(self, shared: Shared, path: Path | None, markdown: str) -> None:
        members = shared.bundle.members.items()
        self._shared, self.bundle, self.format = shared, path, BUNDLE_FORMAT
        self.size = shared.bundle.path.stat().st_size
        self.files = [StoredFile(path=name, sha256=member.sha256, size=member.size) for name, member in members]
        self.excluded, self.withheld, self.replaced = shared.excluded, shared.withheld, shared.replaced
        self.warnings, self.markdown = shared.warnings, markdown

    def text(self) -> str:
        return contents_text(self._shared, full=self.bundle is None)


class ExportResult(Result):
    """A GitHub export has `workflow`; a Dockerfile's has `folder` and the `command` that builds it."""

    def __init__(
        self,
        warnings: Sequence[str],
        workflow: str | None = None,
        folder: Path | None = None,
        command: str | None = None,
    ) -> None:
        self.workflow, self.folder, self.command, self.warnings = workflow, folder, command, warnings
