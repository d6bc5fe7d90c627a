"""Showing a checkout's edits in a shell as they are made."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from labs import guest
from labs.engines.engine import Session
from labs.jobs.job import Job, RunOptions
from labs.model.errors import Cancelled, LabError
from labs.model.snapshot import SourceRecord
from labs.runner.editing.changes import APPLY, changes_between, send
from labs.runner.resolve import freeze_sources
from labs.store.context import Context

_PAUSE = 0.2


class Following(Struct):
    sources: tuple[SourceRecord, ...]
    """What the work tree has been given so far."""

    def command(self, command: str | None) -> str:
        """What to run in place of the user's command, or of an interactive shell."""
        return APPLY + guest.code("editing/follow.sh") + (command or "exec /bin/bash --norc")


def edited_folders(job: Job) -> set[str]:
    """The `dest` of each source that is a folder of the user's. A bundle's are not."""
    sources = job.recipe.sources.items()
    return {dest for dest, source in sources if job.folder and source.path is not None and not source.rev}


def with_folders_unread(job: Job) -> Job:
    return replace(job, stored=tuple(record for record in job.stored if record.dest not in edited_folders(job)))


@contextlib.contextmanager
def following(
    ctx: Context, session: Session, job: Job, options: RunOptions, sources: tuple[SourceRecord, ...]
) -> Iterator[Following]:
    """Bring edits into the work tree made from `sources`, starting with those made before the shell starts."""
    state, ended, sent = Following(sources), threading.Event(), 0
    live = with_folders_unread(job)

    def look() -> None:
        nonlocal sent
        now = freeze_sources(ctx, live, options).stored
        if (changes := changes_between(ctx.store, state.sources, now)) or not sent:
            send(ctx.store, session, changes, sent + 1)
            state.sources, sent = now, sent + 1

    def watch() -> None:
        cost = 0.0
        while not ended.wait(max(_PAUSE, 3 * cost)):
            began = time.monotonic()
            with contextlib.suppress(LabError, OSError, Cancelled):  # as in the middle of a `git checkout`
                look()
            cost = time.monotonic() - began

    look()
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield state
    finally:
        ended.set()
        watcher.join()
