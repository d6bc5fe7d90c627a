"""What the searches of one bisect share, whichever axis they move."""

from __future__ import annotations

import contextlib
import dataclasses
from dataclasses import dataclass

from labs.executors.choice import executor_for
from labs.jobs.job import Job, RunOptions
from labs.store.context import Context
from labs.trials.failure import Failure
from labs.trials.lookahead import Lookahead
from labs.trials.probes import Policy, Prober
from labs.trials.repeater import Repeater


@dataclass(frozen=True, kw_only=True)
class BisectOptions:
    run: RunOptions = dataclasses.field(default_factory=RunOptions)
    policy: Policy = dataclasses.field(default_factory=Policy)
    until_gone: bool = False
    confirm: int = 0
    """How many further candidates to try once there is an answer."""
    executor: str | None = None
    jobs: int | None = None
    ccache: bool | None = None
    """With None, commits share compiled files and other axes do not."""
    first_parent: bool = False


class Setup:
    def __init__(self, ctx: Context, job: Job, options: BisectOptions, cleanup: contextlib.ExitStack) -> None:
        self.ctx, self.options, self.cleanup = ctx, options, cleanup
        self.lookahead = Lookahead(ctx, lambda _: job, options.run)
        cleanup.callback(self.lookahead.close)
        watched = dataclasses.replace(ctx, observer=self.lookahead)
        self.prober = Prober(
            ctx, executor_for(watched, options.executor, options.jobs, options.run), options.policy
        )
        self.repeater = Repeater(self.prober)
        if expect := job.recipe.expect:
            self.prober.follow(Failure(expect))
        elif job.expected_failure:
            self.prober.follow(Failure(signature=job.expected_failure))
