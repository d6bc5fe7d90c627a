"""The third stage of a run: the steps in their container, and the files that they leave."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from labs.engines.engine import Session
from labs.jobs.job import Start
from labs.model.errors import INTERRUPTS, LabError, UsageError
from labs.model.plan import Plan
from labs.model.snapshot import FAILURES, Status, StoredFile
from labs.runner.collect import find
from labs.runner.evidence.gather import with_evidence
from labs.runner.extensions.downloads.watch import watching
from labs.runner.junit import read_results
from labs.runner.no_tests import why_untested
from labs.runner.provision import write_work_tree
from labs.runner.stages import Executed, Provisioned, Resolved
from labs.runner.steps import StepLog
from labs.store import layers, objects
from labs.store.context import Context

# Looking over the layers takes a moment that only the quickest passing run would notice.
_WORTH_CHECKING_SECONDS = 2


@contextlib.contextmanager
def open_session(ctx: Context, provisioned: Provisioned, work: Path) -> Iterator[Session]:
    """Start the container, wrapped by the extensions, on the work tree in `work`. A missing one is written."""
    resolved = provisioned.resolved

    def start_bare(plan: Plan) -> AbstractContextManager[Session]:
        if not (plan.source or (work / "src").exists()):
            write_work_tree(ctx, resolved, work / "src")
        return resolved.backend.engine().open(plan, work)

    start: Start = start_bare
    for extension in resolved.extensions:
        start = partial(extension.open, ctx, resolved.job, work, start)
    with contextlib.ExitStack() as stack:
        session = stack.enter_context(start(provisioned.plan))
        for extension in resolved.extensions:
            session = stack.enter_context(extension.wrap(session, provisioned.tools, work))
        yield session


def execute(ctx: Context, provisioned: Provisioned, work: Path, log: StepLog) -> Executed:
    """The lab's trouble and Ctrl-C give a result too, with the steps that were started."""
    resolved, done = provisioned.resolved, Executed(status="error")
    host: dict[str, str] = {}
    is_incremental = resolved.options.is_incremental
    try:
        with open_session(ctx, provisioned, work) as session:
            try:
                watched = watching(ctx, provisioned, session, partial(_fresh_session, ctx))
                status, reason = _run_steps(ctx, watched, provisioned, log)
            except LabError:
                if len(log.results) > 1:  # keep what the earlier steps made, as when only a GPU is missing
                    done = _salvage(ctx, resolved, session, work / "src")
                raise
            finally:
                host = session.facts()
            done = Executed(status=status)
            if status != "interrupted":
                done = _collect(ctx, resolved, session, work / "src", status)
                done = replace(done, reason=reason or done.reason)
                afresh = None if is_incremental else partial(_fresh_session, ctx, provisioned)
                done = with_evidence(ctx, provisioned, session, work, log, done, afresh)
        took_long = sum(step.seconds for step in log.results) > _WORTH_CHECKING_SECONDS and not is_incremental
        if done.status in FAILURES or took_long:
            layers.require_intact(ctx.store, provisioned.plan)
    except (LabError, OSError, *INTERRUPTS) as error:
        if isinstance(error, UsageError) and not log.results:
            raise
        ending = Executed.ended_by(error)
        done = replace(
            done, status=ending.status, reason=ending.reason, trouble=ending.trouble, unrecorded=ending.unrecorded
        )
    return replace(done, steps=tuple(log.results), host=host, missing_download=log.missing_download)


@contextlib.contextmanager
def _fresh_session(ctx: Context, provisioned: Provisioned) -> Iterator[Session]:
    with ctx.store.scratch() as work, open_session(ctx, provisioned, work) as session:
        yield session


def _run_steps(ctx: Context, session: Session, provisioned: Provisioned, log: StepLog) -> tuple[Status, str]:
    """The status, and the reason for it where no exit status gives it."""
    recipe = provisioned.resolved.job.recipe
    scripts = {step.name: step.run for step in recipe.steps}
    for step in provisioned.plan.steps:
        ctx.check_cancel()
        result = log.run(session, step)
        if result.status != "passed":
            return result.status, ""
        if recipe.container.sanitizers and _shows_a_report(log.folder / result.log):
            log.results[-1] = replace(result, status="failed")
            return "failed", f"A sanitizer reported an error in the step {step.name!r}."
        if reason := why_untested(result, scripts[step.name], log.folder / result.log):
            return "failed", reason
    return "passed", ""


def _shows_a_report(log: Path) -> bool:
    """A program that is given options of its own reports to the log, and not to lab's files."""
    from labs.diagnostics.reader import has_sanitizer_report

    return has_sanitizer_report(log)


def _salvage(ctx: Context, resolved: Resolved, session: Session, tree: Path) -> Executed:
    try:
        return _collect(ctx, resolved, session, tree, "error")
    except (LabError, OSError) as error:
        return Executed(status="error", notes=(f"Nothing could be collected: {error}",))


def _collect(ctx: Context, resolved: Resolved, session: Session, tree: Path, status: Status) -> Executed:
    recipe = resolved.job.recipe
    collect, ignore_case = recipe.collect, recipe.platform.ignores_case
    if collect.artifacts or collect.junit or status in FAILURES:
        session.export("src")
    is_whole = status == "passed" and recipe.steps_until(resolved.options.until) == recipe.steps
    artifacts, notes, reason = {}, [], ""
    for pattern in collect.artifacts:
        found = find(tree, pattern, ignore_case=ignore_case)
        if not found and is_whole:
            notes.append(f"No file matches the artifact pattern {pattern}")
        for name, path in found.items():
            sha256, size = objects.add_file(ctx.store, path)
            name = os.fsencode(name).decode(errors="backslashreplace")
            artifacts[name] = StoredFile(path=name, sha256=sha256, size=size)
    tests, problems = read_results(tree, collect.junit, ignore_case=ignore_case)
    if tests and all(test.status == "skipped" for test in tests):
        problems.append("every test was skipped")
    if failed := sum(test.status == "failed" for test in tests):
        problems = [f"the JUnit results hold {failed} failed {'test' if failed == 1 else 'tests'}"]
    if problems and (is_whole or (failed and status == "passed")):
        status, reason = "failed", f"The steps passed, but {problems[0]}."
    files = tuple(artifacts[name] for name in sorted(artifacts))
    return Executed(status=status, reason=reason, tests=tuple(tests), artifacts=files, notes=tuple(notes))
