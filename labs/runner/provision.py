"""The second stage of a run: install and check the tools, and make the plan."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from labs.inputs.edits import newer_files
from labs.inputs.sources import add_git_metadata, work_tree_entries
from labs.runner.stages import Provisioned, Resolved
from labs.store import trees
from labs.store.context import Context


def fetch(ctx: Context, resolved: Resolved) -> None:
    """Get all that the run needs into the store, so that it can run offline."""
    resolved.backend.fetch()
    for extension in resolved.extensions:
        extension.fetch(ctx)


def provision(ctx: Context, resolved: Resolved) -> Provisioned:
    source = resolved.backend.stored_tree(resolved.job.stored)
    fetch(ctx, resolved)
    plan, reported = resolved.backend.provision()
    plan = replace(plan, source=source)
    for extension in resolved.extensions:
        plan = extension.change_plan(ctx, resolved.job, plan)
    return Provisioned(resolved=resolved, plan=plan, reported=reported)


def write_work_tree(ctx: Context, resolved: Resolved, root: Path) -> None:
    root.mkdir()
    newer = newer_files(ctx.store, resolved.job.stored)
    trees.materialise(ctx.store, work_tree_entries(ctx.store, resolved.job.stored), root, newer)
    add_git_metadata(ctx, resolved.job.stored, root)
