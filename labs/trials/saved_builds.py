"""Keeping a run's files as they were before its failing step, so that the step can be repeated with no build."""

from __future__ import annotations

import contextlib
import tempfile
import threading
from collections.abc import Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from msgspec.structs import replace

from labs.engines.engine import Session, SessionWrapper, Sink
from labs.jobs.job import Job, RunExtension, Start
from labs.model.plan import Outcome, Plan, PlannedStep
from labs.runner.editing.incremental import WORK_FOLDERS, forget_last_run
from labs.store.context import Context
from labs.store.folders import copy_tree, remove_tree


class SaveBuild(RunExtension, frozen=True, kw_only=True):
    step: str
    folder: str
    """It is made only if the whole build could be copied there."""

    def wrap(self, session: Session, tools: Mapping[str, str], work: Path) -> AbstractContextManager[Session]:
        return nullcontext(_SavingSession(session, self, work))


class _SavingSession(SessionWrapper):
    def __init__(self, session: Session, save: SaveBuild, work: Path) -> None:
        super().__init__(session)
        self.step, self.folder, self.work = save.step, Path(save.folder), work
        self.is_due = not self.folder.exists()  # a failed step may be run again, to find out more

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        # Only an engine that works in these folders of the host's has them all up to date.
        if step.name == self.step and self.is_due and all((self.work / name).is_dir() for name in WORK_FOLDERS):
            self.is_due = False
            try:
                self.folder.mkdir()
                for name in WORK_FOLDERS:
                    copy_tree(self.work / name, self.folder / name)
            except OSError:
                remove_tree(self.folder)
        return self.inner.execute(step, sink)


class OnSavedBuild(RunExtension, frozen=True, kw_only=True):
    """The run starts at `step`, on a copy of what `SaveBuild` kept."""

    step: str
    folder: str

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        return replace(plan, steps=tuple(step for step in plan.steps if step.name == self.step))

    @contextlib.contextmanager
    def open(self, ctx: Context, job: Job, work: Path, start: Start, plan: Plan) -> Iterator[Session]:
        for name in WORK_FOLDERS:
            copy_tree(Path(self.folder, name), work / name)
        forget_last_run(work)
        with start(plan) as session:
            yield session


class SavedBuilds:
    """The latest builds of each outcome. In a bisect, those are the two sides of the boundary."""

    def __init__(self, folder: Path, step: str, most: int) -> None:
        self.folder, self.step, self.most = folder, step, most
        self._builds: dict[Hashable, tuple[str, SaveBuild]] = {}
        self._guard = threading.Lock()

    def saving(self) -> SaveBuild:
        return SaveBuild(step=self.step, folder=f"{tempfile.mkdtemp(dir=self.folder)}/build")

    def keep(self, owner: Hashable, outcome: str, save: SaveBuild) -> None:
        with self._guard:
            if owner in self._builds:
                remove_tree(Path(self._builds.pop(owner)[1].folder))
            self._builds[owner] = outcome, save
            alike = [each for each, (its_outcome, _) in self._builds.items() if its_outcome == outcome]
            for old in alike[: -self.most]:
                remove_tree(Path(self._builds.pop(old)[1].folder))

    def of(self, owner: Hashable, step: str) -> OnSavedBuild | None:
        _, save = self._builds.get(owner, ("", None))
        is_there = save is not None and step == self.step and Path(save.folder).is_dir()
        return OnSavedBuild(step=step, folder=save.folder) if save and is_there else None
