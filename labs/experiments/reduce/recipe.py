"""The recipe that compiles a reduced file."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from labs.compilers import COMPILERS, DRIVERS
from labs.experiments.reduce.container import on_a_distribution
from labs.experiments.reduce.failure import FailedCompile
from labs.jobs.job import Job
from labs.model.recipe import Expect, Recipe, Source, Step
from labs.model.snapshot import Snapshot

_NEEDED_TO_COMPILE = ("compiler", "binutils", *(each.tool for each in COMPILERS))
_VARIABLES = ("$CC", "$CXX")


def recipes_for(job: Job, run: Snapshot, failure: FailedCompile, command: list[str]) -> Iterator[Recipe]:
    """The leanest first. The last has the container in which the file was reduced."""
    original = job.recipe
    driver = shlex.quote(command[0])
    if failure.command.tool and failure.command.tool == original.compiler:  # so that --set compiler= applies
        driver = dict(zip(DRIVERS[original.compiler], _VARIABLES, strict=True)).get(command[0], driver)
    whole = Recipe(
        description=f"Reduced from {failure.source.rpartition('/')[2]} of {run.name}",
        report=original.report,
        source=Source(path="."),
        container=replace(original.container, ccache=False),
        toolchain=original.toolchain,
        steps=(Step(name="compile", run=f"{driver} {shlex.join(command[1:])}\n"),),
        expect=Expect(step="compile", error=failure.message),
    )
    compilers = {name: spec for name, spec in original.toolchain.items() if name in _NEEDED_TO_COMPILE}
    apt = () if failure.command.tool else whole.container.apt
    yield replace(whole, toolchain=compilers, container=replace(whole.container, apt=apt))
    variables = {name: value for name, value in failure.command.env.items() if name != "LC_ALL"}
    yield replace(whole, container=on_a_distribution(job).recipe.container, env=original.env | variables)
