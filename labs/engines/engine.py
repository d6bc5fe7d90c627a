"""The interface of an engine, and what the engines share."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from labs import guest
from labs.model.errors import INTERRUPTS, LabError
from labs.model.plan import Outcome, Plan, PlannedStep
from labs.model.snapshot import Status
from labs.store.context import Context

Sink = Callable[[bytes], None]

SHARED_MEMORY = 2**30

# No turn of watching takes longer, unless lab itself is held up.
_LONGEST_TURN = 0.5


class Session(Protocol):
    """One run's container. Files last from step to step; processes do not."""

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        """Run a step, and pass on its output and errors as one stream.

        The outcome is the step's own. If the engine could not run it to its end, LabError is raised instead.
        """

    def shell(self, command: str | None, gpu: bool) -> int:
        """Run a shell on this process's terminal or standard streams, and give its exit status."""

    def add_files(self, tree: Path) -> None:
        """Add what is in `tree` to FILES_DIR, even while a step runs. Only Linux containers allow it."""

    def export(self, *folders: str) -> None:
        """Bring "src", "prefix", "root" or the evidence in the work folder up to date."""

    def free_bytes(self) -> int | None:
        """The room left on the work tree's disk, if it can be known: 0 with no inodes. Called from a thread."""

    def facts(self) -> dict[str, str]:
        """What the session has learned of its machine, such as the GPU."""


class SessionWrapper:
    """A session that passes every call on to another. A subclass changes some."""

    def __init__(self, inner: Session) -> None:
        self.inner = inner
        self.free_bytes, self.facts = inner.free_bytes, inner.facts

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        return self.inner.execute(step, sink)

    def shell(self, command: str | None, gpu: bool) -> int:
        return self.inner.shell(command, gpu)

    def add_files(self, tree: Path) -> None:
        self.inner.add_files(tree)

    def export(self, *folders: str) -> None:
        self.inner.export(*folders)


class Engine(Protocol):
    name: str

    def facts(self) -> dict[str, str]:
        """The engine's version and its machine, with nothing that identifies either."""

    def open(self, plan: Plan, work: Path) -> AbstractContextManager[Session]:
        """Start a container for the plan. `work` is a private folder that holds the work tree as "src"."""


def shell_command(plan: Plan, command: str | None) -> list[str]:
    """What starts the user's shell, or their command, with the limits that a step has."""
    start = guest.code("engine/limits.sh") + 'exec /bin/bash --norc "$@"'
    return [*plan.launcher, "/bin/bash", "-c", start, "lab", *(("-c", command) if command else ())]


def supervise(
    ctx: Context, step: PlannedStep, wait: Callable[[float], bool], look: Callable[[], bool]
) -> Status | None:
    """Wait for a step. None if it ended by itself; otherwise the reason for which it must now be killed.

    `wait` takes seconds and says whether the step has ended. `look` says whether it is over its memory.
    """
    now, spent = time.monotonic(), 0.0
    next_look = now + 0.02
    try:
        while not wait(0.02):
            # While lab is suspended, or waits for a pager to take its output, the step may be done or blocked
            # on its next write. That is not the step's time.
            before, now = now, time.monotonic()
            spent += min(now - before, _LONGEST_TURN)
            if ctx.cancel.is_set():
                return "interrupted"
            if step.timeout and spent > step.timeout:
                return "timeout"
            if now >= next_look:
                if look():
                    return "out-of-memory"
                # Looking must not take a noticeable share of the processor from a step with many processes.
                cost = time.monotonic() - now
                next_look = now + max(0.05, min(50 * cost, 0.25), 5 * cost)
    except INTERRUPTS:
        return "interrupted"
    return None


def machine_out_of_memory() -> LabError:
    """Unlike the recipe's own limit, this says nothing about the project."""
    return LabError(
        "The machine ran out of memory during the step, and the kernel killed a process.",
        "Run fewer jobs at once: `cpus` under [container] limits them.",
    )


def outcome_of(stopped: Status | None, exit_code: int | None, oom_killed: bool, peak: int | None) -> Outcome:
    if stopped:
        return Outcome(status=stopped, peak_memory=peak)
    status: Status = "passed" if exit_code == 0 else "out-of-memory" if oom_killed else "failed"
    return Outcome(status=status, exit_code=exit_code, peak_memory=peak)
