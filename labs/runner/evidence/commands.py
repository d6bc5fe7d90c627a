"""Running a failed command again in its container: a recorded compile, or the command at which a step stopped."""

from __future__ import annotations

from msgspec.structs import replace

from labs import guest
from labs.engines.engine import Session
from labs.model.errors import Cancelled
from labs.model.evidence import FailedCommand
from labs.model.plan import EVIDENCE_DIR, Outcome, Plan, PlannedStep
from labs.model.snapshot import StepResult

_MOST_OUTPUT = 2**28


def run_quietly(session: Session, step: PlannedStep) -> tuple[Outcome, bytes]:
    """Run something that is no step of the recipe's, and return how it ended and what it printed."""
    output = bytearray()
    outcome = session.execute(step, lambda chunk: output.extend(chunk[: _MOST_OUTPUT - len(output)]))
    if outcome.status == "interrupted":
        raise Cancelled
    return outcome, bytes(output)


def ask(session: Session, *argv: str) -> str:
    """What a program prints, or nothing if it fails."""
    outcome, output = run_quietly(session, PlannedStep(name=argv[0], argv=("/usr/bin/env", *argv), timeout=120))
    return output.decode(errors="replace") if outcome.status == "passed" else ""


def rerun(session: Session, command: FailedCommand, timeout: float | None = None) -> tuple[Outcome, bytes]:
    """Run a recorded command in its folder."""
    settings = [f"{name}={value}" for name, value in command.env.items()]
    argv = ("/bin/bash", "-c", 'cd "$0" && exec env "$@"', command.folder, *settings, *command.argv)
    return run_quietly(session, PlannedStep(name=command.argv[0], argv=argv, timeout=timeout))


def stopping_command(plan: Plan, failed: StepResult, first: str = "") -> PlannedStep:
    """The command at which a step stopped, alone and as it stood, after the bash code `first`."""
    step = next(step for step in plan.steps if step.name == failed.name)
    script = guest.code("evidence/again.sh", STATE=f"{EVIDENCE_DIR}/state")
    return replace(step, argv=(step.argv[0], "-c", script, "lab", first), timeout=3 * failed.seconds + 10)
