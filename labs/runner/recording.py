"""A run whose downloads are let through and locked."""

from __future__ import annotations

from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, require
from labs.runner.extensions.downloads.recorder import Recorder
from labs.runner.lock_file import add_to_lock
from labs.runner.run import run
from labs.store.context import Context


def run_recording(ctx: Context, job: Job, options: RunOptions | None = None) -> Snapshot:
    """Like `run`. What the steps download goes into the snapshot's lock and the job's lock file, pass or fail.

    Only the user's own `--record` may lead here: it gives the steps a way to the network.
    """
    require(job.recipe, Feature.RECORDED_DOWNLOADS, "Give each file an [[input]].")
    options = options or RunOptions()
    recorder = Recorder(note="Its downloads were being recorded.")
    snapshot = run(ctx, job, replace(options, extensions=(recorder, *options.extensions)))
    if job.lock_path:
        add_to_lock(ctx, job.lock_path, snapshot.lock, replacing=recorder.found)
    return snapshot
