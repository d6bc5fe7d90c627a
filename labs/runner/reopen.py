"""Going back into a job's container, to run commands of which no snapshot is made."""

from __future__ import annotations

import contextlib
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

from labs.engines.engine import Session
from labs.jobs.job import Job, RunOptions
from labs.model.errors import Cancelled
from labs.model.evidence import FailedCommand
from labs.model.plan import Outcome, PlannedStep
from labs.model.snapshot import Snapshot
from labs.runner.execute import open_session
from labs.runner.provision import provision
from labs.runner.resolve import backend_for, resolve
from labs.store import runs
from labs.store.context import Context


def copy_left_tree(ctx: Context, snapshot: Snapshot, work: Path) -> bool:
    """Copy the work tree that a failed run left to `work`/src. False if it is no longer kept."""
    left = runs.work_tree(ctx.store, snapshot)
    ctx.store.pin(left)
    if not left.is_dir():
        return False
    copy_work_tree(left, work / "src")
    return True


def copy_work_tree(tree: Path, target: Path) -> None:
    """With its times, by which make goes, and without its pipes and sockets."""
    shutil.copytree(tree, target, symlinks=True, ignore=_special_files)


@contextlib.contextmanager
def reopen(ctx: Context, job: Job, options: RunOptions, work: Path) -> Iterator[Session]:
    """The job's container on the work tree in `work`/src. If there is none, the job's source is put there."""
    backend = backend_for(ctx, job, options)
    backend.engine()
    with open_session(ctx, provision(ctx, resolve(ctx, job, options, backend)), work) as session:
        yield session


def rerun(session: Session, command: FailedCommand, timeout: float | None = None) -> tuple[Outcome, bytes]:
    """Run one command in its folder, and return how it ended and what it printed."""
    settings = [f"{name}={value}" for name, value in command.env.items()]
    argv = ("/bin/bash", "-c", 'cd "$0" && exec env "$@"', command.folder, *settings, *command.argv)
    output = bytearray()
    outcome = session.execute(PlannedStep(name=command.argv[0], argv=argv, timeout=timeout), output.extend)
    if outcome.status == "interrupted":
        raise Cancelled
    return outcome, bytes(output)


def _special_files(folder: str, names: list[str]) -> list[str]:
    kinds = {name: stat.S_IFMT(Path(folder, name).lstat().st_mode) for name in names}
    return [name for name, kind in kinds.items() if kind not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)]
