"""Whether a Windows recipe runs in a Windows container or under Wine."""

from __future__ import annotations

import sys

from labs.engines.choice import WINE, engine_name, hosts_for, named_host
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError
from labs.platforms.backend import Backend
from labs.store.context import Context


def windows_backend(ctx: Context, job: Job, options: RunOptions, *, is_dry: bool) -> Backend:
    if _takes_wine(ctx, job, options, is_dry):
        from labs.platforms.windows.wine import WineBackend

        return WineBackend(ctx, job, options)
    from labs.platforms.windows.containers import ContainerBackend

    return ContainerBackend(ctx, job, options)


def _takes_wine(ctx: Context, job: Job, options: RunOptions, is_dry: bool) -> bool:
    """Whether to use Wine. `auto` keeps to a Windows host even if it is down, so no search mixes the two."""
    asked = options.engine or "auto"
    if asked != WINE and engine_name(ctx, asked, options.host) == "sandbox":
        raise UsageError(
            "The sandbox runs only Linux programs, and this recipe is for Windows.", "Use --engine wine."
        )
    if asked != "auto":
        return asked == WINE
    if (job.is_for_wine or ctx.settings.engine == WINE) and not options.host:
        return True
    if not options.host and (sys.platform == "win32" or hosts_for(ctx, "windows", False)):
        return False
    if is_dry:  # which asks no daemon
        return not options.host
    from labs.engines.docker.daemon import Daemon

    try:
        return Daemon(ctx, named_host(ctx, options.host)).os != "windows"
    except LabError:
        return not options.host
