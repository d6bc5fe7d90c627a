"""`--record`: fetching what the proxy is asked for, while the step waits."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from msgspec import field
from msgspec.structs import replace

from labs.engines.engine import Session
from labs.inputs.download import without_credentials
from labs.inputs.locker import Locker
from labs.inputs.recorded.clones import record_clone, record_commit, stored_pack
from labs.inputs.recorded.files import record_file, stored_file
from labs.inputs.recorded.layer import write_answer
from labs.jobs.job import Job
from labs.model.errors import Cancelled, MissingDownload
from labs.model.lock import Entry
from labs.model.plan import FILES_DIR, Layer, Plan, PlannedStep
from labs.runner.extensions.downloads import blame
from labs.runner.extensions.downloads.extension import (
    Downloads,
    ProxiedSession,
    behind_proxy,
    lock_proxy,
    proxy_key,
)
from labs.store.context import Context
from labs.store.unpack import is_archive

_ANSWERS = "downloads/answers"
_AT_ONCE = 8


class Recorder(Downloads, frozen=True, kw_only=True):
    """Lets the steps' downloads through. Only `run_recording` adds it, on the user's word."""

    found: dict[str, Entry] = field(default_factory=dict)
    """Filled in as the steps run."""

    def resolve(self, ctx: Context, job: Job, locker: Locker) -> Recorder:
        # Apart from the run's locker, since a recipe that downloads nothing needs no proxy in its lock.
        return replace(self, proxy=lock_proxy(ctx, job, Locker(ctx, job.lock)), job=job, ctx=ctx)

    def layers(self, ctx: Context) -> list[Layer]:
        return [self.programs(ctx)]

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        return behind_proxy(ctx, plan, self.layers(ctx), f"{FILES_DIR}/{_ANSWERS}", "record", serves_loopback=True)

    @contextlib.contextmanager
    def wrap(self, session: Session, tools: Mapping[str, str], work: Path) -> Iterator[Session]:
        assert self.ctx and self.job
        # With a cancel of its own, to stop the downloads that a step has not waited for.
        own = replace(self.ctx, cancel=threading.Event())
        pool = ThreadPoolExecutor(_AT_ONCE)
        try:
            yield _RecordingSession(session, own, self.job, pool, self.found)
        finally:
            own.cancel.set()
            pool.shutdown(cancel_futures=True)

    def locked(self) -> Mapping[str, Entry]:
        return {**self.found, proxy_key(self.job): self.proxy} if self.job and self.found else {}


class _RecordingSession(ProxiedSession):
    def __init__(
        self, inner: Session, ctx: Context, job: Job, pool: ThreadPoolExecutor, found: dict[str, Entry]
    ) -> None:
        super().__init__(inner, ctx, job)
        self.pool, self.found = pool, found
        self.answers: dict[str, Future[None]] = {}
        self.problems: dict[str, str] = {}
        self.delivering = threading.Lock()

    def heard(self, step: PlannedStep, request: str) -> None:
        if request not in self.answers:
            self.answers[request] = self.pool.submit(self._answer, request)
        elif self.answers[request].done():
            self.answers[request].result()  # which raises if the answer could not be delivered

    def shortfall(self, step: PlannedStep, output: bytes) -> MissingDownload | None:
        # Locked, a mirror's 404 would make every later run fail as if by the project's own fault.
        for url in list(self.problems):
            self.found.pop(f"download {url}", None)
        return blame.refused(step.name, dict(self.problems)) if self.problems else None

    def _answer(self, request: str) -> None:
        """The step waits for an answer, so whatever goes wrong must end in one."""
        ctx, url = self.ctx, request.split()[1]
        with contextlib.suppress(Cancelled), ctx.store.scratch() as scratch:
            folder = scratch / _ANSWERS
            for made in (folder.parent, folder):
                made.mkdir()
                made.chmod(0o755)
            try:
                entry, content = self._fetch(*request.split())
                write_answer(ctx, folder, request, entry, content)
                if content is None:
                    self.problems[url] = "its server does not have it"
            except Exception as error:
                self.problems[url] = problem = without_credentials(str(error) or type(error).__name__)
                ctx.observer.warn(f"Not recorded: {without_credentials(url)}: {problem}")
                write_answer(ctx, folder, request, "refused", None)
            with self.delivering:
                self.inner.add_files(scratch)

    def _fetch(self, kind: str, url: str, commit: str = "") -> tuple[Entry, Path | bytes | None]:
        ctx, key = self.ctx, f"{'download' if kind == 'download' else 'clone'} {url}"
        content: Path | bytes | None
        if kind == "download":
            # An archive keeps its locked bytes. Anything else may be an index, which has to know today's versions.
            entry = self.job.lock.entries.get(key, Entry())
            content = stored_file(ctx, entry.sha256) if entry.sha256 else None
            if not (content and is_archive(content)):
                ctx.require_network(url)
                entry, content = record_file(ctx, url)
        else:
            entry = record_commit(ctx, url, self.found[key], commit) if commit else record_clone(ctx, url)
            content = stored_pack(ctx, url, entry) if entry.refs else None
        self.found[key] = entry
        return entry, content
