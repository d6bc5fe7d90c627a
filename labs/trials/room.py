"""Whether two searches of one failure may run on this machine at once."""

from __future__ import annotations

from labs.diagnostics.commands import files_lacked
from labs.model.snapshot import Snapshot
from labs.runner.verdict import signature
from labs.store.context import Context
from labs.trials.failure import Failure, is_deterministic

# Two builds, each of which may take four times the memory of one that stopped early.
_MARGIN = 8
# A shorter step may end before its memory is read.
_MEASURED_SECONDS = 2


def has_room_for_two(ctx: Context, failed: Snapshot) -> bool:
    """Whether load cannot change the failure's verdict, and its run left most of the memory free."""
    # Each search would fill the hosts' slots by itself.
    if ctx.settings.hosts or any(step.timeout or step.gpu for step in failed.recipe.steps):
        return False
    if any(map(files_lacked, failed.errors)):  # which another of make's jobs may not have made yet
        return False
    if any(step.peak_memory is None and step.seconds > _MEASURED_SECONDS for step in failed.steps):
        return False
    peak, memory = max((step.peak_memory or 0 for step in failed.steps), default=0), failed.host.get("memory", "")
    fits = memory.isdecimal() and peak * _MARGIN <= int(memory)
    return fits and is_deterministic(Failure(failed.recipe.expect).within(signature(ctx.store, failed)))
