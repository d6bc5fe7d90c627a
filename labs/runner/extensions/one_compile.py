"""A run extension that records the command which compiles one source file, so that it can be run again."""

from __future__ import annotations

import contextlib
import glob
import posixpath
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ClassVar

from labs.compilers.command import take_apart
from labs.engines.engine import Session
from labs.jobs.job import Job, RunExtension, Start
from labs.model.evidence import FailedCommand
from labs.model.plan import SOURCE_DIR, Plan
from labs.platforms.linux.shims import with_settings
from labs.runner.evidence.journal import wanted_commands
from labs.store.context import Context

_ONLY_PREPROCESSING = {"-E", "-M", "-MM"}


class RecordCompile(RunExtension, frozen=True, kw_only=True):
    source: str
    """The file's path in the project."""
    found: Callable[[FailedCommand], None]
    """Is given the command after the last step, if there was one."""

    keeps_tree: ClassVar[bool] = True

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        name = glob.escape(posixpath.basename(self.source))
        return with_settings(plan, ("note", "wanted", f"*[ /]{name} *")) if name.isprintable() else plan

    @contextlib.contextmanager
    def open(self, ctx: Context, job: Job, work: Path, start: Start, plan: Plan) -> Iterator[Session]:
        with start(plan) as session:
            yield session
            commands = [] if ctx.cancel.is_set() else wanted_commands(session, plan, work)
            if command := next(filter(self._compiles_it, commands), None):
                session.export("src")
                self.found(command)

    def _compiles_it(self, command: FailedCommand) -> bool:
        """Whether the command compiles this file, and not one of its name in another folder."""
        paths = (posixpath.join(command.folder, path) for path in take_apart(command.argv).sources)
        is_ours = f"{SOURCE_DIR}/{self.source}" in map(posixpath.normpath, paths)
        return is_ours and _ONLY_PREPROCESSING.isdisjoint(command.argv)
