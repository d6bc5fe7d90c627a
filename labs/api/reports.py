"""`lab draft`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from labs.api.call import Commands, StrPath
from labs.api.files import check_replaceable, write_file
from labs.api.results.base import Result

if TYPE_CHECKING:
    pass


@dataclass(frozen=True)
class DraftResult(Result):
    recipe: str
    """The TOML text."""
    missing: tuple[str, ...]


class Reports(Commands):
    def draft(
        self, report: StrPath | BinaryIO, output: StrPath | None = None, *, force: bool = False
    ) -> DraftResult:
        """Draft a recipe from a bug report or a build log, in a file or a stream."""
        from labs.authoring.draft.report import read_report
        from labs.authoring.draft.writer import write_draft

        draft = write_draft(read_report(Path(report) if isinstance(report, str | os.PathLike) else report))
        if output:
            check_replaceable(Path(output), draft.toml, force)
            write_file(Path(output), draft.toml)
        return DraftResult(draft.toml, draft.missing)
