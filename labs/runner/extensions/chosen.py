"""Which extensions a run has."""

from __future__ import annotations

from collections.abc import Iterator

from labs.jobs.job import Job, RunExtension, RunOptions
from labs.platforms.features import Feature, supports


def extensions_of(job: Job, options: RunOptions) -> Iterator[RunExtension]:
    """The recipe's extensions, then the caller's. One that serves downloads needs the bare session."""
    if recorders := [extension for extension in options.extensions if extension.serves_downloads]:
        yield from recorders
    elif job.lock.recorded and supports(job.recipe, Feature.RECORDED_DOWNLOADS):
        from labs.runner.extensions.downloads.extension import Downloads

        yield Downloads()
    if job.recipe.container.ccache:
        from labs.runner.extensions.ccache import CompilerCache

        yield CompilerCache()
    if job.recipe.container.sanitizers:
        from labs.runner.extensions.sanitize import Sanitize

        yield Sanitize()
    if job.needs_gpu(options) and supports(job.recipe, Feature.GPU_GUARD):
        from labs.runner.extensions.gpu_guard import GpuGuard

        yield GpuGuard()
    yield from (extension for extension in options.extensions if not extension.serves_downloads)
