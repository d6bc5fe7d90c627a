"""What a RECIPE or RUN refers to. A bundle is both."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from labs.jobs.job import Job
from labs.jobs.loading import job_from_snapshot, load_job, locate, with_overrides
from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot
from labs.store.context import Context
from labs.store.runs import find_run

if TYPE_CHECKING:
    from labs.sharing.bundle.reader import Bundle


def is_bundle(reference: str) -> bool:
    """Whether a file is a bundle. Its name counts first, so that a broken download is refused as one."""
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


class References:
    """Resolves them for one call. `trust` is the user's consent to what a bundle asks for."""

    def __init__(self, ctx: Context, *, trust: bool = False) -> None:
        self.ctx, self.trust = ctx, trust
        self._bundles: dict[str, Bundle] = {}

    def _bundle(self, reference: str) -> Bundle:
        from labs.sharing.bundle.reader import read_bundle

        if reference not in self._bundles:
            self._bundles[reference] = read_bundle(Path(reference))
        return self._bundles[reference]

    def run(self, reference: str) -> Snapshot:
        """The run that a reference names. For a bundle that is the sender's, which only `job` can repeat."""
        if is_bundle(reference):
            from labs.sharing.bundle.replay import sender_run

            return sender_run(self.ctx.store, self._bundle(reference))
        return find_run(self.ctx.store, reference)

    def run_if_any(self, reference: str) -> Snapshot | None:
        """The run, if it names one; None if it names a recipe."""
        if is_bundle(reference):
            return self.run(reference)
        try:
            locate(reference)
        except UsageError:
            if reference == "last" or all(letter in "0123456789abcdef" for letter in reference):
                return self.run(reference)
            raise
        return None

    def job(self, reference: str, sets: Sequence[str] = (), source: Path | None = None) -> Job:
        """A recipe, or a run to repeat."""
        if is_bundle(reference):
            from labs.sharing.bundle.replay import replay_job

            return replay_job(self.ctx, self._bundle(reference), sets, source, trust=self.trust)
        if snapshot := self.run_if_any(reference):
            job = replace(job_from_snapshot(self.ctx.store, snapshot), trusted=self.trust)
            return with_overrides(job, sets, source)
        return load_job(reference, sets, source)
