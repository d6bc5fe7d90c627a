"""The container in which a file is reduced: the failing job's, with C-Vise and perhaps a second compiler."""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import replace

from labs.jobs.job import Job, RunExtension, RunOptions
from labs.model.distros import DEFAULT_DISTRO
from labs.model.errors import UsageError
from labs.model.plan import FILES_DIR, TOOLS_DIR, Plan
from labs.model.recipe import Collect, Step
from labs.runner.provision import provision
from labs.runner.resolve import backend_for, resolve
from labs.store.context import Context

_GOOD = "good"


class ReducerContainer(Struct, frozen=True):
    job: Job
    options: RunOptions
    good_env: dict[str, str] = {}
    """The variables under which a compiler's name means the good one."""


class SecondToolchain(RunExtension, frozen=True, kw_only=True):
    """Another plan's tools, moved aside. GCC and Clang find their own files from where they are."""

    other: Plan

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        tools = [layer for layer in self.other.layers if layer.mount_point.startswith(TOOLS_DIR)]
        taken = {layer.mount_point for layer in plan.layers}
        # Links inside a layer, as to the assembler, still lead to the usual place.
        unmoved = [layer for layer in tools if layer.mount_point not in taken]
        return replace(
            plan,
            layers=(
                *plan.layers,
                *unmoved,
                *(replace(each, mount_point=_moved(each.mount_point)) for each in tools),
            ),
            files=plan.files | {f"{_GOOD}/{name}": _moved(text) for name, text in self.other.files.items()},
            links=plan.links | {f"{_GOOD}/{name}": _moved(path) for name, path in self.other.links.items()},
        )


def _moved(text: str) -> str:
    return re.sub(rf"({FILES_DIR}|{TOOLS_DIR})/", rf"\1/{_GOOD}/", text)


def on_a_distribution(job: Job) -> Job:
    """The job with no source, on a root that has apt: its own if possible."""
    recipe, container = job.recipe, job.recipe.container
    container = replace(
        container, distro=container.distro if container.names_root else DEFAULT_DISTRO, ccache=False
    )
    steps = (Step(name="reduce", run="true"),)
    recipe = replace(
        recipe, source=None, inputs=(), container=container, steps=steps, collect=Collect(), expect=None
    )
    return replace(job, recipe=recipe, stored=(), lock_path=None, expected_failure=None)


def reducer_container(ctx: Context, bad: Job, good: Job | None, options: RunOptions) -> ReducerContainer:
    bad, options = on_a_distribution(bad), replace(options, until=None)
    if good is None:
        return ReducerContainer(_with_packages(bad, "cvise"), options)
    good = on_a_distribution(good)
    ours, theirs = bad.recipe.container, good.recipe.container
    if replace(theirs, apt=ours.apt) != ours:
        raise UsageError(
            "Both compilers run in one container, so --good cannot change the container.",
            "Name the good compiler, as in --good gcc=11.",
        )
    from_apt = [spec.apt for spec in good.recipe.tools.values() if spec.apt]
    backend = backend_for(ctx, good, options)
    backend.engine()
    plan = provision(ctx, resolve(ctx, good, options, backend)).plan
    return ReducerContainer(
        _with_packages(bad, "cvise", *theirs.apt, *from_apt),
        replace(options, extensions=(SecondToolchain(other=plan),)),
        {name: _moved(value) for name, value in plan.env.items()},
    )


def _with_packages(job: Job, *names: str) -> Job:
    container = replace(job.recipe.container, apt=tuple(dict.fromkeys((*job.recipe.container.apt, *names))))
    return replace(job, recipe=replace(job.recipe, container=container))
