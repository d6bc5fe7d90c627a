"""Everything before the first step: the lock, the sources, the tools and the work tree."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

import msgspec
from msgspec.structs import replace

import labs
from labs.inputs.locker import Locker
from labs.inputs.sources import read_source, work_tree_entries
from labs.jobs.job import Job, RunOptions
from labs.model.lock import LOCK_FORMAT, Lock, lock_text, read_lock
from labs.model.plan import Plan
from labs.model.snapshot import SourceRecord
from labs.platforms.backend import target_for
from labs.runner.extensions.ccache import CompilerCache
from labs.store import trees
from labs.store.context import Context
from labs.store.home import digest


class Preparation:
    """What has been found so far stays readable when a later part fails, for the snapshot."""

    def __init__(self, ctx: Context, job: Job, options: RunOptions, update: Collection[str] | None = None) -> None:
        self.ctx, self.job, self.options = ctx, job, options
        self.steps = job.recipe.steps_until(options.until)
        self.target = target_for(ctx, job, options)
        self.locker = Locker(ctx, job.lock, frozen=options.locked, update=update)
        self.sources: list[SourceRecord] = []
        self.tools: dict[str, str] = {}
        self.inputs: str | None = None
        self.cache: CompilerCache | None = None

    def resolve(self) -> str:
        """Complete the lock and read the sources. Gives the digest of all that goes into the run."""
        if self.inputs is None:
            self.ctx.store.lease()
            self.resolve_tools()
            self.read_sources(folders=False)
            # Between the two, since the lock may itself be in a folder that is the source.
            if self.job.lock_path:
                add_to_lock(self.ctx, self.job.lock_path, self.locker.lock)
            self.read_sources(folders=True)
            self.inputs = self._digest()
        return self.inputs

    def resolve_tools(self) -> None:
        self.target.resolve(self.locker)
        self.tools = self.target.versions
        if self.job.recipe.container.ccache:
            self.cache = CompilerCache(self.ctx, self.job, self.locker)

    def fetch(self) -> None:
        self.resolve()
        self.target.fetch()
        if self.cache:
            self.cache.layer()

    def plan(self) -> Plan:
        """After `fetch` and the target's `check`."""
        plan = self.target.plan(self.steps)
        return self.cache.added_to(plan) if self.cache else plan

    def read_sources(self, *, folders: bool) -> None:
        stored = {record.dest: record for record in self.job.stored}
        for dest, source in self.job.recipe.sources.items():
            if (source.path is not None) != folders:
                continue
            if dest in stored:
                self.locker.carry("git ")
            access = self.job.access(self.ctx)
            self.sources.append(stored.get(dest) or read_source(self.ctx, self.locker, access, dest, source))
        self.sources.sort(key=lambda record: record.dest)

    def _digest(self) -> str:
        recipe = self.job.recipe
        return digest(
            labs.__version__,
            replace(recipe, description="", report=None, source=None, inputs=()),
            recipe.compiler,  # the digest is blind to the order of [toolchain], which can decide this
            self.locker.lock,
            [(record.dest, record.tree) for record in self.sources],
            self.target.identity,
            self.options.until,
            msgspec.to_builtins(self.job.expected_failure),
            (self.options.host, self.options.gpus) if any(step.gpu for step in self.steps) else None,
        )

    def write_work_tree(self, root: Path) -> None:
        root.mkdir()
        trees.materialise(self.ctx.store, work_tree_entries(self.ctx.store, self.sources), root)


def prefetch(ctx: Context, job: Job, options: RunOptions) -> Lock:
    """Get all that a run needs into the store, so that it can run offline."""
    preparation = Preparation(ctx, job, options)
    preparation.fetch()
    return preparation.locker.lock


def add_to_lock(ctx: Context, path: Path, lock: Lock) -> None:
    """Entries that are there stay: other variants and runs at the same time have their own."""
    if lock.entries.keys() - read_lock(path).entries.keys():
        try:
            with ctx.store.lock(f"lock-{digest(os.fsencode(path))[:32]}"):
                write_lock(path, Lock(format=LOCK_FORMAT, entries={**lock.entries, **read_lock(path).entries}))
        except OSError as error:
            ctx.observer.warn(f"Cannot write {path} ({error.strerror}); the snapshot holds the lock.")


def write_lock(path: Path, lock: Lock) -> None:
    staged = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        staged.write_bytes(lock_text(lock).encode())
        os.replace(staged, path)
    finally:
        with contextlib.suppress(OSError):
            staged.unlink()
