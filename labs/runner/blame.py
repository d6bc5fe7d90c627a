"""Whose failure it is. A failed run becomes an `error` only if lab withheld what its step stopped for."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from labs.diagnostics.downloads import stopped_at_download
from labs.diagnostics.signature import is_build_error, root_errors
from labs.model.errors import MissingDownload
from labs.model.findings import Hint
from labs.model.plan import Plan
from labs.model.snapshot import Snapshot
from labs.platforms.linux.gaps import gap_behind
from labs.runner.steps import log_end
from labs.runner.verdict import signature_in


def with_blame(run: Snapshot, plan: Plan, download: MissingDownload | None, logs: Path, tree: Path) -> Snapshot:
    """The run, as an `error` if lab is to blame. `download` is what the failed step asked for and did not get."""
    if not download and not any(error.kind == "build" for error in run.errors):
        return run  # which spares reading the log again
    failure, step = signature_in(logs, run), run.failed_step
    assert failure and step
    if download and stopped_at_download(failure, log_end(logs / step.log), download.urls):
        return replace(_as_error(run, str(download)), unrecorded=download.urls)
    if is_build_error(failure) and (gap := gap_behind(run, plan, root_errors(failure)[0], tree)):
        return _as_error(run, gap)
    if download:
        advice = f"The step also went without a download, though its failure does not say so. {download.fix}"
        return replace(
            run, hints=(*run.hints, Hint(advice=advice.strip(), evidence=download.cause.split("\nSteps")[0]))
        )
    return run


def _as_error(run: Snapshot, reason: str) -> Snapshot:
    return replace(run, status="error", reason=reason, verdict=None, hints=())
