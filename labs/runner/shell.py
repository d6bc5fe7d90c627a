"""A shell in a job's container."""

from __future__ import annotations

import contextlib
import itertools
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot
from labs.model.text import first_names
from labs.platforms.features import Feature, require, supports
from labs.runner.editing.follow import edited_folders, following
from labs.runner.editing.patch import Baseline, Edits
from labs.runner.execute import open_session
from labs.runner.provision import provision
from labs.runner.reopen import copy_left_tree
from labs.runner.resolve import backend_for, resolve
from labs.store.background import remove_in_background
from labs.store.context import Context
from labs.store.folders import walk
from labs.store.home import digest
from labs.store.user_file import UserFile

_MOST_NAMED = 6
_MANY_FILES = 5000


def open_shell(
    ctx: Context,
    job: Job,
    options: RunOptions,
    *,
    command: str | None,
    gpu: bool,
    failed: Snapshot | None = None,
    watch: bool = False,
    patch: Path | None = None,
) -> int:
    """Open a shell in a copy of the work tree that a `failed` run left, or else of the source."""
    if watch or patch:
        require(job.recipe, Feature.LIVE_EDITS)
    if watch and not edited_folders(job):
        raise UsageError("The recipe's source is no folder that could be edited.", "Name one with --source.")
    file = None
    if patch:
        file = UserFile(
            patch,
            replace=lambda old: _stored_path(ctx, old.read_bytes()).exists(),
            refusal="is not a patch from an earlier shell",
            fix="--patch names the file to write the patch to. Name another.",
        )
    backend = backend_for(ctx, job, options)
    backend.engine()
    provisioned = provision(ctx, resolve(ctx, job, options, backend))
    if command is None:
        plan = replace(provisioned.plan, env={**provisioned.plan.env, "TERM": "xterm"})
        provisioned = replace(provisioned, plan=plan)
    job = provisioned.resolved.job
    wants_patch = bool(patch) or (command is None and supports(job.recipe, Feature.LIVE_EDITS))
    with _work_folder(ctx) as work:
        sources = job.stored
        if failed and copy_left_tree(ctx, failed, work):
            sources = failed.sources
        elif failed:
            ctx.observer.warn("That run's work tree is not kept here, so this is its source before any step.")
        with open_session(ctx, provisioned, work) as session, ctx.observer.lending_terminal():
            if not wants_patch and not watch:
                return session.shell(command, gpu)
            baseline, followed = Baseline(ctx, sources, work / "src") if wants_patch else None, None
            with _interrupted_only_once() as stop_interruptions:
                try:
                    with contextlib.ExitStack() as stack:
                        if watch:
                            followed = stack.enter_context(following(ctx, session, job, options, sources))
                        stack.callback(stop_interruptions)
                        return session.shell(followed.command(command) if followed else command, gpu)
                finally:  # also when the terminal was closed
                    if baseline:
                        session.export("src")
                        _save(ctx, baseline.edits(followed.sources if followed else sources), file)


@contextlib.contextmanager
def _work_folder(ctx: Context) -> Iterator[Path]:
    """Give a scratch folder that the user need not wait for the removal of."""
    with ctx.store.scratch() as work:
        yield work
        counts = itertools.accumulate(len(files) for _, _, files in walk(work))
        if any(count > _MANY_FILES for count in counts):
            remove_in_background(ctx.store, work)


@contextlib.contextmanager
def _interrupted_only_once() -> Iterator[Callable[[], None]]:
    """Let the first Ctrl-C, hang-up or kill interrupt the block, and ignore them from then on.

    A terminal that closes sends several, which would stop the saving of the edits. The function that this gives
    starts the ignoring at once.
    """
    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = (getattr(signal, name) for name in names if hasattr(signal, name))
    before = {number: handler for number in numbers if (handler := signal.getsignal(number)) != signal.SIG_IGN}

    def ignore() -> None:
        for number in before:
            signal.signal(number, signal.SIG_IGN)

    def interrupt(*_: object) -> None:
        ignore()
        raise KeyboardInterrupt

    try:
        for number in before:
            signal.signal(number, interrupt)
        yield ignore
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)


def _save(ctx: Context, edits: Edits, file: UserFile | None) -> None:
    """Keep the patches in the store, where no failure to write `file` can lose them, and say what they lack."""
    note = ctx.observer.note
    kept, others = (_keep(ctx, patch) for patch in (edits.patch, edits.other_patch))
    if edits.others:
        note(f"Not in the patch of the source: {_some(edits.others)}. A patch of those is kept in {others}")
    if edits.dropped:
        note(f"Not kept, being compiled, large or in a build folder: {_some(edits.dropped)}")
    if file and not edits.patch:
        if not file.path.exists():
            file.write(b"")
        state = "is left as it was" if file.path.stat().st_size else "is empty"
        note(f"No source file was changed, so {file.path} {state}")
    elif edits.patch:
        if file:
            try:
                if file.path.is_file() and (old := file.path.read_bytes()) not in (b"", edits.patch):
                    note(f"The earlier {file.path} is kept in {_keep(ctx, old)}")
                file.write(edits.patch)
            except UsageError as error:
                raise UsageError(error.cause, f"Your edits are in {kept}") from error
        place = file.path.absolute() if file else kept
        note(f"Your edits are in a patch. To apply them in the source's folder: git apply {place}")


def _stored_path(ctx: Context, patch: bytes) -> Path:
    return ctx.store.cache / "patches" / digest(patch)[:12]


def _keep(ctx: Context, patch: bytes) -> Path:
    path = _stored_path(ctx, patch)
    if patch:
        ctx.store.write(path, patch)
    return path


def _some(paths: Sequence[str]) -> str:
    """Name the first few, those nearest to the top first."""
    return first_names(sorted(paths, key=lambda path: path.count("/")), _MOST_NAMED)
