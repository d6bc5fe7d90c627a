"""Running a plan's steps in order, each into its log."""

from __future__ import annotations

import os
import re
import time
from pathlib import Path

from labs.diagnostics.test_counts import summaries_in, total_of
from labs.engines.engine import Session
from labs.model.errors import INTERRUPTS, LabError, MissingDownload
from labs.model.plan import Outcome, PlannedStep
from labs.model.snapshot import FAILURES, StepResult
from labs.model.units import parse_size
from labs.runner.disk import disk_full, watching_room
from labs.store.context import Context


class StepLog:
    """Collects the results, also of a step that the lab's own trouble ends."""

    def __init__(self, ctx: Context, folder: Path, began: float) -> None:
        self.ctx, self.folder, self.began = ctx, folder, began
        self.results: list[StepResult] = []
        self.missing_download: MissingDownload | None = None
        """Of the last step."""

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
                with watching_room(session.free_bytes) as disk:
                    ended = session.execute(step, sink)
                if ended.status in FAILURES:
                    disk.note(session.free_bytes())
                if ended.status != "interrupted" and disk.ran_out(
                    log_end(self.folder / name) if ended.status in FAILURES else None
                ):
                    raise disk_full()
                outcome, self.missing_download = ended, ended.missing_download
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
                    repeats=outcome.repeats,
                    tests=total_of(summaries_in(self.folder / name)) if outcome.exit_code is not None else None,
                )
                self.results.append(result)
                ctx.observer.step_finished(result)
        return result


def log_end(log: Path) -> bytes:
    """A log's last megabyte."""
    with open(log, "rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - 2**20))
        return file.read()
