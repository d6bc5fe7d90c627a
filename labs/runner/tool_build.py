"""Running a recipe for the sake of what it installs, which becomes another recipe's tool."""

from __future__ import annotations

import itertools
import time
from pathlib import Path

from msgspec.structs import replace

from labs.inputs.locker import Locker
from labs.jobs.job import Job, locate, read_job
from labs.model.errors import LabError, UsageError
from labs.model.lock import LOCK_FORMAT, Lock
from labs.model.plan import TOOLS_DIR, Layer
from labs.model.snapshot import StepResult
from labs.platforms.linux.backend import LinuxBackend
from labs.platforms.linux.builder import ContainerBuilder, take_over
from labs.platforms.linux.checks import require_intact
from labs.runner.resolve import Preparation
from labs.runner.steps import StepLog
from labs.store.bundled import bundled_folder, bundled_recipes
from labs.store.context import Context
from labs.store.home import digest

_RESERVED = ("base", "driver", "packages", "prefix", "run")


class ToolBuild:
    """See `labs.tools.tool.RecipeBuild`."""

    def __init__(self, outer: ContainerBuilder, reference: str, name: str, locker: Locker) -> None:
        self.ctx, self.name = outer.ctx, name
        job, link = _find(outer.ctx, outer.job, reference)
        if link in outer.lineage:
            names = [
                Path(path).stem + (f":{variant}" if variant else "") for path, variant in (*outer.lineage, link)
            ]
            cycle = " -> ".join(names[outer.lineage.index(link) :])
            raise UsageError(
                f"A recipe cannot build its own tool: {cycle}.", "Give one of them a version instead."
            )
        # One lock gives one answer to a request, so the outer's entries come first.
        lock = Lock(format=LOCK_FORMAT, entries={**job.lock.entries, **locker.known, **locker.used})
        options = replace(outer.options, until=None, locked=locker.frozen)
        self.preparation = Preparation(self.ctx, replace(job, lock=lock, lock_path=None), options, locker.update)
        target = self.preparation.target
        if not isinstance(target, LinuxBackend):
            raise UsageError(f"{job.name} is not a Linux recipe, so it cannot build {name} for one.")
        self.target = target
        target.builder.lineage, target.builder.is_dry = (*outer.lineage, link), outer.is_dry
        self.preparation.resolve_tools()
        inputs = "" if outer.is_dry else self.preparation.resolve()  # which fetches its sources
        locker.used.update({**self.preparation.locker.used, **locker.used})
        # A GCC is built by a GCC, and both need a place.
        taken = {*target.chain.places, *(f"{TOOLS_DIR}/{folder}" for folder in _RESERVED)}
        places = (f"{TOOLS_DIR}/{name}" + (f"-{number}" if number > 1 else "") for number in itertools.count(1))
        self.prefix = next(place for place in places if place not in taken)
        self.places = target.chain.places
        self.key = digest("built", inputs, self.prefix)

    def layers(self) -> list[Layer]:
        self.target.fetch()
        chain = self.target.chain
        # Not its packages: other recipes' compilers would link with them unasked.
        return chain.layers(tool for tool in chain.tools.values() if tool.name != "packages")

    def run(self, into: Path) -> None:
        ctx, preparation = self.ctx, self.preparation
        ctx.observer.note(f"Building {self.name} with the recipe {preparation.job.name}")
        preparation.fetch()
        self.target.check()
        plan = preparation.plan()
        plan = replace(plan, prefix=self.prefix, env={**plan.env, "LAB_PREFIX": self.prefix})
        with ctx.store.scratch() as work, ctx.store.scratch() as logs:
            preparation.write_work_tree(work / "src")
            log = StepLog(ctx, logs, time.monotonic())
            with self.target.engine().open(plan, work) as session:
                for step in plan.steps:
                    result = log.run(session, step)
                    if result.status == "interrupted":
                        raise KeyboardInterrupt
                    if result.status != "passed":
                        require_intact(ctx, plan)
                        raise self._failure(result, logs / result.log)
                session.export("prefix")
            take_over(work / "prefix", into)

    def _failure(self, result: StepResult, log: Path) -> LabError:
        from labs.diagnostics.reader import read_log

        recipe = self.preparation.job.name
        errors = "".join(f"\n  {error.message}" for error in read_log(log).errors[:5])
        return LabError(
            f"Cannot build {self.name}: the step {result.name!r} of {recipe} ended as {result.status}.{errors}",
            "Run that recipe alone, to look into it.",
        )


def _find(ctx: Context, outer: Job, reference: str) -> tuple[Job, tuple[str, str | None]]:
    """A file that the outer recipe may read, or a bundled recipe."""
    if outer.folder is None and reference.partition(":")[0] not in bundled_recipes():
        raise UsageError(f"The recipe's tool is built by {reference!r}, but it has no folder to look for that in.")
    path, variant = locate(reference.replace("\\", "/"), outer.folder or bundled_folder("recipes"))
    path = path.resolve()
    if path not in bundled_recipes().values():
        outer.access(ctx).path(str(path))
    return replace(read_job(path, variant), allowed=outer.allowed), (str(path), variant)
