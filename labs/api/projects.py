"""`lab init` and `lab deps`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from msgspec import Struct

from labs.api.call import Call, Commands, Options, StrPath, named
from labs.api.results.base import Result
from labs.api.results.run import RunResult
from labs.jobs.loading import locate
from labs.model.errors import LabError

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from labs.authoring.deps import Completed


class DepsResult(Result, Struct, eq=False):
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

    _UNSHOWN: ClassVar[tuple[str, ...]] = ("passed",)
    """The statuses of a last try about which `reason` says all."""

    def text(self) -> str:
        width = max(map(len, self.added), default=0)
        lines = [self._heading(), *(f"  {name:{width}}  {why}" for name, why in self.reasons.items())]
        lines += self._left_out()
        if self.reason:
            shown = (
                [self.run.text()] if self.run and self.run.steps and self.run.status not in self._UNSHOWN else []
            )
            return "\n".join([*lines, *shown, self.reason])
        if self.run and self.run.verdict:
            lines.append(f"Verdict: {self.run.verdict}")
        argument = "" if self.recipe == Path("lab.toml") else f" {shlex.quote(str(self.recipe))}"
        return "\n".join([*lines, f"Next: lab run{argument}"])

    def _heading(self) -> str:
        return f"Added to {self.recipe}:" if self.added else f"Nothing was added to {self.recipe}."

    def _left_out(self) -> list[str]:
        return []


class InitResult(DepsResult, eq=False):
    path: Path
    system: str
    tested: bool
    """Whether the project's tests ran, whatever their result."""
    left_out: dict[str, str]
    """The parts of the project that the recipe does not build or test, each with the reason."""

    _UNSHOWN = ("passed", "timeout")

    @property
    def exit_status(self) -> int:
        return 0

    def _heading(self) -> str:
        outcome = ", which builds" if self.builds else ""
        if self.tested and self.run and self.run.status == "passed":
            count = self.run.tests.passed
            outcome += f" and passes {count} test{'s' * (count > 1)}" if count else " and passes its test step"
        return f"Wrote {self.recipe} for this {self.system} project{outcome}." + " It needs:" * bool(self.added)

    def _left_out(self) -> list[str]:
        return [f"Left out: {part}. {why}" for part, why in self.left_out.items()]


class Projects(Commands):
    def init(
        self,
        folder: StrPath = ".",
        *,
        force: bool = False,
        run: bool = True,
        record: bool = False,
        preset: str | None = None,
        **options: Unpack[Options],
    ) -> InitResult:
        """Write lab.toml for the project in a folder, and add what is missing until its tests run."""
        from labs.authoring.init.command import init_recipe

        with self._call(options) as call:
            done = init_recipe(
                call.ctx, Path(folder), call.run_options(), force=force, run=run, record=record, preset=preset
            )
            fields = _fields(call, done.completed)
            fields.update(builds=done.builds, left_out=done.left_out)
            title = done.project.system.title
            return call.finished(InitResult(**fields, path=fields["recipe"], system=title, tested=done.is_tested))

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
