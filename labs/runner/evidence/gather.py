"""Adding the evidence to the result of a run's steps, while its container is still there."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec.structs import replace

from labs.engines.engine import Session
from labs.model.errors import LabError
from labs.model.snapshot import FAILURES
from labs.runner.evidence.journal import read_journal
from labs.runner.stages import Executed, Provisioned
from labs.runner.steps import StepLog, log_end
from labs.store.context import Context


def with_evidence(
    ctx: Context,
    provisioned: Provisioned,
    session: Session,
    work: Path,
    log: StepLog,
    done: Executed,
    afresh: Callable[[], AbstractContextManager[Session]] | None,
) -> Executed:
    """The result with its evidence. `afresh` opens another container on the source as it was before any step."""
    plan, has_failed = provisioned.plan, bool(log.results) and log.results[-1].status in FAILURES
    journal = read_journal(session, plan, work, has_failed)
    done = replace(done, programs=journal.programs, failed_commands=tuple(journal.failed_commands))
    if not has_failed or plan.watched is None:
        return done
    step = log.results[-1]
    script = next(own.run for own in provisioned.resolved.job.recipe.steps if own.name == step.name).split("\n")
    if journal.line and journal.line <= len(script):
        log.results[-1] = replace(step, line=journal.line, command=script[journal.line - 1].strip())
    if step.status != "failed":
        return done
    from labs.diagnostics.commands import has_own_backtrace
    from labs.diagnostics.signals import CRASHES, tells_of_a_crash
    from labs.runner.evidence.compiler_crash import crash_files
    from labs.runner.evidence.crashes import find_crashes
    from labs.runner.evidence.silence import inner_line

    said = log_end(log.folder / step.log).decode(errors="replace")
    has_died = (step.exit_code or 0) - 128 in CRASHES or tells_of_a_crash(said)
    try:
        if not has_died and not journal.failed_commands:
            inner = inner_line(session, plan, log.results[-1], said)
            log.results[-1] = replace(log.results[-1], inner_command=inner)
        if not any(program.is_compiler for program in plan.watched.values()):
            return done
        if files := crash_files(ctx.store, session, said, journal.failed_commands):
            return replace(done, crash_files=files)
        if has_died and not has_own_backtrace(said):
            ctx.observer.note("Running the failed command again, for a backtrace")
            return replace(done, crashes=find_crashes(session, plan, step, afresh))
    except LabError as error:  # the step's own result stands
        return replace(done, notes=(*done.notes, f"The crash could not be traced: {error.cause}"))
    return done
