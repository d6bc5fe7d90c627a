"""`lab run --incremental`: the work tree is kept from one such run to the next, and edits are brought in."""

from __future__ import annotations

import contextlib
import math
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

import msgspec
from msgspec.structs import replace

from labs.engines.engine import Session, SessionWrapper, Sink
from labs.engines.script import output_of
from labs.jobs.job import Job, RunExtension, Start
from labs.model.errors import LabError
from labs.model.plan import EVIDENCE_FOLDER, Outcome, Plan, PlannedStep
from labs.model.snapshot import Snapshot, SourceRecord
from labs.platforms.features import Feature, require
from labs.platforms.linux.step_script import PRELUDE_FILE
from labs.runner.collect import find
from labs.runner.editing.changes import APPLY, Changes, changes_between, send
from labs.runner.reopen import copy_left_tree
from labs.store import objects, trees
from labs.store.context import Context
from labs.store.folders import copy_tree, remove_tree, walk
from labs.store.home import Store, digest

WORK_FOLDERS = ("src", "home", "tmp", "prefix")
_STATE = "state"
# `mkdir build` is the usual reason why a step cannot be run twice.
_AGAIN = 'mkdir() { command mkdir -p "$@"; }\n'


class _State(msgspec.Struct):
    sources: tuple[SourceRecord, ...]
    """What the kept tree holds."""
    ended: float = 0
    """When the run that left it ended."""


class Incremental(RunExtension, frozen=True, kw_only=True):
    note: str = "Incremental: it may have used what earlier runs built, so it is no evidence of a clean build."
    on_a_copy: bool = False
    """For a shell, whose edits must not reach later runs."""
    folder: str = ""
    """Where the tree is kept, if not in the store's cache."""
    is_incremental: ClassVar[bool] = True

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        require(job.recipe, Feature.INCREMENTAL)
        return replace(plan, files={**plan.files, PRELUDE_FILE: plan.files[PRELUDE_FILE] + _AGAIN})

    @contextlib.contextmanager
    def open(self, ctx: Context, job: Job, work: Path, start: Start, plan: Plan) -> Iterator[Session]:
        """The tree is moved out of the store while it is in use, so a run that is killed leaves none."""
        kept = Path(self.folder) if self.folder else ctx.store.cache / "incremental" / _key(job, plan)
        ctx.store.pin(kept)
        state, changes = _take(ctx.store, kept, job, work, self.on_a_copy)
        if not (state or self.folder):
            ctx.observer.note(
                "No work tree is kept for this recipe and these tools, so this starts from the source"
            )
        with start(replace(plan, reuses_tree=bool(state) and not self.on_a_copy)) as session:
            if state and changes:
                _wait_for_next_second(state.ended)
                send(ctx.store, session, changes, 0)
                applying = ("/bin/bash", "-c", f"{APPLY}\napply 0")
                output_of(session, PlannedStep(name="bring the edits in", argv=applying, timeout=3600))
            if self.on_a_copy:
                yield session
                return
            resumed = _ResumedSession(session)
            yield resumed
            if not resumed.is_exported:
                session.export("src")
        if resumed.was_killed:
            _remove_half_written(work / "src", resumed.was_killed)
        _put_back(ctx.store, kept, _State(job.stored, time.time()), work)


class _ResumedSession(SessionWrapper):
    """Notes whether the work tree has been brought back, and when a step was killed."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.is_exported, self.was_killed = False, 0.0

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        self.is_exported, outcome = False, self.inner.execute(step, sink)
        if outcome.status not in ("passed", "failed"):
            self.was_killed = time.time()
        return outcome

    def export(self, *folders: str) -> None:
        self.inner.export(*folders)
        self.is_exported = self.is_exported or "src" in folders


def adopt_left_tree(ctx: Context, failed: Snapshot, folder: Path) -> None:
    """Make `folder` a kept tree from the work tree that a failed run left, if that is still there."""
    folder.mkdir()
    if copy_left_tree(ctx, failed, folder):
        (folder / _STATE).write_bytes(msgspec.msgpack.encode(_State(failed.sources, time.time())))
    else:
        folder.rmdir()


def forget_last_run(work: Path) -> None:
    """Remove what lab noted of an earlier run in a work folder."""
    evidence = work / EVIDENCE_FOLDER
    remove_tree(evidence)
    evidence.unlink(missing_ok=True)


def _wait_for_next_second(since: float) -> None:
    """CMake and others copy a file's time in whole seconds, which must not make an edit older than a build."""
    time.sleep(min(max(math.floor(since) + 1.02 - time.time(), 0), 1.02))  # files' clock lags by a few ms


def _key(job: Job, plan: Plan) -> str:
    """Make would not notice another compiler or other flags, so each of them gets a tree of its own."""
    owner = (os.fsencode(job.folder), job.name) if job.folder else (job.text, job.stored)
    first, *later = job.recipe.steps
    steps = [first.run, *(step.run for step in later if not step.name.startswith(("test", "check")))]
    tools = [layer.key for layer in plan.all_layers]
    env = {name: value for name, value in plan.env.items() if name != "TERM"}  # a shell has another
    commits = [source.commit for source in job.stored if source.git]
    return digest(owner, steps, tools, env, commits, job.recipe.toolchain)[:32]


def _take(store: Store, kept: Path, job: Job, work: Path, copy: bool) -> tuple[_State | None, Changes]:
    with store.scratch() as scratch:
        taken = scratch / "taken"
        try:
            (copy_tree if copy else os.rename)(kept, taken)
            state = msgspec.msgpack.decode((taken / _STATE).read_bytes(), type=_State)
            changes = changes_between(store, state.sources, job.stored)
        except (OSError, LabError, msgspec.DecodeError):
            return None, Changes()
        if (work / "src").exists() or any(_is_compiled(store, entry) for entry in changes.written):
            return None, Changes()
        for name in WORK_FOLDERS:
            if (taken / name).exists():
                (taken / name).rename(work / name)
    forget_last_run(work)
    for pattern in job.recipe.collect.junit:  # or the last run's results would pass for this one's
        for file in find(work / "src", pattern).values():
            file.unlink(missing_ok=True)
    return state, changes


def _is_compiled(store: Store, entry: trees.TreeEntry) -> bool:
    """Brought in as new, one from a build on the host would pass for up to date."""
    with open(objects.checked_path(store, entry.sha256), "rb") as file:
        return trees.is_compiled(entry.path, file.read(8))


def _put_back(store: Store, kept: Path, state: _State, work: Path) -> None:
    with store.scratch() as scratch, contextlib.suppress(OSError):  # the next run then starts afresh
        staged = scratch / "kept"
        staged.mkdir(mode=0o700)
        (staged / _STATE).write_bytes(msgspec.msgpack.encode(state))
        for name in WORK_FOLDERS:
            if (work / name).exists():
                (work / name).rename(staged / name)
        kept.parent.mkdir(parents=True, exist_ok=True)
        if kept.exists():
            store.discard(kept)
        staged.rename(kept)


def _remove_half_written(tree: Path, killed_at: float) -> None:
    """Make had no chance to, and would take such a file for a finished one."""
    for folder, _, files in walk(tree):
        for path in (Path(folder, name) for name in files):
            with contextlib.suppress(OSError):
                if not path.is_symlink() and path.is_file() and path.stat().st_mtime > killed_at - 60:
                    with open(path, "rb") as file:
                        start = file.read(8)
                    is_last = path.stat().st_mtime > killed_at - 2 and trees.is_compiled(path.name, start)
                    if is_last or (not start.strip(b"\0") and path.suffix in (".o", ".a", ".so", "")):
                        path.unlink()
