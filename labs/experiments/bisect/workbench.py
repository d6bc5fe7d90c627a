"""What the searches of one bisect share, whichever axis they move."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from labs.compilers import DRIVERS
from labs.executors.choice import executor_for
from labs.jobs.job import Job, RunOptions
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, require, supports
from labs.runner.extensions.ccache import CompilerCache
from labs.store.context import Context
from labs.trials.failure import Failure
from labs.trials.lookahead import Lookahead
from labs.trials.probes import Policy, Prober
from labs.trials.repeater import Repeater

if TYPE_CHECKING:
    from typing_extensions import Self


class BisectOptions(Struct, frozen=True, kw_only=True):
    run: RunOptions = RunOptions()
    policy: Policy = Policy()
    until_gone: bool = False
    confirm: int = 0
    """How many further candidates to try once there is an answer."""
    executor: str | None = None
    jobs: int | None = None
    ccache: bool | None = None
    """With None, commits share compiled files and other axes do not."""
    first_parent: bool = False


def with_ccache(job: Job, options: BisectOptions, *, by_default: bool) -> BisectOptions:
    """The options, with a compiler cache if the probes are to share one."""
    recipe = job.recipe
    if options.ccache:
        require(recipe, Feature.COMPILER_CACHE)
    compiles = not DRIVERS.keys().isdisjoint(recipe.tools) or recipe.container.apt
    is_default = by_default and compiles and supports(recipe, Feature.COMPILER_CACHE)
    if recipe.container.ccache or not (is_default if options.ccache is None else options.ccache):
        return options
    return replace(options, run=replace(options.run, extensions=(*options.run.extensions, CompilerCache())))


class Workbench:
    def __init__(self, ctx: Context, job: Job, options: BisectOptions) -> None:
        self.ctx, self.options, self.cleanup = ctx, options, contextlib.ExitStack()
        self._recipe = job.recipe
        self.lookahead = Lookahead(ctx, lambda _: job, options.run)
        self.cleanup.callback(self.lookahead.close)
        watched = replace(ctx, observer=self.lookahead)
        executor = executor_for(watched, options.executor, options.jobs, options.run)
        self.prober = Prober(ctx, executor, options.policy)
        self.repeater = Repeater(self.prober)
        if expect := job.recipe.expect:
            self.prober.follow(Failure(expect))
        elif job.expected_failure:
            self.prober.follow(Failure(signature=job.expected_failure))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cleanup.close()

    def stop_after_failing_step(self, failed: Snapshot) -> None:
        """Make later searches stop at the failing step. The steps after it say nothing about the failure."""
        step = failed.failed_step
        if step and step.name != self._recipe.steps_until(self.options.run.until)[-1].name:
            self.options = replace(self.options, run=replace(self.options.run, until=step.name))
