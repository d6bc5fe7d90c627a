"""Spreading runs over the Docker hosts in the settings."""

from __future__ import annotations

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator

from msgspec.structs import replace

from labs.engines.choice import engine_name, hosts_for
from labs.engines.docker.daemon import Daemon
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError
from labs.model.settings import settings_path
from labs.model.snapshot import Snapshot
from labs.runner.run import error_snapshot, run
from labs.store.cap import one_of_many
from labs.store.context import Context

_REST_SECONDS = 60
"""For so long, a host that did not answer is passed over."""
_MOST_LOSSES = 3
"""A run that has lost so many hosts may be what brings them down."""


def is_placed(ctx: Context, options: RunOptions) -> bool:
    """Whether the user has said where to run."""
    return bool(options.host) or engine_name(ctx, options.engine, None) in ("sandbox", "wine")


class HostsExecutor:
    """See `labs.executors.choice.Executor`. Unless `only_hosts`, what no host can serve runs here."""

    def __init__(self, ctx: Context, jobs: int | None, *, only_hosts: bool) -> None:
        if not ctx.settings.hosts:
            raise UsageError("The settings name no host.", f"Add [hosts.NAME] with a `url` to {settings_path()}")
        self.ctx, self.only_hosts = ctx, only_hosts
        self.workers = jobs or sum(host.jobs for host in ctx.settings.hosts.values())
        self._here = threading.Semaphore(jobs or 1)
        self._busy: Counter[str] = Counter()
        self._down: dict[str, tuple[float, LabError]] = {}
        self._changed = threading.Condition()

    def run(self, job: Job, options: RunOptions) -> Snapshot:
        if self.only_hosts and (
            options.host or engine_name(self.ctx, options.engine or "auto", None) == "sandbox"
        ):
            raise UsageError("--executor hosts picks the hosts, so it takes neither --host nor --engine sandbox.")
        if not self.only_hosts and is_placed(self.ctx, options):
            return self._run_here(job, options)
        os, needs_gpu = job.recipe.container.os, job.needs_gpu(options)
        able = list(hosts_for(self.ctx, os, needs_gpu))
        if not able and self.only_hosts:
            wanted = f'os = "{os}"' + (" and gpu = true" if needs_gpu else "")
            raise UsageError(f"{job.name} needs a host with {wanted}, and {settings_path()} has none.")
        if snapshot := self._run_on_one_of(able, job, options):
            return snapshot
        if not self.only_hosts:
            return self._run_here(job, options)
        causes = "".join(f"\n  {name}: {self._down[name][1].cause}" for name in able)
        return error_snapshot(self.ctx, job, options, LabError(f"No host that can run it answers.{causes}"))

    def _run_here(self, job: Job, options: RunOptions) -> Snapshot:
        with self._here, one_of_many(self.ctx) as ctx:
            return run(ctx, job, options)

    def _run_on_one_of(self, able: list[str], job: Job, options: RunOptions) -> Snapshot | None:
        """Run the job on one of these hosts. None if none of them answers any more."""
        tried: list[str] = []
        left, losses = list(able), 0
        while True:
            with self._seat(left, tried) as name:
                if name is None:
                    return None
                if not self._answers(name):
                    left.remove(name)
                    continue
                with one_of_many(self.ctx) as ctx:
                    snapshot = run(ctx, job, replace(options, engine="docker", host=name))
                if snapshot.status != "error":
                    return snapshot
                if not self._answers(name):
                    left.remove(name)
                    losses += 1
                    if losses == _MOST_LOSSES:
                        return snapshot
                elif tried or ("engine" in snapshot.host and snapshot.inputs is None):
                    return snapshot  # twice, or what cannot be resolved: that is not the host's doing
                else:
                    tried.append(name)  # it may have restarted, or have a full disk
            cause = snapshot.reason.partition("\n")[0]
            self.ctx.observer.warn(f"The run {snapshot.id} on {name} is tried again: {cause}")

    @contextlib.contextmanager
    def _seat(self, able: list[str], tried: Collection[str]) -> Iterator[str | None]:
        """Wait for room on a host that is not down, and if possible not among those `tried`."""
        hosts = self.ctx.settings.hosts
        with self._changed:
            while True:
                self.ctx.check_cancel()
                up = [name for name in able if not self._is_resting(name)]
                wanted = [name for name in up if name not in tried] or up
                free = [name for name in wanted if self._busy[name] < hosts[name].jobs]
                if free or not up:
                    break
                self._changed.wait(0.2)
            chosen = min(
                free, key=lambda name: (hosts[name].gpu, self._busy[name] / hosts[name].jobs), default=None
            )
            self._busy.update([chosen] if chosen is not None else [])
        try:
            yield chosen
        finally:
            with self._changed:
                self._busy.subtract([chosen] if chosen is not None else [])
                self._changed.notify_all()

    def _is_resting(self, name: str) -> bool:
        return name in self._down and time.monotonic() < self._down[name][0]

    def _answers(self, name: str) -> bool:
        host = self.ctx.settings.hosts[name]
        try:
            if (found := Daemon(self.ctx, host).os) != host.os:
                raise LabError(f"It runs {found} containers, and the settings say {host.os}.")
        except UsageError:
            raise
        except LabError as error:
            with self._changed:
                is_news = name not in self._down
                self._down[name] = time.monotonic() + _REST_SECONDS, error
            if is_news:
                self.ctx.observer.warn(f"Going on without the host {name}. {error.cause}")
            return False
        return True
