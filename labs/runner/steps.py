"""Running a plan's steps in order, each into its log."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path

from labs.engines.engine import Session
from labs.model.errors import INTERRUPTS, LabError
from labs.model.plan import Outcome, PlannedStep
from labs.model.snapshot import FAILURES, StepResult
from labs.model.units import parse_size
from labs.store.context import Context

_NO_ROOM = re.compile(rb"No space left on device|Disk quota exceeded|not enough space on the disk")


class StepLog:
    """Collects the results, also of a step that the lab's own trouble ends."""

    def __init__(self, ctx: Context, folder: Path, began: float) -> None:
        self.ctx, self.folder, self.began = ctx, folder, began
        self.results: list[StepResult] = []

    def run(self, session: Session, step: PlannedStep) -> StepResult:
        ctx, limit = self.ctx, self.ctx.settings.limits.log
        name = f"logs/{len(self.results) + 1:02}-{re.sub(r'[^A-Za-z0-9_]+', '-', step.name)}.log"
        (self.folder / "logs").mkdir(exist_ok=True)
        room, outcome, started = parse_size(limit), Outcome(status="error"), time.monotonic()

        def sink(chunk: bytes) -> None:
            nonlocal room
            log.write(chunk[:room])
            log.flush()
            ctx.observer.output(chunk)
            room -= len(chunk)
            if room < 0:
                raise LabError(
                    f"The step {step.name!r} was stopped when its log passed {limit}.",
                    "If it is meant to print that much, raise `log` under [limits] in the settings.",
                )

        ctx.observer.step_started(step.name)
        with open(self.folder / name, "wb") as log:
            try:
                ended = session.execute(step, sink)
                if ended.status in FAILURES:
                    _require_room(session, self.folder / name)
                outcome = ended
            except INTERRUPTS:
                outcome = Outcome(status="interrupted")
            finally:
                result = StepResult(
                    name=step.name,
                    status=outcome.status,
                    exit_code=outcome.exit_code,
                    started=round(started - self.began, 3),
                    seconds=round(time.monotonic() - started, 3),
                    peak_memory=outcome.peak_memory,
                    log=name,
                )
                self.results.append(result)
                ctx.observer.step_finished(result)
        return result


def _require_room(session: Session, log: Path) -> None:
    """A full disk fails any build. Tools delete what they could not finish, so there may be room again by now."""
    with open(log, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - 2**20))
        complained = bool(_NO_ROOM.search(file.read()))
    free = session.free_bytes()
    if (free is None and complained) or (free is not None and free < (4 * 2**30 if complained else 2**20)):
        raise LabError(
            "The disk filled up during the step.",
            "Free some: `lab gc --all` removes what can be fetched again.",
            "disk-full",
        )
