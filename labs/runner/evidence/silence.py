"""The line of a makefile or of a bash script at which a step failed without a word.

A makefile's line is named by make. For a script's, the failed command is run again with a trap in each bash.
"""

from __future__ import annotations

import re
import shlex

from labs import guest
from labs.diagnostics.commands import is_wordless
from labs.diagnostics.facts import gave_up_on
from labs.engines.engine import Session
from labs.model.plan import EVIDENCE_DIR, Plan
from labs.model.snapshot import StepResult
from labs.runner.evidence.commands import ask, run_quietly, stopping_command

_LONGEST_REPEAT = 30
_SCRIPT = re.compile(r"\bbash\b|/\w|\bmake\b")
_TRAPS, _LINES = f"{EVIDENCE_DIR}/traps", f"{EVIDENCE_DIR}/lines"


def inner_line(session: Session, plan: Plan, failed: StepResult, log_end: str) -> str:
    """The line at which a step failed. Empty if the step said why, or if no such line is found."""
    if not is_wordless(log_end):
        return ""
    if failed.seconds < _LONGEST_REPEAT and _SCRIPT.search(failed.command):
        traps = shlex.quote(guest.text("evidence/lines.sh", _LAB_LINES=_LINES))
        first = f"echo {traps} >{_TRAPS}; : >{_LINES}; export BASH_ENV={_TRAPS}"
        outcome, _ = run_quietly(session, stopping_command(plan, failed, first))
        if outcome.status == "failed" and (line := _innermost(ask(session, "tail", "-n", "20", _LINES))):
            return line
    if target := next((target for target in gave_up_on(log_end) if target.makefile and target.line), None):
        folder, makefile = shlex.quote(target.folder), shlex.quote(str(target.makefile))
        first = f"cd {folder} && sed -n {target.line}p {makefile}; builtin exit"
        outcome, line_of_make = run_quietly(session, stopping_command(plan, failed, first))
        return line_of_make.decode(errors="replace").strip()[:500] if outcome.status == "passed" else ""
    return ""


def _innermost(notes: str) -> str:
    """A script's failure fails the one that called it, so the last notes go from the innermost outwards."""
    depth, found = 0, ""
    for level, text in reversed(re.findall(r"(?m)^(\d{1,9}) (.*)", notes)):
        if int(level) <= depth:
            break
        depth, found = int(level), text
    return found.strip()[:500]
