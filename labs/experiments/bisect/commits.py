"""The commits of a source or of one submodule. The repository is only read: nothing is checked out."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from msgspec import UNSET
from msgspec.structs import replace

from labs.experiments.bisect.axis import Axis, Ends
from labs.experiments.bisect.uncommitted import FileChange, described, uncommitted_changes, with_changes
from labs.inputs.checkout import Checkout
from labs.inputs.git import GitError, Repository
from labs.inputs.locker import Locker
from labs.inputs.patches import patched
from labs.inputs.sources import read_source
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import with_overrides
from labs.model.errors import UsageError
from labs.model.lock import LockKey
from labs.model.snapshot import SourceRecord
from labs.store import trees
from labs.store.context import Context
from labs.store.home import Store
from labs.trials.search import History


def repositories(ctx: Context, job: Job) -> dict[str, Repository]:
    """The source's, at "", and each submodule's, by its path."""
    source = job.recipe.source
    if source is None or source.is_archive:
        return {}
    checkout = Checkout(ctx, Locker(ctx, job.lock), job.access(ctx), source)
    checkout.read()
    return checkout.repositories


class CommitAxis(Axis):
    unit = "commit"
    tip: str | None = None
    """A later commit, towards which newer candidates lie."""

    def __init__(
        self,
        ctx: Context,
        job: Job,
        repository: Repository,
        listed: Sequence[str],
        ends: Ends,
        *,
        dest: str = "",
        submodule: str = "",
        first_parent: bool = False,
    ) -> None:
        self.repository, self.dest, self.submodule = repository, dest, submodule
        self.walk = ["--first-parent"] if first_parent else []
        self.record: SourceRecord | None = next((record for record in job.stored if record.dest == dest), None)
        """The source as the job has it or, for a remote one with another bad end, as that commit has it."""
        self.changes: list[FileChange] = []
        source = job.recipe.sources[dest]
        if self.record is None and (ends.bad is None or source.path is not None):
            locker = Locker(ctx, job.lock)
            self.record = read_source(ctx, locker, job.access(ctx), dest, source)
            job = replace(job, lock=job.lock.adding(locker.used), stored=(*job.stored, self.record))
        record = self.record
        own = (record.submodules.get(submodule) if submodule else record.commit) if record else None
        bad = ends.bad or own or "HEAD"
        commits = {rev: repository.resolve(rev) for rev in dict.fromkeys((*listed, bad, ends.good or bad))}
        self.names = {commits[rev]: rev for rev in listed if not commits[rev].startswith(rev)}
        self.key = f"source.submodules.{submodule}" if submodule else f"input.{dest}.rev" if dest else "source.rev"
        values = list(dict.fromkeys(commits[rev] for rev in listed))
        exact = Ends(ends.good and commits[ends.good], commits[bad])
        super().__init__(ctx, job, submodule or dest or "source", values, exact, own)
        self.middle = None if listed else self._middle
        if own and source.path is not None and not source.rev:
            self._take_changes_along(own, with_deletions=not source.exclude)

    def _take_changes_along(self, head: str, *, with_deletions: bool) -> None:
        """The test that shows a bug is seldom committed yet, so each commit gets the folder's own changes."""
        store, on_disk = self.ctx.store, self.record
        assert on_disk
        committed = self._read(with_overrides(self.job, self.settings(head)), Locker(self.ctx, self.job.lock))
        self.changes = uncommitted_changes(store, committed, on_disk, with_deletions=with_deletions)
        if with_changes(store, committed.base, self.changes) != on_disk.base:
            self.own = None  # the folder differs from its commit in some other way, as by a submodule
        if self.changes:
            self.notes = [
                f"Each commit had your uncommitted changes to {described(self.changes)}. "
                f"--set {f'input.{self.dest}' if self.dest else 'source'}.rev=HEAD leaves them out."
            ]

    def settings(self, value: str) -> list[str]:
        return [f"{self.key}={value}"]

    def outward(self, *, newer: bool) -> list[str]:
        if not newer:
            return self.repository.git("rev-list", "--first-parent", self.bad).split()[1:]
        path = ("--first-parent", "--ancestry-path", "--reverse")
        return self.repository.git("rev-list", *path, f"{self.bad}..{self.tip}").split() if self.tip else []

    def fork(self, good: str) -> str | None:
        base = None if self.values else self._merge_base(good, self.bad)
        return None if base in (good, self.bad) else base

    def _merge_base(self, one: str, other: str) -> str:
        try:
            return self.repository.git("merge-base", one, other)
        except GitError as error:
            raise UsageError(
                f"{self.short(one)} and {self.short(other)} have no history in common.",
                "In a shallow clone, run `git fetch --unshallow` first.",
            ) from error

    def history(self, good: str, bad: str) -> History:
        if self.values:
            return super().history(good, bad)
        old, new = (bad, good) if self._merge_base(good, bad) == bad else (good, bad)
        listed = self.repository.git(
            "rev-list", "--topo-order", "--reverse", "--parents", *self.walk, new, f"^{old}"
        )
        rows = [line.split() for line in listed.splitlines()]
        inside = {row[0]: tuple(row[1:2] if self.walk else row[1:]) for row in rows}
        # The parents that are out of the range are all ancestors of the old end; how exactly does not matter.
        outside = {p: () for parents in inside.values() for p in parents if p not in inside and p != old}
        return History({**outside, old: tuple(outside), **inside}, old, new)

    def _middle(self, olds: Sequence[str], new: str) -> str:
        return self.repository.git("rev-list", "--bisect", *self.walk, new, *(f"^{old}" for old in olds))

    def hold(self, options: RunOptions) -> None:
        if self.record is None:
            source = super().job_at(self.bad).recipe.sources[self.dest]
            locker = Locker(self.ctx, self.job.lock)
            self.record = read_source(self.ctx, locker, self.job.access(self.ctx), self.dest, source)
            self.job = replace(self.job, lock=self.job.lock.adding(locker.used))
        super().hold(options)

    def job_at(self, value: str) -> Job:
        """Patches, uncommitted changes and all but the submodule that moves are as they were first read."""
        job, held = super().job_at(value), self.record
        assert held
        if value == self.own:
            return job
        locker = Locker(self.ctx, job.lock)
        record = self._read(job, locker)
        base = with_changes(self.ctx.store, record.base, self.changes)
        # An untracked file may be what a build made of another commit, so make must take it for out of date.
        edited = {c.path: (held.edited or {})[c.path] if c.committed else -1 for c in self.changes if c.on_disk}
        tree = patched(self.ctx, base, held.patches)
        record = replace(record, base=base, patches=held.patches, tree=tree, edited=edited or UNSET)
        others = {
            key: entry
            for key, entry in job.lock.entries.items()
            if (LockKey.parse(key).git or ("", ""))[1] != self.bad
        }
        return replace(
            job,
            lock=replace(job.lock, entries={**others, **locker.used}),
            stored=(*(other for other in job.stored if other.dest != self.dest), record),
        )

    def _read(self, job: Job, locker: Locker) -> SourceRecord:
        """The files of the job's commit, without patches."""
        source = job.recipe.sources[self.dest]
        record = read_source(self.ctx, locker, job.access(self.ctx), self.dest, replace(source, patches=()))
        if self.submodule and (place := submodule_place(self.ctx.store, record, source.subdir, self.submodule)):
            assert self.record
            return with_submodule(self.ctx.store, self.record, record, self.submodule, place)
        return record

    def short(self, value: str) -> str:
        return self.names.get(value, value[:12])

    def about(self, value: str) -> str:
        shown = ["--max-count=1", "--date=short", "--format=%s (%an, %ad)"]
        return self.repository.git("rev-list", *shown, value).partition("\n")[2]

    def remarks(self, old: str, new: str) -> list[str]:
        if self.values:
            count = int(self.repository.git("rev-list", "--count", new, f"^{old}"))
            more = f"{count} commits lead from one to the other. Bisect those without --versions."
            return [more] if count > 1 else []
        if len(self.repository.git("rev-parse", f"{new}^@").split()) < 2:
            return []
        if self.walk:
            return [f"{self.short(new)} is a merge. Without --first-parent, the search goes into its branch."]
        return [f"{self.short(new)} is a merge: the cause is in how its branches combine."]


def submodule_place(store: Store, record: SourceRecord, subdir: str, path: str) -> str | None:
    """Where a submodule's files are in the record's tree, if they are a part of it."""
    place = posixpath.relpath(f"/{path}", f"/{subdir}")
    is_there = any(entry.path.startswith(f"{place}/") for entry in trees.load_tree(store, record.base))
    return place if is_there else None


def with_submodule(store: Store, record: SourceRecord, donor: SourceRecord, path: str, place: str) -> SourceRecord:
    """`record`, without its patches, and with the donor's files of the submodule `path`."""

    def mixed(own: dict[str, str], given: dict[str, str]) -> dict[str, str]:
        kept = {name: commit for name, commit in own.items() if not f"{name}/".startswith(f"{path}/")}
        return kept | {name: commit for name, commit in given.items() if f"{name}/".startswith(f"{path}/")}

    files = trees.below(place, trees.load_tree(store, donor.base))
    base = trees.save_tree(store, trees.overlaid(trees.load_tree(store, record.base), place, files))
    return replace(
        record,
        base=base,
        tree=base,
        patches=(),
        submodules=mixed(record.submodules, donor.submodules),
        recorded_submodules=mixed(record.recorded_submodules, donor.recorded_submodules),
    )
