"""Running one recorded compile or link again, with another job's toolchain, flags and sources."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.compilers import DRIVERS
from labs.compilers.command import without_host
from labs.diagnostics.commands import unknown_options
from labs.inputs.sources import work_tree_entries
from labs.jobs.job import Job, RunOptions
from labs.model.evidence import FailedCommand
from labs.model.recipe import Recipe
from labs.model.snapshot import Snapshot
from labs.runner.evidence.commands import rerun
from labs.runner.reopen import copy_left_tree, reopen
from labs.runner.resolve import freeze_sources
from labs.store import trees
from labs.store.context import Context


class Ending(Struct, frozen=True):
    exit_code: int | None
    """None if it was stopped."""
    output: bytes


class Rerun:
    """Works on one private copy of the tree that a run left, so generated files are in place."""

    def __init__(self, ctx: Context, run: Snapshot, work: Path) -> None:
        self.ctx, self.run, self.work = ctx, run, work
        self._files = set(work_tree_entries(ctx.store, run.sources))

    def under(self, command: FailedCommand, job: Job, options: RunOptions) -> Ending:
        """Run a command in the job's container. Options that its compiler does not know are left out, as the
        project's own checks would.
        """
        job = freeze_sources(self.ctx, job, options)
        self._bring_in(set(work_tree_entries(self.ctx.store, job.stored)))
        timeout = 60 + 3 * self.run.seconds
        with self._lent() as work, reopen(self.ctx, job, options, work) as session:
            while True:
                outcome, output = rerun(session, command, timeout=timeout)
                self.ctx.check_cancel()
                unknown = unknown_options(output.decode(errors="replace"))
                if job.recipe == self.run.recipe or unknown.isdisjoint(command.argv):
                    return Ending(outcome.exit_code, output)
                command = replace(command, argv=tuple(word for word in command.argv if word not in unknown))

    @contextlib.contextmanager
    def _lent(self) -> Iterator[Path]:
        """A new work folder with the tree in it. Each container needs one, for its own wrappers and /tmp."""
        with self.ctx.store.scratch() as work:
            (self.work / "src").rename(work / "src")
            try:
                yield work
            finally:
                (work / "src").rename(self.work / "src")

    def _bring_in(self, files: set[trees.TreeEntry]) -> None:
        """Change the source files that differ, and leave what the build made."""
        root, new = (self.work / "src").resolve(), sorted(files - self._files, key=lambda entry: entry.name)

        def place(entry: trees.TreeEntry) -> Path | None:
            path = root / entry.path
            # The build may have left links that lead out of the tree.
            return path if Path(os.path.realpath(path.parent)).is_relative_to(root) else None

        for gone in filter(None, map(place, self._files - files)):
            with contextlib.suppress(OSError):
                gone.unlink()
        with self.ctx.store.scratch() as staged:
            trees.materialise(self.ctx.store, new, staged)
            for entry in new:
                if path := place(entry):
                    # A file in a folder's way only makes this command fail otherwise, which whole runs correct.
                    with contextlib.suppress(OSError):
                        path.parent.mkdir(parents=True, exist_ok=True)
                        (staged / entry.path).replace(path)
        self._files = files


@contextlib.contextmanager
def rerunning(ctx: Context, run: Snapshot) -> Iterator[Rerun | None]:
    """Reopen a run's work tree, to run its command again. None if the tree is no longer kept."""
    with ctx.store.scratch() as work:
        yield Rerun(ctx, run, work) if copy_left_tree(ctx, run, work) else None


def adapted(command: FailedCommand, old: Recipe, new: Recipe) -> FailedCommand:
    """The command as a build of the `new` recipe would most likely give it."""
    driver, *words = without_host(command.argv)
    drivers = DRIVERS.get(old.compiler or "", ()), DRIVERS.get(new.compiler or "", ())
    driver = dict(zip(*drivers, strict=False)).get(driver, driver)
    for name in {**old.env, **new.env}:
        before, after = (recipe.env.get(name, "").split() for recipe in (old, new))
        if before == after or not (before or after)[0].startswith("-"):
            continue
        # A makefile may pass a variable twice. New flags, in the place of none, come first.
        places = [at for at in range(len(words)) if words[at : at + len(before)] == before] if before else [0]
        for at in reversed(places):
            words[at : at + len(before)] = after
    return replace(command, argv=(driver, *words))
