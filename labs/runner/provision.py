"""The second stage of a run: install and check the tools, and make the plan."""

from __future__ import annotations

from pathlib import Path

from labs.inputs.sources import work_tree_entries
from labs.runner.stages import Provisioned, Resolved
from labs.store import trees
from labs.store.context import Context


def fetch(ctx: Context, resolved: Resolved) -> None:
    """Get all that the run needs into the store, so that it can run offline."""
    resolved.backend.fetch()
    for extension in resolved.extensions:
        extension.fetch(ctx)


def provision(ctx: Context, resolved: Resolved) -> Provisioned:
    fetch(ctx, resolved)
    plan, reported = resolved.backend.provision()
    for extension in resolved.extensions:
        plan = extension.change_plan(ctx, resolved.job, plan)
    return Provisioned(resolved=resolved, plan=plan, reported=reported)


def write_work_tree(ctx: Context, resolved: Resolved, root: Path) -> None:
    root.mkdir()
    trees.materialise(ctx.store, work_tree_entries(ctx.store, resolved.job.stored), root)
