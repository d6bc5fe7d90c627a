"""`lab run` and `lab shell`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from labs.api.call import Commands, Options, Reference, Sets, StrPath, named
from labs.api.references import is_bundle
from labs.api.results.base import Result
from labs.api.results.run import RunResult
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import follows_checkout
from labs.model.errors import LabError, UsageError, did_you_mean
from labs.report.places import Places, here

if TYPE_CHECKING:
    from typing_extensions import Unpack


class PlanSection(Struct, frozen=True):
    title: str
    text: str


class PlanResult(Result, Struct, eq=False):
    plan: list[PlanSection]


class Running(Commands):
    def run(
        self,
        recipe: Reference,
        *,
        set: Sets = (),
        source: StrPath | None = None,
        until: str | None = None,
        git_bisect: bool = False,
        incremental: bool = False,
        must_use: Sequence[str] = (),
        **options: Unpack[Options],
    ) -> RunResult:
        """Run a recipe, repeat a run or replay a bundle, and keep a snapshot. A failed build is a result too."""
        from labs.runner.keep_going import run_to_verdict

        with self._call(options) as call:
            job = call.job(recipe, set, source)
            for tool in (tool for tool in must_use if tool not in job.recipe.tools):
                raise UsageError(f"The recipe has no tool {tool!r}.", did_you_mean(tool, job.recipe.tools))
            if git_bisect and incremental:
                raise UsageError("An incremental run is no evidence for a bisect.", "Leave --incremental out.")
            if git_bisect and not set and not follows_checkout(job):
                raise UsageError(
                    "The recipe's source is pinned, so every commit that git tries would give the same result.",
                    "Add --source . to build the commit that is checked out.",
                )
            if git_bisect:  # a changed lock in the user's tree would stop git from checking out the next commit
                job = replace(job, lock_path=None)
            sent = call.references.run(named(recipe)) if is_bundle(named(recipe)) else None
            call.ctx.observer.placing(Places(job.recipe, job.folder, here()).in_output)
            where = call.run_options(until or (sent.until if sent else None))
            if incremental:
                job, where = _incrementally(job, where)
            snapshot = run_to_verdict(call.ctx, job, where)
            if must_use and snapshot.status == "passed":
                from labs.runner.tool_use import why_unused

                for unused in filter(None, (why_unused(snapshot, tool) for tool in must_use)):
                    raise LabError(f"Run {snapshot.id} passed, but {unused}")
            if sent and snapshot.steps:
                from labs.api.results.diff import ReplayResult

                return call.finished(ReplayResult(call.store, snapshot, sent, git_bisect=git_bisect))
            return call.finished(RunResult(call.store, snapshot, git_bisect=git_bisect))

    def plan(
        self,
        recipe: Reference,
        *,
        set: Sets = (),
        source: StrPath | None = None,
        until: str | None = None,
        **options: Unpack[Options],
    ) -> PlanResult:
        """Describe what `run` would do, as `--dry-run` does."""
        from labs.runner.dry_run import describe

        with self._call(options) as call:
            job = call.job(recipe, set, source)
            if is_bundle(named(recipe)):
                until = until or call.references.run(named(recipe)).until
            return PlanResult(
                [PlanSection(*section) for section in describe(call.ctx, job, call.run_options(until))]
            )

    def shell(
        self,
        recipe: Reference,
        command: str | None = None,
        *,
        gpu: bool = False,
        watch: bool = False,
        patch: StrPath | None = None,
        incremental: bool = False,
        set: Sets = (),
        source: StrPath | None = None,
        **options: Unpack[Options],
    ) -> int:
        """Open a shell, or run one command, on this process's own streams. Returns its exit status."""
        from labs.runner.shell import open_shell

        with self._call(options) as call:
            job, run = call.job(recipe, set, source), call.references.run_if_any(named(recipe))
            where, failed = call.run_options(), run if run and run.failed_step and (watch or not source) else None
            if incremental or (run and run.incremental):
                (job, where), failed = _incrementally(job, where, on_a_copy=True), None
            file = None if patch is None else Path(patch)
            if file and (file.is_dir() or not file.parent.is_dir()):
                raise UsageError(f"Cannot write the patch to {file}.", "Name a file in a folder that exists.")
            return open_shell(
                call.ctx, job, where, command=command, gpu=gpu, failed=failed, watch=watch, patch=file
            )


def _incrementally(job: Job, options: RunOptions, on_a_copy: bool = False) -> tuple[Job, RunOptions]:
    """The job and options of an incremental run. It reads the source folder again, even for a stored run."""
    from labs.runner.editing.follow import with_folders_unread
    from labs.runner.editing.incremental import Incremental

    return with_folders_unread(job), replace(options, extensions=(Incremental(on_a_copy=on_a_copy),))
