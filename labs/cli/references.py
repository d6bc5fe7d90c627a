"""What a RECIPE or RUN on the command line refers to."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot
from labs.runner.job import Job, changed, job_of, load_job, locate
from labs.store.context import Context
from labs.store.runs import find_run


def resolve_run(ctx: Context, reference: str) -> Snapshot:
    return find_run(ctx.store, reference)


def resolve_either(ctx: Context, reference: str) -> Snapshot | None:
    """The run, if it names one; None if it names a recipe."""
    try:
        locate(reference)
    except UsageError:
        if reference == "last" or all(letter in "0123456789abcdef" for letter in reference):
            return resolve_run(ctx, reference)
        raise
    return None


def resolve_job(
    ctx: Context, reference: str, sets: Sequence[str] | None = None, source: Path | None = None
) -> Job:
    """A recipe, or a run to repeat."""
    if snapshot := resolve_either(ctx, reference):
        return changed(job_of(ctx.store, snapshot), sets or (), source)
    return load_job(reference, sets or (), source)
