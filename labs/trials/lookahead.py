"""Fetching the candidates that come next while a probe fetches or builds."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Collection

from msgspec.structs import replace

from labs.jobs.job import Job, RunOptions
from labs.model.errors import Cancelled, LabError
from labs.runner.provision import fetch
from labs.runner.resolve import resolve
from labs.store.cap import one_of_many
from labs.store.context import Context, Forwarding, Observer

# Half of what is fetched ahead goes unused. That pays only if the build leaves time for it.
_PATIENCE_SECONDS = 2.0


class Lookahead(Forwarding):
    """Fetches ahead once a probe is heard to download or build. A probe that is reused does neither."""

    def __init__(self, ctx: Context, job_at: Callable[[str], Job], options: RunOptions) -> None:
        super().__init__(ctx.observer)
        self.ctx, self.job_at, self.options = ctx, job_at, options
        self._guard = threading.Lock()
        self._wanted: Collection[str] = ()
        self._is_certain = False
        self._fetching: dict[str, threading.Event] = {}
        self._threads: list[threading.Thread] = []

    def download(self, name: str, done: int, total: int | None) -> None:
        super().download(name, done, total)
        if self._is_certain:  # unpacking an old .tar.bz2 takes many seconds of a single core
            self._start()

    def step_started(self, name: str) -> None:
        self._start()

    def _start(self) -> None:
        with self._guard:
            for version in self._wanted:
                if version not in self._fetching:
                    cancel = self._fetching[version] = threading.Event()
                    arguments = (version, cancel, self._is_certain)
                    self._threads.append(threading.Thread(target=self._fetch, args=arguments))
                    self._threads[-1].start()

    def expect(self, now: Collection[str], later: Collection[str], *, is_certain: bool = False) -> None:
        """A round begins. Whatever is being fetched for another is called off."""
        with self._guard:
            self._wanted, self._is_certain = later, is_certain
            for version in self._fetching.keys() - set(now):
                self._fetching.pop(version).set()

    def turn_to(self, job_at: Callable[[str], Job]) -> None:
        """The candidates are another axis's from now on."""
        self.close()
        self.job_at = job_at

    def close(self) -> None:
        self.expect((), ())
        for thread in self._threads:
            thread.join()

    def _fetch(self, version: str, cancel: threading.Event, is_certain: bool) -> None:
        if not is_certain and (cancel.wait(_PATIENCE_SECONDS) or version not in self._wanted):
            return
        # If this candidate's turn comes, its probe meets the same trouble and reports it.
        with contextlib.suppress(LabError, OSError, Cancelled):
            observer = self.ctx.observer if is_certain else Observer()
            with one_of_many(replace(self.ctx, observer=observer, cancel=cancel)) as ctx:
                fetch(ctx, resolve(ctx, self.job_at(version), self.options))
