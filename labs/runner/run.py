"""One run, from a job to a snapshot."""

from __future__ import annotations

import os
import re
import sys
import time
from datetime import datetime, timezone
from pathlib import Path

from msgspec.structs import replace

import labs
from labs.engines.engine import Session
from labs.jobs.job import Job, RunOptions, remember_folder
from labs.model.errors import LabError, UsageError
from labs.model.findings import Hint
from labs.model.plan import Plan
from labs.model.snapshot import FAILURES, Snapshot, SourceRecord, Status, StoredFile, TestCase
from labs.platforms.linux.checks import require_intact
from labs.runner.collect import find
from labs.runner.junit import read_results
from labs.runner.resolve import Preparation
from labs.runner.steps import StepLog
from labs.runner.verdict import judge
from labs.store import objects, runs
from labs.store.context import Context
from labs.store.home import remove_tree

# Looking over the layers takes a moment that only the quickest passing run would notice.
_WORTH_CHECKING_SECONDS = 2


def run(ctx: Context, job: Job, options: RunOptions | None = None) -> Snapshot:
    """Always for real. The lab's trouble and Ctrl-C give a snapshot too; a wrong recipe raises UsageError."""
    with ctx.store.scratch() as scratch:
        return Run(ctx, job, options or RunOptions(), scratch).snapshot()


