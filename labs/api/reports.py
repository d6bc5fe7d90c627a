"""`lab capture` and `lab draft`."""

from __future__ import annotations

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from msgspec import Struct

from labs.api.call import Commands, Options, StrPath
from labs.api.results.base import Result
from labs.api.results.capture import CaptureResult
from labs.api.results.run import RunResult
from labs.model.errors import UsageError
from labs.store.user_file import UserFile, holds_text

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from labs.buildsystems.files import Files


class DraftResult(Result, Struct, eq=False):
    recipe: str
    """The TOML text."""
    missing: tuple[str, ...]
    differences: tuple[str, ...]
    """Where lab has nothing quite like the reporter's set-up."""


class Reports(Commands):
    def capture(
        self,
        command: Sequence[str],
        output: StrPath | None = None,
        *,
        force: bool = False,
        **options: Unpack[Options],
    ) -> CaptureResult:
        """Run a command in the current folder, write the recipe that matches this machine, and run that."""
        from labs.authoring.capture.capture import capture, prepare

        command = shlex.split(command) if isinstance(command, str) else list(command)
        workspace, path = prepare(command, None if output is None else Path(output))
        file = UserFile(path, replace=force)
        with self._call(options) as call:
            done = capture(call.ctx, command, workspace, file, call.run_options())
            run, host_run = RunResult(call.store, done.run), RunResult(call.store, done.host_run)
            return call.finished(CaptureResult(path, run.verdict, run, host_run, done.differences))

    def draft(
        self,
        report: StrPath | BinaryIO,
        output: StrPath | None = None,
        *,
        source: StrPath | None = None,
        force: bool = False,
        **options: Unpack[Options],
    ) -> DraftResult:
        """Draft a recipe from a bug report or a build log, in a file or a stream. `source` is the project."""
        from labs.authoring.draft.report import read_report
        from labs.authoring.draft.writer import write_draft

        text = read_report(Path(report) if isinstance(report, str | os.PathLike) else report)
        folder = Path(output).resolve().parent if output else Path.cwd()
        path = None if source is None else Path(os.path.relpath(Path(source).resolve(), folder)).as_posix()
        with self._call(options) as call:
            draft = write_draft(text, call.ctx, None if source is None else _files(Path(source)), path)
        if output:
            UserFile(Path(output), replace=force or holds_text(draft.toml)).write(draft.toml)
        return DraftResult(draft.toml, draft.missing, draft.differences)


def _files(folder: Path) -> Files:
    from labs.buildsystems.files import Files
    from labs.store.trees import walk

    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    return Files(folder, frozenset(walk(folder)))
