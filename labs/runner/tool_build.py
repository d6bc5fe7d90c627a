"""Running a recipe for the sake of what it installs, which becomes another recipe's tool."""

from __future__ import annotations

import itertools
import time
from pathlib import Path

from msgspec.structs import replace

from labs.engines.script import take_over
from labs.jobs.job import Job
from labs.jobs.loading import locate, read_job
from labs.model.errors import Cancelled, LabError, UsageError
from labs.model.plan import TOOLS_DIR, Layer
from labs.model.snapshot import StepResult
from labs.platforms.linux.backend import LinuxBackend
from labs.platforms.linux.shims import without_shims
from labs.runner.execute import open_session
from labs.runner.provision import provision
from labs.runner.stages import Resolved
from labs.runner.steps import StepLog
from labs.store.bundled import bundled_folder, bundled_recipes
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import require_intact

_RESERVED = ("base", "driver", "packages", "prefix", "run")


Lineage = tuple[tuple[str, str | None], ...]
"""The file and variant of each recipe through which a recipe came to be building a tool."""


class ToolBuild:
    """See `labs.tools.builder.RecipeBuild`."""

    def __init__(self, ctx: Context, name: str, resolved: Resolved) -> None:
        assert isinstance(resolved.backend, LinuxBackend)
        self.ctx, self.name, self.resolved, self.chain = ctx, name, resolved, resolved.backend.chain
        self.places = self.chain.places
        # A GCC is built by a GCC, and both need a place.
        taken = {*self.places, *(f"{TOOLS_DIR}/{folder}" for folder in _RESERVED)}
        places = (f"{TOOLS_DIR}/{name}" + (f"-{number}" if number > 1 else "") for number in itertools.count(1))
        self.prefix = next(place for place in places if place not in taken)
        self.key = digest("built", resolved.inputs, self.prefix)

    def layers(self) -> list[Layer]:
        self.resolved.backend.fetch()
        # Not its packages: other recipes' compilers would link with them unasked.
        return self.chain.layers(tool for tool in self.chain.tools.values() if tool.name != "packages")

    def run(self, into: Path) -> None:
        ctx = self.ctx
        ctx.observer.note(f"Building {self.name} with the recipe {self.resolved.job.name}")
        provisioned = provision(ctx, self.resolved)
        # A tool may remember where its compiler was, and the shims will not be there when it is used.
        env = without_shims(provisioned.plan.env) | {"LAB_PREFIX": self.prefix}
        plan = replace(provisioned.plan, prefix=self.prefix, env=env)
        with ctx.store.scratch() as work, ctx.store.scratch() as logs:
            log = StepLog(ctx, logs, time.monotonic())
            with open_session(ctx, replace(provisioned, plan=plan), work) as session:
                for step in plan.steps:
                    result = log.run(session, step)
                    if result.status == "interrupted":
                        raise Cancelled
                    if result.status != "passed":
                        require_intact(ctx.store, plan)
                        raise self._failure(result, logs / result.log)
                session.export("prefix")
            take_over(work / "prefix", into)

    def _failure(self, result: StepResult, log: Path) -> LabError:
        from labs.diagnostics.reader import read_log

        recipe = self.resolved.job.name
        errors = "".join(f"\n  {error.message}" for error in read_log(log).errors[:5])
        return LabError(
            f"Cannot build {self.name}: the step {result.name!r} of {recipe} ended as {result.status}.{errors}",
            "Run that recipe alone, to look into it.",
        )


def find_tool_recipe(ctx: Context, outer: Job, reference: str, lineage: Lineage) -> tuple[Job, Lineage]:
    """Read a bundled recipe, or a file that the outer recipe may read. Returns it with its own lineage."""
    if outer.folder is None and reference.partition(":")[0] not in bundled_recipes():
        raise UsageError(f"The recipe's tool is built by {reference!r}, but it has no folder to look for that in.")
    path, variant = locate(reference.replace("\\", "/"), outer.folder or bundled_folder("recipes"))
    path = path.resolve()
    if path not in bundled_recipes().values():
        outer.access(ctx).path(str(path))
    link = (str(path), variant)
    if link in lineage:
        cycle = (*lineage[lineage.index(link) :], link)
        names = " -> ".join(Path(file).stem + (f":{name}" if name else "") for file, name in cycle)
        raise UsageError(f"A recipe cannot build its own tool: {names}.", "Give one of them a version instead.")
    return replace(read_job(path, variant), allowed=outer.allowed), (*lineage, link)