class Run:
    def __init__(self, ctx: Context, job: Job, options: RunOptions, scratch: Path) -> None:
        self.ctx, self.job, self.options = ctx, job, options
        self.created, self.began = datetime.now(timezone.utc), time.monotonic()
        self.preparation = Preparation(ctx, job, options)
        self.folder, self.work = scratch / "run", scratch / "work"
        self.folder.mkdir()
        self.work.mkdir()
        self.log = StepLog(ctx, self.folder, self.began)
        self.engine = options.engine or "auto"
        self.host = {"lab": labs.__version__, "client": sys.platform}
        self.reported: dict[str, str] = {}
        self.env: dict[str, str] = {}
        self.tests: list[TestCase] = []
        self.artifacts: dict[str, StoredFile] = {}
        self.notes: list[str] = []
        self.reason = ""

    def snapshot(self) -> Snapshot:
        try:
            status = self._attempt()
        except (LabError, OSError) as error:
            if isinstance(error, UsageError) and not self.log.results:
                raise
            status, self.reason = "error", str(error)
        except KeyboardInterrupt:
            status = "interrupted"
        if status == "interrupted":
            self.ctx.cancel.set()
        if status not in FAILURES:
            remove_tree(self.work)  # first, since it may be what has filled the disk
        snapshot = self._record(status)
        snapshot = replace(
            snapshot, verdict=judge(self.folder, snapshot, self.job.recipe.expect, self.job.expected_failure)
        )
        runs.save_run(self.ctx.store, snapshot, self.folder)
        remember_folder(self.ctx.store, snapshot, self.job)
        if status in FAILURES:
            runs.keep_work_tree(self.ctx.store, snapshot, self.work / "src", self.ctx.settings.limits.work_trees)
        return snapshot

    def _attempt(self) -> Status:
        target = self.preparation.target
        engine = target.engine()
        self.engine = engine.name
        self.host |= engine.facts()
        self.preparation.fetch()
        self.reported = target.check()
        plan = self.preparation.plan()
        self.env = plan.env
        self.preparation.write_work_tree(self.work / "src")
        with engine.open(plan, self.work) as session:
            try:
                status = self._steps(session, plan)
            except LabError:
                self._salvage(session)
                raise
            finally:
                self.host |= session.facts()
            if status != "interrupted":
                status = self._collect(session, status)
        if status in FAILURES or time.monotonic() - self.began > _WORTH_CHECKING_SECONDS:
            require_intact(self.ctx, plan)
        return status

    def _steps(self, session: Session, plan: Plan) -> Status:
        for step in plan.steps:
            self.ctx.check_cancel()
            result = self.log.run(self._guarded(session) if step.gpu else session, step)
            if result.status != "passed":
                return result.status
        return "passed"

    def _guarded(self, session: Session) -> Session:
        """A GPU that does not start, or is too old for the recipe's CUDA, is not the project's failure."""
        if self.job.recipe.container.os != "linux":
            return session
        from labs.runner.extensions.gpu_guard import GpuSession

        return GpuSession(session, self._tools().get("cuda"), self.work / "src")

    def _tools(self) -> dict[str, str]:
        tools = self.preparation.tools
        return {name: version or _version_in(self.reported.get(name, "")) for name, version in tools.items()}

    def _salvage(self, session: Session) -> None:
        """Keep what the steps before the trouble made, as when only a GPU is missing."""
        if len(self.log.results) > 1:
            try:
                self._collect(session, "error")
            except (LabError, OSError) as error:
                self.notes.append(f"Nothing could be collected: {error}")

    def _collect(self, session: Session, status: Status) -> Status:
        collect, tree = self.job.recipe.collect, self.work / "src"
        if collect.artifacts or collect.junit or status in FAILURES:
            session.export("src")
        ignore_case = self.job.recipe.container.os == "windows"
        is_whole = status == "passed" and len(self.preparation.steps) == len(self.job.recipe.steps)
        for pattern in collect.artifacts:
            found = find(tree, pattern, ignore_case=ignore_case)
            if not found and is_whole:
                self.notes.append(f"No file matches the artifact pattern {pattern}")
            for name, path in found.items():
                sha256, size = objects.add_file(self.ctx.store, path)
                name = os.fsencode(name).decode(errors="backslashreplace")
                self.artifacts[name] = StoredFile(path=name, sha256=sha256, size=size)
        self.tests, problems = read_results(tree, collect.junit, ignore_case=ignore_case)
        if failed := sum(test.status == "failed" for test in self.tests):
            problems = [f"the JUnit results hold {failed} failed {'test' if failed == 1 else 'tests'}"]
        if problems and (is_whole or (failed and status == "passed")):
            self.reason = f"The steps passed, but {problems[0]}."
            return "failed"
        return status

    def _record(self, status: Status) -> Snapshot:
        preparation = self.preparation
        snapshot = Snapshot(
            id=os.urandom(6).hex(),
            created=self.created.isoformat(timespec="microseconds"),
            seconds=round(time.monotonic() - self.began, 3),
            name=self.job.name,
            sets=self.job.sets,
            until=self.options.until,
            status=status,
            reason=self.reason,
            engine=self.engine,
            recipe=self.job.recipe,
            recipe_text=self.job.text,
            lock=preparation.locker.lock,
            sources=tuple(preparation.sources),
            inputs=preparation.inputs,
            tools=self._tools(),
            reported=self.reported,
            env=self.env,
            host=self.host,
            steps=tuple(self.log.results),
            tests=tuple(self.tests),
            artifacts=tuple(file for _, file in sorted(self.artifacts.items())),
            notes=tuple(self.notes),
        )
        step = snapshot.failed_step
        if step is None:
            return snapshot
        from labs.diagnostics.reader import read_log

        findings = read_log(self.folder / step.log)
        hints = (*findings.hints, *(hint for source in snapshot.sources for hint in _submodule_hints(source)))
        return replace(snapshot, errors=findings.errors, hints=hints)


def _version_in(reported: str) -> str:
    found = re.search(r"\d+(\.\d+)+", reported)
    return found[0] if found else reported or "unknown"


def _submodule_hints(source: SourceRecord) -> list[Hint]:
    return [
        Hint(
            advice=f"The submodule {path} is not at the commit that its parent records. "
            "`git submodule update --init --recursive` puts it there.",
            evidence=f"recorded {recorded[:12]}, found {source.submodules.get(path, '')[:12] or 'no checkout'}",
        )
        for path, recorded in source.recorded_submodules.items()
    ]
