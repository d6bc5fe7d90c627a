"""Running a recorded command again."""

from __future__ import annotations

from labs.engines.engine import Session
from labs.model.errors import Cancelled
from labs.model.evidence import FailedCommand
from labs.model.plan import Outcome, PlannedStep


def rerun(session: Session, command: FailedCommand, timeout: float | None = None) -> tuple[Outcome, bytes]:
    """Run one command in its folder, and return how it ended and what it printed."""
    settings = [f"{name}={value}" for name, value in command.env.items()]
    argv = ("/bin/bash", "-c", 'cd "$0" && exec env "$@"', command.folder, *settings, *command.argv)
    output = bytearray()
    outcome = session.execute(PlannedStep(name=command.argv[0], argv=argv, timeout=timeout), output.extend)
    if outcome.status == "interrupted":
        raise Cancelled
    return outcome, bytes(output)
