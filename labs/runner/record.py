"""The last stage of a run: read the failed step's log, judge the verdict and store the snapshot."""

from __future__ import annotations

import os
import sys
import time
from datetime import datetime, timezone
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.model.findings import Hint
from labs.model.snapshot import FAILURES, Snapshot, SourceRecord
from labs.runner.stages import Executed, Provisioned, Resolved
from labs.runner.tool_use import why_unused
from labs.runner.verdict import judge
from labs.store import runs
from labs.store.context import Context
from labs.store.folders import remove_tree
from labs.version import __version__


class Attempt(Struct, frozen=True, kw_only=True):
    """A run as far as it got. The stages that it did not finish are None."""

    job: Job
    options: RunOptions
    created: datetime = field(default_factory=lambda: datetime.now(timezone.utc))
    began: float = field(default_factory=time.monotonic)
    engine: str | None = None
    host: dict[str, str] = {}
    resolved: Resolved | None = None
    provisioned: Provisioned | None = None


def record(ctx: Context, attempt: Attempt, executed: Executed, logs: Path, work: Path) -> Snapshot:
    """Store a run. `logs` becomes its folder, and a failed run's tree in `work` is kept for `lab shell`."""
    job = attempt.job
    is_wanted = executed.status == "passed" and any(each.keeps_tree for each in attempt.options.extensions)
    keeps_tree = is_wanted or executed.status in FAILURES
    if not keeps_tree:
        remove_tree(work)  # first, since it may be what has filled the disk
    snapshot = _snapshot(attempt, executed)
    if snapshot.status == "passed" and not snapshot.incremental:
        unused = (why_unused(snapshot, assignment.partition("=")[0]) for assignment in job.sets)
        snapshot = replace(snapshot, notes=(*snapshot.notes, *filter(None, unused)))
    if snapshot.status == "passed" and _was_not_sanitized(snapshot):
        reason = "`sanitize` had no effect, as no step called a compiler by its name on PATH."
        snapshot = replace(snapshot, status="error", reason=reason)
    if step := snapshot.failed_step:
        from labs.dependencies.advice import missing_dependencies
        from labs.diagnostics.gone_past import Compiles
        from labs.diagnostics.reader import read_log

        findings = read_log(logs / step.log, Compiles.of(snapshot))
        missing = missing_dependencies(ctx, snapshot, logs / step.log, work / "src")
        hints = (
            *missing,
            *findings.hints,
            *(hint for source in snapshot.sources for hint in _submodule_hints(source)),
        )
        snapshot = replace(snapshot, errors=findings.errors, hints=hints)
    snapshot = replace(snapshot, verdict=judge(logs, snapshot, job.recipe.expect, job.expected_failure))
    if snapshot.failed_step and snapshot.verdict != "reproduced" and attempt.provisioned:
        from labs.runner.blame import with_blame

        snapshot = with_blame(snapshot, attempt.provisioned.plan, executed.missing_download, logs, work / "src")
    if snapshot.lock.recorded:
        from labs.inputs.recorded.routes import keep_routes

        keep_routes(ctx, snapshot.lock, logs)
    runs.save_run(ctx.store, snapshot, logs, job.folder)
    if keeps_tree and not snapshot.incremental:
        runs.keep_work_tree(ctx.store, snapshot, work / "src", ctx.settings.limits.work_trees)
    return snapshot


def _was_not_sanitized(run: Snapshot) -> bool:
    is_whole = not run.incremental and not run.until
    compiled = any(program.is_compiler and program.runs > program.checks for program in run.programs or ())
    return bool(run.recipe.container.sanitizers) and is_whole and not compiled


def _snapshot(attempt: Attempt, executed: Executed) -> Snapshot:
    resolved, provisioned, options = attempt.resolved, attempt.provisioned, attempt.options
    job = resolved.job if resolved else attempt.job
    locked = (
        {name: version or "unknown" for name, version in resolved.backend.versions.items()} if resolved else {}
    )
    host = {**attempt.host, **executed.host}
    if provisioned and host.get("cpus", "").isdecimal():
        host["processors"] = str(min(int(host["cpus"]), provisioned.plan.cpus or int(host["cpus"])))
    found = {
        key: entry for added in (resolved.extensions if resolved else ()) for key, entry in added.locked().items()
    }
    return Snapshot(
        id=os.urandom(6).hex(),
        created=attempt.created.isoformat(timespec="microseconds"),
        seconds=round(time.monotonic() - attempt.began, 3),
        name=job.name,
        sets=job.sets,
        until=options.until,
        status=executed.status,
        reason=executed.reason,
        trouble=executed.trouble,
        engine=attempt.engine or options.engine or "auto",
        recipe=job.recipe,
        recipe_text=job.text,
        lock=job.lock.adding(found),
        sources=job.stored,
        inputs=resolved.inputs if resolved else None,
        tools=provisioned.tools if provisioned else locked,
        reported=provisioned.reported if provisioned else {},
        env=provisioned.plan.env if provisioned else {},
        host={"lab": __version__, "client": sys.platform, **host},
        steps=executed.steps,
        tests=executed.tests,
        artifacts=executed.artifacts,
        programs=executed.programs,
        failed_commands=executed.failed_commands,
        crashes=executed.crashes,
        crash_files=executed.crash_files,
        unrecorded=executed.unrecorded,
        incremental=options.is_incremental,
        notes=(*(extension.note for extension in options.extensions if extension.note), *executed.notes),
    )


def _submodule_hints(source: SourceRecord) -> list[Hint]:
    return [
        Hint(
            advice=f"The submodule {path} is not at the commit that its parent records. "
            "`git submodule update --init --recursive` puts it there.",
            evidence=f"recorded {recorded[:12]}, found {source.submodules.get(path, '')[:12] or 'no checkout'}",
        )
        for path, recorded in source.recorded_submodules.items()
    ]
