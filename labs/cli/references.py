"""What a RECIPE or RUN on the command line refers to. A bundle is both."""

from __future__ import annotations

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from labs.jobs.job import Job, job_from_snapshot, load_job, locate, with_overrides
from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot
from labs.store.context import Context
from labs.store.runs import find_run

if TYPE_CHECKING:
    from labs.sharing.bundle.reader import Bundle

Trust = Annotated[
    bool, typer.Option("--trust", help="Let this bundle have a GPU, an image build or an unusual origin.")
]


def is_bundle(reference: str) -> bool:
    """By its name, so that a broken download is refused as a bundle; else by its first bytes."""
    if not os.path.isfile(reference):
        if reference.lower().endswith((".lab", ".zip")) and not os.path.exists(f"{reference}.toml"):
            raise UsageError(f"There is no bundle {reference!r}.", "`lab share` writes one.")
        return False
    if reference.lower().endswith((".lab", ".zip")):
        return True
    if not os.access(reference, os.R_OK):
        return False
    with open(reference, "rb") as file:
        return file.read(4) == b"PK\x03\x04"


@functools.cache
def _bundle(reference: str) -> Bundle:
    from labs.sharing.bundle.reader import read_bundle

    return read_bundle(Path(reference))


def resolve_run(ctx: Context, reference: str) -> Snapshot:
    """For a bundle, the sender's run: it can be shown and compared, and is repeated through `resolve_job`."""
    if is_bundle(reference):
        from labs.sharing.bundle.replay import sender_run

        return sender_run(ctx.store, _bundle(reference))
    return find_run(ctx.store, reference)


def resolve_either(ctx: Context, reference: str) -> Snapshot | None:
    """The run, if it names one; None if it names a recipe."""
    if is_bundle(reference):
        return resolve_run(ctx, reference)
    try:
        locate(reference)
    except UsageError:
        if reference == "last" or all(letter in "0123456789abcdef" for letter in reference):
            return resolve_run(ctx, reference)
        raise
    return None


def resolve_job(
    ctx: Context,
    reference: str,
    sets: Sequence[str] | None = None,
    source: Path | None = None,
    *,
    trust: bool = False,
) -> Job:
    """A recipe, or a run to repeat. `trust` is the user's consent to what a bundle asks for."""
    if is_bundle(reference):
        from labs.sharing.bundle.replay import replay_job

        return replay_job(ctx, _bundle(reference), sets or (), source, trust=trust)
    if snapshot := resolve_either(ctx, reference):
        return with_overrides(job_from_snapshot(ctx.store, snapshot), sets or (), source)
    return load_job(reference, sets or (), source)
