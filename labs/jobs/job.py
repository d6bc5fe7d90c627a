"""A job is a recipe with all that it takes to run it: where it lives, its lock, and the user's changes."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from labs.engines.engine import Session
from labs.inputs.access import Access
from labs.inputs.locker import Locker
from labs.model.findings import Signature
from labs.model.lock import EMPTY_LOCK, Entry, Lock
from labs.model.plan import Plan
from labs.model.recipe import Recipe
from labs.model.snapshot import SourceRecord
from labs.store.context import Context


class Job(Struct, frozen=True, kw_only=True):
    name: str
    recipe: Recipe
    text: str = ""
    """The recipe's file as it was written."""
    folder: Path | None = None
    """What its paths are relative to. With None, it can name no file of the host's."""
    lock: Lock = EMPTY_LOCK
    lock_path: Path | None = None
    """Where new entries are saved, if anywhere."""
    sets: tuple[str, ...] = ()
    allowed: tuple[Path, ...] = ()
    """Paths that the user named on the command line."""
    trusted: bool = False
    """Whether the user has given --trust for the bundle that it came from."""
    stored: tuple[SourceRecord, ...] = ()
    """Trees in the store, which are used in place of reading the source or input with the same `dest`."""
    expected_failure: Signature | None = None
    """The failure to give a verdict on, if the recipe has no [expect]."""
    ran_under_wine: bool = False
    """Whether it repeats a run under Wine, which `auto` then takes even where there is a Windows host."""

    @property
    def is_for_wine(self) -> bool:
        """Whether it cannot, or should not, go to a Windows host."""
        return self.ran_under_wine or (self.recipe.platform.is_windows and "zig" in self.recipe.toolchain)

    def access(self, ctx: Context) -> Access:
        return Access(self.folder, (*self.allowed, *ctx.allowed_paths), self.trusted)

    def with_pins_from(self, frozen: Job) -> Job:
        """This job with the lock entries of a frozen one, and its trees for the sources that both name alike."""
        own, theirs = self.recipe.sources, frozen.recipe.sources
        shared = [record for record in frozen.stored if own.get(record.dest) == theirs.get(record.dest)]
        stored = {record.dest: record for record in (*shared, *self.stored)}
        return replace(self, lock=self.lock.adding(frozen.lock.entries), stored=tuple(stored.values()))

    def without_ccache(self) -> Job:
        return replace(self, recipe=replace(self.recipe, container=replace(self.recipe.container, ccache=False)))

    def needs_gpu(self, options: RunOptions) -> bool:
        return any(step.gpu for step in self.recipe.steps_until(options.until))


Start = Callable[[Plan], AbstractContextManager[Session]]


class RunExtension(Struct, frozen=True, kw_only=True):
    """Something added to a run, with a hook in each stage. It is plain data, so that it can go to a Slurm node."""

    note: str = ""
    """For the snapshot. A run with a note also has other inputs than a plain one, and is never taken for one."""

    serves_downloads: ClassVar[bool] = False
    is_incremental: ClassVar[bool] = False
    keeps_tree: ClassVar[bool] = False
    """Whether the store is to keep the work tree of a run that passes, as it does that of one that fails."""

    def resolve(self, ctx: Context, job: Job, locker: Locker) -> RunExtension:
        """Lock what it needs, and return a copy that holds the result."""
        return self

    def fetch(self, ctx: Context) -> None:
        """Bring what it needs into the store."""

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        return plan

    def open(
        self, ctx: Context, job: Job, work: Path, start: Start, plan: Plan
    ) -> AbstractContextManager[Session]:
        """Start the container. `start` writes the source into `work`, unless a work tree is there by then."""
        return start(plan)

    def wrap(self, session: Session, tools: Mapping[str, str], work: Path) -> AbstractContextManager[Session]:
        """The session in which the steps run. `tools` are their versions, and `work` holds the work tree."""
        return nullcontext(session)

    def locked(self) -> Mapping[str, Entry]:
        """Entries that it has found while the steps ran, for the snapshot's lock."""
        return {}


class RunOptions(Struct, frozen=True, kw_only=True):
    engine: str | None = None
    host: str | None = None
    until: str | None = None
    locked: bool = False
    gpus: tuple[str, ...] = ()
    extensions: tuple[RunExtension, ...] = ()

    @property
    def is_incremental(self) -> bool:
        return any(extension.is_incremental for extension in self.extensions)
