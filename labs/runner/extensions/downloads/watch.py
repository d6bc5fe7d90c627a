"""Noticing that a step with no recorded downloads wants one, without changing what the step sees.

The kernel counts the name look-ups that find no server. If a step makes one and then fails, or keeps trying, the
steps are repeated in a second container, behind the proxy, only to learn the URL. The step does not wait for that.
"""

from __future__ import annotations

import contextlib
import re
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from functools import partial

from msgspec.structs import replace

from labs import guest
from labs.engines.engine import Session, SessionWrapper, Sink
from labs.inputs.locker import Locker
from labs.model.errors import Cancelled, LabError, MissingDownload
from labs.model.lock import EMPTY_LOCK
from labs.model.plan import FILES_DIR, Outcome, PlannedStep
from labs.model.snapshot import FAILURES
from labs.platforms.features import Feature, supports
from labs.runner.extensions.downloads import blame
from labs.runner.stages import Provisioned
from labs.store.context import Context

FreshSession = Callable[[Provisioned], AbstractContextManager[Session]]

_MARK = re.compile(rb"\x1elab (tried|retrying|stop)\x1e")
_WORTH_REPEATING_SECONDS = 120
"""Later in a run, waiting for a download's retries to end takes less time than getting there again."""


def watching(ctx: Context, provisioned: Provisioned, session: Session, afresh: FreshSession) -> Session:
    job = provisioned.resolved.job
    has_proxy = any(extension.serves_downloads for extension in provisioned.resolved.extensions)
    is_watched = not has_proxy and supports(job.recipe, Feature.RECORDED_DOWNLOADS)
    return _Watched(session, ctx, provisioned, afresh) if is_watched else session


class _Marked:
    """Runs steps behind guest/step/network.sh, whose marks also let another thread stop them."""

    def __init__(self, ctx: Context, session: Session) -> None:
        self.ctx, self.session = ctx, session
        self._stop_file = f"stop-{uuid.uuid4().hex}"
        self._reason: BaseException = Cancelled()

    def execute(self, step: PlannedStep, sink: Sink, hear: Callable[[bytes], None] = lambda _: None) -> Outcome:
        def listen(chunk: bytes) -> None:
            sink(_MARK.sub(b"", chunk))
            for mark in _MARK.findall(chunk):
                if mark == b"stop":
                    raise self._reason
                hear(mark)

        script = guest.code("step/network.sh", STOP=f"{FILES_DIR}/{self._stop_file}")
        scope = "loopback" if self.ctx.settings.names_loopback else "names"
        return self.session.execute(replace(step, argv=("/bin/bash", "-pc", script, scope, *step.argv)), listen)

    def stop(self, reason: BaseException) -> None:
        """Make `execute` raise `reason`. The container may be gone already."""
        self._reason = reason
        with contextlib.suppress(LabError, OSError), self.ctx.store.scratch() as tree:
            (tree / self._stop_file).touch()
            self.session.add_files(tree)


class _Repeat:
    """The steps up to `last` in a second container, behind the proxy, with about as long again for that one."""

    def __init__(self, watched: _Watched, last: PlannedStep, seconds: float) -> None:
        self.watched, self.last, self.seconds = watched, last, seconds
        self.abandoned = threading.Event()
        self.session: _Marked | None = None

    def wanted(self, ctx: Context, must_stop_it: bool) -> MissingDownload | None:
        """What the step asks for there, if it fails."""
        from labs.runner.extensions.downloads.extension import Downloads

        provisioned, resolved = self.watched.provisioned, self.watched.provisioned.resolved
        downloads = Downloads().resolve(ctx, resolved.job, Locker(ctx, EMPTY_LOCK))
        plan = downloads.change_plan(ctx, resolved.job, provisioned.plan)
        proxied = replace(provisioned, resolved=replace(resolved, extensions=(downloads,)), plan=plan)
        try:
            with self.watched.afresh(proxied) as session:
                self.session = _Marked(ctx, session)
                for step in plan.steps:
                    ctx.check_cancel()
                    is_last, output = step.name == self.last.name, bytearray()
                    limited = replace(step, timeout=2 * self.seconds + 20) if is_last else step
                    outcome = self.session.execute(limited, partial(_keep_end, output))
                    if is_last or outcome.status != "passed":
                        break
        except MissingDownload as wanted:
            return wanted
        if outcome.status == "interrupted":
            raise Cancelled
        missing = outcome.missing_download
        return None if missing and must_stop_it and not _stopped_at(missing, bytes(output), outcome) else missing

    @contextlib.contextmanager
    def beside(self, running: _Marked) -> Iterator[None]:
        """Find out while the step runs on, and stop it only if the repeat fails at a download."""
        ctx = replace(running.ctx, cancel=self.abandoned)

        def find_out() -> None:
            with contextlib.suppress(LabError, OSError, Cancelled):  # the step's own end will tell
                if wanted := self.wanted(ctx, must_stop_it=True):
                    running.stop(wanted)

        thread = threading.Thread(target=find_out, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.abandoned.set()
            if self.session:
                self.session.stop(Cancelled())
            thread.join()


class _Watched(SessionWrapper):
    def __init__(self, inner: Session, ctx: Context, provisioned: Provisioned, afresh: FreshSession) -> None:
        super().__init__(inner)
        self.ctx, self.provisioned, self.afresh = ctx, provisioned, afresh
        self.began = time.monotonic()
        self.has_tried = self.has_repeated = False

    def execute(self, step: PlannedStep, sink: Sink) -> Outcome:
        output, started, running = bytearray(), time.monotonic(), _Marked(self.ctx, self.inner)

        def keep(chunk: bytes) -> None:
            sink(chunk)
            _keep_end(output, chunk)

        def hear(mark: bytes) -> None:
            self.has_tried, now = True, time.monotonic()
            if mark == b"retrying" and not self.has_repeated and now - self.began < _WORTH_REPEATING_SECONDS:
                self.has_repeated = True
                repeats.enter_context(_Repeat(self, step, now - started).beside(running))

        with contextlib.ExitStack() as repeats:
            outcome = running.execute(step, keep, hear)
        if not (self.has_tried and outcome.status in FAILURES):
            return outcome
        from labs.diagnostics.downloads import unreachable_urls

        if urls := unreachable_urls(bytes(output)):
            return replace(
                outcome, missing_download=blame.not_recorded(self.provisioned.resolved.job, step.name, urls)
            )
        if not _may_be_for_a_download(bytes(output)):
            return outcome
        self.ctx.observer.note("The step tried to reach the network. Finding out what it wants")
        try:
            wanted = _Repeat(self, step, time.monotonic() - started).wanted(self.ctx, must_stop_it=False)
        except LabError as error:
            advice = "If the step downloads something, `lab lock RECIPE --record` locks it."
            self.ctx.observer.warn(f"{error.cause}\n{advice}")
            return outcome
        return replace(outcome, missing_download=wanted)


def _keep_end(output: bytearray, chunk: bytes) -> None:
    output.extend(chunk)
    del output[: -blame.KEPT_OUTPUT]


def _may_be_for_a_download(output: bytes) -> bool:
    """False after a failed test, which is the project's whatever was asked for. That saves repeating the steps."""
    from labs.diagnostics.reader import read_log

    return not read_log(output).failed_tests


def _stopped_at(wanted: MissingDownload, output: bytes, outcome: Outcome) -> bool:
    from labs.diagnostics.downloads import stopped_at_download
    from labs.diagnostics.signature import signature_of

    return stopped_at_download(signature_of("", "failed", outcome.exit_code, output), output, wanted.urls)
