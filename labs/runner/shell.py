"""A shell in a job's container."""

from __future__ import annotations

import contextlib
from pathlib import Path

from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.model.errors import UsageError
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, require, supports
from labs.runner.editing.follow import edited_folders, following
from labs.runner.editing.patch import patch_of, stamps_of
from labs.runner.execute import open_session
from labs.runner.provision import provision
from labs.runner.reopen import copy_left_tree
from labs.runner.resolve import backend_for, resolve
from labs.store.context import Context
from labs.store.home import digest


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
    """In a copy of the work tree that a `failed` run left, or else of the source. No snapshot is made."""
    if watch or patch:
        require(job.recipe, Feature.LIVE_EDITS)
    if watch and not edited_folders(job):
        raise UsageError("The recipe's source is no folder that could be edited.", "Name one with --source.")
    backend = backend_for(ctx, job, options)
    backend.engine()
    provisioned = provision(ctx, resolve(ctx, job, options, backend))
    if command is None:
        plan = replace(provisioned.plan, env={**provisioned.plan.env, "TERM": "xterm"})
        provisioned = replace(provisioned, plan=plan)
    job = provisioned.resolved.job
    wants_patch = bool(patch) or (command is None and supports(job.recipe, Feature.LIVE_EDITS))
    with ctx.store.scratch() as work:
        sources = job.stored
        if failed and copy_left_tree(ctx, failed, work):
            sources = failed.sources
        elif failed:
            ctx.observer.warn("That run's work tree is not kept here, so this is its source before any step.")
        with open_session(ctx, provisioned, work) as session:
            before = stamps_of(work / "src") if wants_patch else {}
            with following(ctx, session, job, options, sources) if watch else contextlib.nullcontext() as followed:
                status = session.shell(followed.command(command) if followed else command, gpu)
            if wants_patch:
                session.export("src")
                _save(ctx, patch_of(ctx, followed.sources if followed else sources, work / "src", before), patch)
    return status


def _save(ctx: Context, text: bytes, file: Path | None) -> None:
    """With no `file`, in the store, so that leaving the shell never loses an edit."""
    if not text:
        if file:
            file.write_bytes(b"")
            ctx.observer.note(f"No source file was changed, so {file} is empty")
        return
    if file is None:
        file = ctx.store.cache / "patches" / digest(text)[:12]
        ctx.store.write(file, text)
    else:
        file.write_bytes(text)
    ctx.observer.note(
        f"Your edits are in a patch. To apply them in the source's folder: git apply {file.absolute()}"
    )
