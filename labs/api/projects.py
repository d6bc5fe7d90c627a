"""`lab init` and `lab deps`."""

from __future__ import annotations

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labs.api.call import Call, Commands, Options, StrPath, named
from labs.api.results.base import Result
from labs.api.results.run import RunResult
from labs.jobs.loading import locate
from labs.model.errors import LabError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from labs.authoring.deps import Completed


@dataclass(eq=False, repr=False)
class DepsResult(Result):
    recipe: Path
    builds: bool
    added: list[str]
    reasons: dict[str, str]
    """What each addition is for."""
    reason: str
    """Why the search stopped short, or empty."""
    run: RunResult | None
    """The last try of the recipe."""

    @property
    def exit_status(self) -> int:
        return self.run.exit_status if self.run else LabError.exit_status

    def text(self) -> str:
        width = max(map(len, self.added), default=0)
        lines = [self._heading(), *(f"  {name:{width}}  {why}" for name, why in self.reasons.items())]
        if self.reason:
            return "\n".join([*lines, *([self.run.text()] if self.run and self.run.steps else []), self.reason])
        if self.run and self.run.verdict:
            lines.append(f"Verdict: {self.run.verdict}")
        argument = "" if self.recipe == Path("lab.toml") else f" {shlex.quote(str(self.recipe))}"
        return "\n".join([*lines, f"Next: lab run{argument}"])

    def _heading(self) -> str:
        return f"Added to {self.recipe}:" if self.added else f"Nothing was added to {self.recipe}."


@dataclass(eq=False, repr=False)
class InitResult(DepsResult):
    path: Path
    system: str

    @property
    def exit_status(self) -> int:
        return 0

    def _heading(self) -> str:
        builds = ", which builds" if self.builds else ""
        return f"Wrote {self.recipe} for this {self.system} project{builds}." + (
            " It needs:" if self.added else ""
        )


class Projects(Commands):
    def init(
        self,
        folder: StrPath = ".",
        *,
        force: bool = False,
        run: bool = True,
        record: bool = False,
        **options: Unpack[Options],
    ) -> InitResult:
        """Write lab.toml for the project in a folder, then build it and add what is missing until it builds."""
        from labs.authoring.init import init_recipe

        with self._call(options) as call:
            project, done = init_recipe(
                call.ctx, Path(folder), call.run_options(), force=force, run=run, record=record
            )
            return call.finished(InitResult(**_fields(call, done), path=done.path, system=project.system.title))

    def deps(
        self, recipe: StrPath = "lab.toml", *, record: bool = False, **options: Unpack[Options]
    ) -> DepsResult:
        """Run a recipe, and add to its file the packages and tools that its steps lack."""
        from labs.authoring.deps import add_dependencies

        with self._call(options) as call:
            path, variant = locate(named(recipe))
            done = add_dependencies(call.ctx, path, call.run_options(), variant, record)
            return call.finished(DepsResult(**_fields(call, done)))


def _fields(call: Call, done: Completed) -> dict[str, Any]:
    return {
        "recipe": done.path,
        "builds": done.builds,
        "added": [change.name for change in done.added],
        "reasons": {change.name: change.why for change in done.added},
        "reason": done.reason,
        "run": RunResult(call.store, done.last) if done.last else None,
    }
