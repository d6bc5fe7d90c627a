"""Running lab's own scripts in a container, with no snapshot."""

from __future__ import annotations

import os
import shutil
import stat
import sys
from collections.abc import Mapping
from pathlib import Path

from labs.engines.engine import Engine, Session
from labs.model.errors import Cancelled, LabError
from labs.model.plan import Plan, PlannedStep
from labs.store.context import Context
from labs.store.folders import walk


class ScriptFailed(LabError):
    def __init__(self, step: str, status: str, output: str) -> None:
        self.step, self.status, self.output = step, status, output
        super().__init__(f"Could not {step}:{self.last_lines(15)}")

    def last_lines(self, count: int) -> str:
        """The end of the output, indented, to follow a colon."""
        return "".join(f"\n  {line}" for line in self.output.splitlines()[-count:] if line.strip())


def output_of(session: Session, step: PlannedStep) -> str:
    """Run a step and return its output. Raises ScriptFailed unless it passes."""
    output = bytearray()
    status = session.execute(step, output.extend).status
    if status == "interrupted":
        raise Cancelled
    if status != "passed":
        raise ScriptFailed(step.name, status, output.decode(errors="replace"))
    return output.decode(errors="replace")


def run_script(
    ctx: Context, engine: Engine, plan: Plan, files: Mapping[str, Path | bytes] = {}, into: Path | None = None
) -> list[str]:
    """Run the plan's steps in a work tree that holds `files`, and return the output of each.

    The empty folder `into` is filled with what they installed: the prefix or, for a plan `as_root`, the root.
    """
    result = "root" if plan.as_root else "prefix"
    with ctx.store.scratch() as work:
        (work / "src").mkdir()
        for name, content in files.items():
            path = work / "src" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, bytes):
                path.write_bytes(content)
            else:
                shutil.copyfile(content, path)
        with engine.open(plan, work) as session:
            outputs = [output_of(session, step) for step in plan.steps]
            if into:
                session.export(result)
        if into:
            take_over(work / result, into)
    return outputs


def take_over(made: Path, into: Path) -> None:
    """Put what a container made in place of an empty folder, the same whichever engine ran it.

    As when an archive is unpacked, it gets our owner and plain modes, and loses its pipes and sockets.
    """
    into.rmdir()
    made.rename(into)
    owner = into.parent.stat()
    for path in (into, *(Path(at, name) for at, folders, files in walk(into) for name in (*folders, *files))):
        found = path.lstat()
        if sys.platform != "win32" and found.st_uid != owner.st_uid:
            os.lchown(path, owner.st_uid, owner.st_gid)
        if stat.S_ISDIR(found.st_mode) or stat.S_ISREG(found.st_mode):
            path.chmod(0o755 if found.st_mode & stat.S_IXUSR else 0o644)
        elif not stat.S_ISLNK(found.st_mode):
            path.unlink()
