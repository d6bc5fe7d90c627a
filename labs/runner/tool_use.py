"""Whether a run that passed says anything about one of its tools."""

from __future__ import annotations

from labs.model.snapshot import Snapshot


def why_unused(snapshot: Snapshot, tool: str) -> str | None:
    """A sentence that says that the tool never ran. None if it did, or if it is a library, which never does."""
    own = [program for program in snapshot.programs or () if program.tool == tool]
    if not own or any(program.runs > program.checks for program in own):
        return None
    instead = {
        program.tool or program.path
        for program in snapshot.programs or ()
        if program.is_compiler and program.runs > program.checks
    }
    if instead and any(program.is_compiler for program in own):
        return f"{tool} was not used: the steps compiled with {' and '.join(sorted(instead))}."
    return None if any(program.runs for program in own) else f"{tool} was not used: no step ran it."
