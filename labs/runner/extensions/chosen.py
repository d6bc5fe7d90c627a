"""Which extensions a run has."""

from __future__ import annotations

from collections.abc import Iterator

from labs.jobs.job import Job, RunExtension, RunOptions


def extensions_of(job: Job, options: RunOptions) -> Iterator[RunExtension]:
    """Those that the recipe calls for, then the caller's."""
    if job.recipe.container.ccache:
        from labs.runner.extensions.ccache import CompilerCache

        yield CompilerCache()
    if job.needs_gpu(options) and not job.recipe.platform.is_windows:
        from labs.runner.extensions.gpu_guard import GpuGuard

        yield GpuGuard()
    yield from options.extensions
