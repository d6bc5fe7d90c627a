"""Noticing that a step with no recorded downloads wants one, without changing what the step sees.

The kernel counts the name look-ups that find no server. If a step makes one and then fails, the steps are
repeated in a second container, behind the proxy, only to learn the URL.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import AbstractContextManager

from msgspec.structs import replace

from labs import guest
from labs.engines.engine import Session, SessionWrapper, Sink
from labs.inputs.locker import Locker
from labs.model.errors import Cancelled, LabError, MissingDownload
from labs.model.lock import EMPTY_LOCK
from labs.model.plan import Outcome, PlannedStep
from labs.model.snapshot import FAILURES
from labs.platforms.features import Feature, supports
from labs.runner.extensions.downloads import blame
from labs.runner.stages import Provisioned
from labs.store.context import Context

FreshSession = Callable[[Provisioned], AbstractContextManager[Session]]

_TRIED = b"\x1elab tried\x1e"


def watching(ctx: Context, provisioned: Provisioned, session: Session, afresh: FreshSession) -> Session:
    job = provisioned.resolved.job
    has_proxy = any(extension.serves_downloads for extension in provisioned.resolved.extensions)
    is_watched = not has_proxy and supports(job.recipe, Feature.RECORDED_DOWNLOADS)
    return _Watched(session, ctx, provisioned, afresh) if is_watched else session


class _Watched(SessionWrapper):
    def __init__(self, inner: Session, ctx: Context, provisioned: Provisioned, afresh: FreshSession) -> None:
        super().__init__(inner)
        self.ctx, self.provisioned, self.afresh = ctx, provisioned, afresh
        self.has_tried = False

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        output, started = bytearray(), time.monotonic()

        def listen(chunk: bytes) -> None:
            own = chunk.replace(_TRIED, b"")
            sink(own)
            output.extend(own)
            del output[: -blame.KEPT_OUTPUT]
            self.has_tried = self.has_tried or _TRIED in chunk

        scope = "loopback" if self.ctx.settings.names_loopback else "names"
        outcome = self.inner.execute(
            replace(step, argv=("/bin/bash", "-p", "-c", guest.code("step/network.sh"), scope, *step.argv)), listen
        )
        if not (self.has_tried and outcome.status in FAILURES):
            return outcome
        from labs.diagnostics.downloads import unreachable_urls

        if urls := unreachable_urls(bytes(output)):
            return replace(
                outcome, missing_download=blame.not_recorded(self.provisioned.resolved.job, step.name, urls)
            )
        if not _may_be_for_a_download(bytes(output)):
            return outcome
        return replace(outcome, missing_download=self._find_out(step, time.monotonic() - started))

    def _find_out(self, last: PlannedStep, seconds: float) -> MissingDownload | None:
        """What the step asks for behind the proxy, if it fails there, given about as long again."""
        from labs.runner.extensions.downloads.extension import Downloads

        ctx, resolved = self.ctx, self.provisioned.resolved
        ctx.observer.note("The step tried to reach the network. Finding out what it wants")
        try:
            downloads = Downloads().resolve(ctx, resolved.job, Locker(ctx, EMPTY_LOCK))
            plan = downloads.change_plan(ctx, resolved.job, self.provisioned.plan)
            proxied = replace(resolved, extensions=(downloads,))
            with self.afresh(replace(self.provisioned, resolved=proxied, plan=plan)) as session:
                for step in plan.steps:
                    is_last = step.name == last.name
                    outcome = session.execute(
                        replace(step, timeout=2 * seconds + 20) if is_last else step, lambda _: None
                    )
                    if outcome.status == "interrupted":
                        raise Cancelled
                    if is_last or outcome.status != "passed":
                        return outcome.missing_download
        except MissingDownload as wanted:
            return wanted
        except LabError as error:
            ctx.observer.warn(
                f"{error.cause}\nIf the step downloads something, `lab lock RECIPE --record` locks it."
            )
        return None


def _may_be_for_a_download(output: bytes) -> bool:
    """False after a failed test, which is the project's whatever was asked for. That saves repeating the steps."""
    from labs.diagnostics.reader import read_log

    return not read_log(output).failed_tests
