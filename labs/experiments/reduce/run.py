"""A reduction, from a failed run to a small file with its recipe."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.compilers import DRIVERS, counterpart
from labs.compilers.command import words
from labs.experiments.reduce.container import reducer_container
from labs.experiments.reduce.failure import FailedCompile, as_one_file, find_failure
from labs.experiments.reduce.recipe import recipes_for
from labs.experiments.reduce.reducer import Reducer, Reproducer
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import job_from_snapshot, with_overrides
from labs.model.errors import INTERRUPTS, LabError, UsageError
from labs.model.evidence import FailedCommand
from labs.model.lock import lock_text
from labs.model.recipe_file import recipe_toml, without_defaults
from labs.model.snapshot import FAILURES, Snapshot
from labs.platforms.features import Feature, require
from labs.runner.reopen import copy_left_tree, reopen
from labs.runner.run import run
from labs.store.context import Context
from labs.store.user_file import UserFile

RECIPE_NAME = "lab.toml"


class Reduction(Struct, frozen=True, kw_only=True):
    failed: Snapshot
    failure: FailedCompile
    reproducer: Reproducer
    first_size: int
    command: list[str]
    folder: Path
    good: tuple[str, ...]
    bad_run: Snapshot | None = None
    """The run of the new recipe. None after an interrupt."""
    good_run: Snapshot | None = None

    @property
    def holds(self) -> bool:
        is_accepted = self.good_run.status == "passed" if self.good_run else not self.good
        return bool(self.bad_run and self.bad_run.verdict == "reproduced" and is_accepted)


def reduce(
    ctx: Context, job: Job, failed: Snapshot | None, good: Sequence[str], folder: Path, options: RunOptions
) -> Reduction:
    """Reduce the compile in which a run failed. With no run, `job` is run first."""
    require(job.recipe, Feature.REPLAYED_COMMANDS)
    other = {each.partition("=")[0] for each in good} & DRIVERS.keys() - {job.recipe.compiler}
    if other and not any(each.startswith("compiler=") for each in good):
        good = [*good, f"compiler={min(other)}"]
    with_overrides(job, good)  # a misspelt key is refused before any work
    with ctx.store.scratch() as work:
        failed = _failed_tree(ctx, job, failed, options, work)
        job = replace(job_from_snapshot(ctx.store, failed), allowed=job.allowed)
        good_job = with_overrides(job, good) if good else None
        with reopen(ctx, job, options, work) as session:
            failure = find_failure(session, failed)
            failure = replace(failure, command=_given_to(failure.command.tool, failure.command))
            forms = list(as_one_file(session, failure, failure.command))
        good_driver = None
        if good_job:
            # A CUDA project may compile with Clang beside its usual compiler.
            is_usual = failure.command.tool in (None, job.recipe.compiler)
            command = _given_to(good_job.recipe.compiler if is_usual else None, failure.command)
            good_driver = command.argv[0]
            # What one compiler's macros expand to may be more than the other can read.
            with reopen(ctx, good_job, options, work) as session:
                theirs = list(as_one_file(session, failure, command))
            forms = [form for pair in zip(forms, theirs, strict=True) for form in pair]
    seconds = failed.steps[-1].seconds
    reducer = Reducer(ctx, reducer_container(ctx, job, good_job, options), failure, good_driver, seconds)
    try:
        reducer.reduce(forms)
    except INTERRUPTS:
        if reducer.best is None:
            raise
        ctx.cancel.set()
    if reducer.best is None:
        raise _nothing_to_start_from(failure, good)
    found = Reduction(
        failed=failed,
        failure=failure,
        reproducer=reducer.best,
        first_size=reducer.first_size,
        command=[failure.command.argv[0], *words(reducer.best.flags), "-c", failure.file_name],
        folder=folder,
        good=tuple(good),
    )
    return _write_and_try(ctx, job, found, options)


def _failed_tree(ctx: Context, job: Job, failed: Snapshot | None, options: RunOptions, work: Path) -> Snapshot:
    """A failed run of this machine, whose work tree is copied to `work`."""
    if failed and failed.status not in FAILURES:
        raise UsageError(f"Run {failed.id} has the status {failed.status}, so there is no failure to reduce.")
    if not failed or failed.bundle or failed.programs is None or not copy_left_tree(ctx, failed, work):
        ctx.observer.note(f"Building {job.name}, to have the files that its failing compile reads")
        failed = run(ctx, job, options)
        ctx.check_cancel()
        if failed.status == "error":
            raise LabError(failed.reason)
        if not copy_left_tree(ctx, failed, work):
            raise UsageError(f"{job.name} {failed.status} in run {failed.id}, so there is no failure to reduce.")
    return failed


def _given_to(compiler: str | None, command: FailedCommand) -> FailedCommand:
    """The command with that compiler's own name for its driver: g++ for c++, or clang for gcc."""
    return replace(command, argv=(counterpart(command.argv[0], compiler), *command.argv[1:]))


def _nothing_to_start_from(failure: FailedCompile, good: Sequence[str]) -> UsageError:
    cause = f"As one file, {failure.source} does not fail in the same way"
    if good:
        return UsageError(
            f"{cause} while compiling with {' '.join(good)}.",
            "Check that the project builds with that --set, or leave --good out.",
        )
    return UsageError(f"{cause}: {failure.message}", "A failure in the preprocessor itself cannot be reduced.")


def _write_and_try(ctx: Context, job: Job, found: Reduction, options: RunOptions) -> Reduction:
    """Whole runs of the new recipe, with nothing but the new file, decide whether it holds."""
    text = found.reproducer.text.encode(errors="surrogateescape")
    found.folder.mkdir(parents=True, exist_ok=True)
    names = (found.failure.file_name, RECIPE_NAME, Path(RECIPE_NAME).with_suffix(".lock"))
    source_file, recipe_file, lock_file = (UserFile(found.folder / name, replace=True) for name in names)
    source_file.write(text)
    for recipe in recipes_for(job, found.failed, found.failure, found.command):
        recipe_file.write(recipe_toml(without_defaults(recipe)))
        if ctx.cancel.is_set():
            break
        with ctx.store.scratch() as alone, contextlib.suppress(UsageError):
            (alone / found.failure.file_name).write_bytes(text)
            small = Job(name="reduced", recipe=recipe, folder=job.folder, lock=job.lock, allowed=job.allowed)
            small = with_overrides(small, source=alone)
            found = replace(found, bad_run=(bad_run := run(ctx, small, options)))
            lock_file.write(lock_text(bad_run.lock))
            if found.good:
                found = replace(found, good_run=run(ctx, with_overrides(small, found.good), options))
        if found.holds:
            break
    return found
