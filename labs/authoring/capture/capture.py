"""Run the user's command, write the recipe that matches, and see whether that fails in the same way."""

from __future__ import annotations

import dataclasses
import os
import platform
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from msgspec.structs import replace

from labs.authoring.capture.recipe import Observed, expected_error, recipe_text, step_name
from labs.authoring.capture.tracing import LOG, run_traced
from labs.authoring.capture.workspace import Workspace, exclusions
from labs.authoring.deps import add_dependencies
from labs.authoring.draft.report import report_of_log
from labs.authoring.setup import Setup
from labs.diagnostics.lacks import needs_in_log
from labs.diagnostics.signature import signature_of
from labs.engines.machine import own_processor
from labs.inputs.access import Access, repository_around
from labs.inputs.locker import Locker
from labs.inputs.sources import read_source
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import read_job
from labs.model.errors import UsageError
from labs.model.findings import Signature
from labs.model.lock import EMPTY_LOCK
from labs.model.recipe import Source
from labs.model.snapshot import Snapshot, SourceRecord, StepResult
from labs.runner.keep_going import run_to_verdict
from labs.store import runs, trees
from labs.store.context import Context
from labs.store.user_file import UserFile
from labs.version import __version__

_NOT_HERMETIC = (
    "Not hermetic: `lab capture` ran this on the host itself, with its files, variables and network. "
    "The recipe is the nearest to that, and is what `lab why` and `lab run` use."
)


@dataclass(frozen=True)
class Captured:
    path: Path
    host_run: Snapshot
    run: Snapshot
    differences: tuple[str, ...]


def prepare(command: Sequence[str], output: Path | None) -> tuple[Workspace, Path]:
    """The project that the command is about, and the recipe's file. Nothing has been run yet."""
    if sys.platform == "win32":
        raise UsageError(
            "`lab capture` does not work on Windows.",
            "Save the command's output to a file, and run `lab draft FILE --source . -o bug.toml`.",
        )
    if not command or not (shutil.which(command[0]) or "=" in command[0]):
        raise UsageError(
            f"There is no program {command[0]!r}." if command else "No command was given.",
            "Write it after --, as in `lab capture -- make check` or `lab capture -- sh -c 'make && ./app'`.",
        )
    here = Path.cwd().resolve()
    workspace = Workspace.around(here, [word for each in command for word in (each, *each.split())])
    # A recipe may read only its own folder and repository.
    can_reach = here == workspace.root or repository_around(here) == workspace.root
    return workspace, output or Path(os.path.relpath((here if can_reach else workspace.root) / "bug.toml"))


def capture(
    ctx: Context, command: Sequence[str], workspace: Workspace, file: UserFile, options: RunOptions
) -> Captured:
    command = ["env", *command] if "=" in command[0] else command
    path = file.path
    root, created, host_id = workspace.root, datetime.now(timezone.utc), os.urandom(6).hex()
    before = workspace.unversioned(ctx)
    own = (path.resolve().with_suffix(end) for end in (path.suffix, ".lock", ".lab"))
    unwanted = workspace.products(before) | {
        each.relative_to(root).as_posix() for each in own if each.is_relative_to(root)
    }
    everything = set(trees.walk(root, skip=[ctx.store.home]))
    source = Source(path=str(root), exclude=tuple(exclusions(unwanted, everything - unwanted)))
    record = read_source(ctx, Locker(ctx, EMPTY_LOCK), Access(root), "", source)
    files = frozenset(entry.path for entry in trees.load_tree(ctx.store, record.tree))
    with ctx.store.scratch() as logs:
        began = logs.stat().st_ctime  # by the clock that dates files, which lags the system's
        traced = run_traced(ctx, shlex.join(command), step_name(command), logs, root)
        step = traced.step
        failure = signature_of(step.name, step.status, step.exit_code, logs / LOG) if step.exit_code else None
        expect = expected_error(failure, report_of_log(logs / LOG)) if failure else None
        exclude = exclusions(unwanted | (workspace.unversioned(ctx) - before), files)
        place = Path(os.path.relpath(root, path.resolve().parent)).as_posix()
        seen = Observed(command, workspace, files, began, traced)
        text, setup = recipe_text(ctx, seen, place, exclude, expect, host_id)
        file.write(text)
        run = _run_recipe(ctx, path, root, record, None if expect else failure, options)
        host_run = _host_run(run, host_id, created, step, setup, failure)
        host_run = replace(host_run, sources=(record,), env=run.recipe.env)
        runs.save_run(ctx.store, host_run, logs, path.resolve().parent)
    return Captured(path, host_run, run, tuple(setup.differences))


def _run_recipe(
    ctx: Context, path: Path, root: Path, record: SourceRecord, failure: Signature | None, options: RunOptions
) -> Snapshot:
    def job() -> Job:
        return replace(read_job(path), stored=(record,), allowed=(root,), expected_failure=failure)

    run = run_to_verdict(ctx, job(), options)
    # A build that had little left to do on the host did not show all that it needs from the start.
    if run.status == "failed" and run.verdict == "different-failure" and _lacks_something(ctx, run):
        ctx.observer.note("The recipe's build lacks something that the command did not get to. Looking for it.")
        if add_dependencies(
            dataclasses.replace(ctx, allowed_paths=(*ctx.allowed_paths, root)), path, options
        ).added:
            return run_to_verdict(ctx, job(), options)
    return run


def _lacks_something(ctx: Context, run: Snapshot) -> bool:
    log = runs.log_path(ctx.store, run, run.steps[-1])
    return len(run.steps) < len(run.recipe.steps) or bool(needs_in_log(report_of_log(log).text[-(2**20) :]))


def _host_run(
    run: Snapshot, name: str, created: datetime, step: StepResult, setup: Setup, failure: Signature | None
) -> Snapshot:
    """It has no digest of inputs, so that no search takes it for a run of the recipe."""
    machine = {"kernel": platform.release(), **own_processor(), "cpus": str(os.cpu_count())}
    facts = {key: fact.value for key, fact in setup.facts.items()}
    return Snapshot(
        id=name,
        created=created.isoformat(timespec="microseconds"),
        seconds=step.seconds,
        name=run.name,
        status=step.status,
        engine="host",
        recipe=run.recipe,
        recipe_text=run.recipe_text,
        lock=run.lock,
        tools={tool: fact.value for tool, fact in setup.tools.items() if fact.value != "*"},
        host={"lab": __version__, "client": sys.platform, **facts, "arch": platform.machine(), **machine},
        steps=(step,),
        errors=failure.errors if failure else (),
        notes=(_NOT_HERMETIC, *setup.differences),
    )
