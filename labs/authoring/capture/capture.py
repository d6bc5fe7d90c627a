"""Run the user's command, write the recipe that matches, and see whether that fails in the same way."""

from __future__ import annotations

import os
import platform
import shlex
import shutil
import sys
from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.capture.commands import variables_of
from labs.authoring.capture.completing import TemporaryTries, needed_changes
from labs.authoring.capture.recipe import Observed, expected_error, recipe_text, step_name
from labs.authoring.capture.tracing import LOG, Traced, run_traced
from labs.authoring.capture.workspace import Workspace, exclusions
from labs.authoring.draft.report import report_of_log
from labs.authoring.editing import with_changes
from labs.authoring.setup import Setup
from labs.diagnostics.signals import CRASHES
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
from labs.model.snapshot import Snapshot, SourceRecord
from labs.privacy.scrub import Scrubber
from labs.privacy.secrets import secrets_in, value_rules
from labs.runner.keep_going import run_to_verdict
from labs.runner.verdict import signature_in
from labs.store import runs, trees
from labs.store.context import Context
from labs.store.user_file import UserFile
from labs.version import __version__

_NOT_HERMETIC = (
    "Not hermetic: `lab capture` ran this on the host itself, with its files, variables and network. "
    "The recipe is the nearest to that, and is what `lab why` and `lab run` use."
)


class Captured(Struct, frozen=True):
    path: Path
    host_run: Snapshot
    run: Snapshot
    differences: tuple[str, ...]


def prepare(command: Sequence[str], output: Path | None) -> tuple[Workspace, Path]:
    """Find the project that the command is about, and name the recipe's file. Nothing is run."""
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
    root, path = workspace.root, file.path
    created, host_id = datetime.now(timezone.utc), os.urandom(6).hex()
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
        traced = run_traced(ctx, shlex.join(command), step_name(command), logs, workspace)
        seen, step, differences = Observed(command, workspace, files, began, traced), traced.step, list[str]()
        variables = variables_of(workspace, seen.source_read, traced.variables, differences)
        scrubber = Scrubber(value_rules(variables.secrets | secrets_in(shlex.join(command))), (), ())
        scrubber.file(logs / LOG, logs / "redacted")
        (logs / "redacted").replace(logs / LOG)

        failure = signature_of(step.name, step.status, step.exit_code, logs / LOG) if step.exit_code else None
        expect = expected_error(failure, report_of_log(logs / LOG)) if failure else None
        if (step.exit_code or 0) - 128 in CRASHES and not any(c.site and c.site.function for c in traced.crashes):
            differences.append("lab could not see where the command crashed, so that is not compared.")
        exclude = exclusions(unwanted | (workspace.unversioned(ctx) - before), files)
        place = Path(os.path.relpath(root, path.resolve().parent)).as_posix()
        text, setup = recipe_text(ctx, seen, place, exclude, expect, host_id, variables.settings, differences)
        setup.differences[:] = map(scrubber.text, setup.differences)
        file.write(text := scrubber.text(text))

        def host_run(job: Job) -> Snapshot:
            return _host_run(job, record, host_id, created, traced, setup, failure)

        def adapt(job: Job) -> Job:
            # Without a digest of inputs, two different errors are not taken for one build's in another order.
            theirs = None if expect else signature_in(logs, host_run(job))
            expected = theirs and replace(theirs, inputs=None)
            return replace(job, stored=(record,), allowed=(root,), expected_failure=expected)

        run = run_to_verdict(ctx, job := adapt(read_job(path)), options)
        tries = TemporaryTries(ctx, path, options, adapt=adapt)
        if changes := needed_changes(tries, text, run, variables.others, host_passed=failure is None):
            file.write(with_changes(text, changes))
            run = run_to_verdict(ctx, job := adapt(read_job(path)), options)
        kept = replace(host_run(job), lock=run.lock)
        runs.save_run(ctx.store, kept, logs, path.resolve().parent)
    return Captured(path, kept, run, tuple(setup.differences))


def _host_run(
    job: Job,
    source: SourceRecord,
    name: str,
    created: datetime,
    traced: Traced,
    setup: Setup,
    failure: Signature | None,
) -> Snapshot:
    """Record the command's own run. It has no digest of inputs, so no search takes it for a run of the recipe."""
    machine = {"kernel": platform.release(), **own_processor(), "cpus": str(os.cpu_count())}
    facts = {key: fact.value for key, fact in setup.facts.items()}
    return Snapshot(
        id=name,
        created=created.isoformat(timespec="microseconds"),
        seconds=traced.step.seconds,
        name=job.name,
        status=traced.step.status,
        engine="host",
        recipe=job.recipe,
        recipe_text=job.text,
        lock=job.lock,
        sources=(source,),
        env=job.recipe.env,
        tools={tool: fact.value for tool, fact in setup.tools.items() if fact.value != "*"},
        host={"lab": __version__, "client": sys.platform, **facts, "arch": platform.machine(), **machine},
        steps=(traced.step,),
        errors=failure.errors if failure else (),
        crashes=traced.crashes,
        notes=(_NOT_HERMETIC, *setup.differences),
    )
