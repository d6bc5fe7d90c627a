"""Running one step many times within a run, so that a flaky test is repeated without its build."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from labs import guest
from labs.engines.engine import Session, SessionWrapper, Sink
from labs.engines.script import output_of
from labs.jobs.job import RunExtension
from labs.model.plan import HOME_DIR, PREFIX_DIR, SOURCE_DIR, Outcome, PlannedStep
from labs.model.snapshot import FAILURES, Snapshot, StepRepeats

_PLACES = f"{SOURCE_DIR} /tmp {HOME_DIR} {PREFIX_DIR}"


class RepeatedStep(RunExtension, frozen=True, kw_only=True):
    """Repeats a step, each time on the files that the earlier steps left. Its first failure is its result."""

    step: str
    times: int
    until_failure: bool

    def wrap(self, session: Session, tools: Mapping[str, str], work: Path) -> AbstractContextManager[Session]:
        return nullcontext(_RepeatingSession(session, self, work))


def repeated_step(step: str, times: int, *, until_failure: bool) -> RepeatedStep:
    note = (
        f"The step {step} was run {'up to ' * until_failure}{times} times, to test a search's answer for chance."
    )
    return RepeatedStep(note=note, step=step, times=times, until_failure=until_failure)


def step_counts(snapshot: Snapshot) -> tuple[int, int] | None:
    """How often the repeated step failed and passed. None for an ordinary run."""
    return next(((step.repeats.failed, step.repeats.passed) for step in snapshot.steps if step.repeats), None)


class _RepeatingSession(SessionWrapper):
    def __init__(self, session: Session, repeated: RepeatedStep, work: Path) -> None:
        super().__init__(session)
        self._repeated, self._work = repeated, work
        self._passes = self._failures = 0

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        # Once it has been repeated, the step is run again only for evidence, such as a backtrace.
        if step.name != self._repeated.step or self._passes or self._failures:
            return self.inner.execute(step, sink)
        with tempfile.TemporaryFile(dir=self._work) as log:
            result: Outcome | None = None
            for turn in range(self._repeated.times):
                self._bash(guest.text("step_files.sh", ACTION="restore" if turn else "save", PLACES=_PLACES))
                if not self._failures:
                    log.seek(0)
                    log.truncate()
                    result = outcome = self.inner.execute(step, lambda chunk: _ignore(log.write(chunk)))
                else:
                    outcome = self.inner.execute(step, _ignore)
                if outcome.status not in ("passed", *FAILURES):
                    return outcome
                self._passes += outcome.status == "passed"
                self._failures += outcome.status != "passed"
                if self._failures and self._repeated.until_failure:
                    break
            log.seek(0)
            for chunk in iter(partial(log.read, 2**16), b""):
                sink(chunk)
        assert result
        return replace(result, repeats=StepRepeats(failed=self._failures, passed=self._passes))

    def _bash(self, script: str) -> None:
        output_of(self.inner, PlannedStep(name="copy the work tree", argv=("/bin/bash", "-ec", script)))


def _ignore(_: object) -> None:
    pass
