"""From layers, environment and steps to the plan of a Linux container."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from labs import guest
from labs.model.plan import (
    EVIDENCE_DIR,
    FILES_DIR,
    HOME_DIR,
    PREFIX_DIR,
    SOURCE_DATE_EPOCH,
    USER,
    Layer,
    Plan,
    PlannedStep,
)
from labs.model.recipe import Recipe, Step
from labs.platforms.linux.container_files import ContainerFiles
from labs.platforms.linux.shims import SHIM_DIR, with_shims
from labs.platforms.linux.step_script import RUN_FILE, watching_files
from labs.tools.environment import ToolEnvironment
from labs.tools.wrappers import SHIM_FILE

FIXED_ENV = {
    "HOME": HOME_DIR,
    "LAB_PREFIX": PREFIX_DIR,
    "LANG": "C.UTF-8",
    "LOGNAME": USER,
    "SHELL": "/bin/bash",
    "SOURCE_DATE_EPOCH": str(SOURCE_DATE_EPOCH),
    "TERM": "dumb",
    "TZ": "UTC",
    "USER": USER,
}


def variables(environment: ToolEnvironment, given: Mapping[str, str]) -> dict[str, str]:
    """The recipe's values are plain text, except that one may extend lab's own, as in PATH = "/src/bin:$PATH"."""
    env = {**FIXED_ENV, **{name: ":".join(parts) for name, parts in environment.search.items()}, **environment.env}
    for name, value in given.items():
        env[name] = env.get(name, "").join(re.split(rf"\${name}\b|\$\{{{name}\}}", value))
    return dict(sorted(env.items()))


def linux_plan(
    layers: Iterable[Layer | None],
    environment: ToolEnvironment,
    steps: Sequence[Step],
    env: Mapping[str, str] | None = None,
) -> Plan:
    """The first layer is the root."""
    root, *others = (layer for layer in layers if layer)
    scripts = {f"steps/{number}.sh": step for number, step in enumerate(steps, 1)}
    return Plan(
        root=root,
        layers=tuple(others),
        files={
            SHIM_FILE: guest.text("shim/shim.sh", EVIDENCE_DIR=EVIDENCE_DIR),
            **environment.files,
            **{name: step.run + "\n" for name, step in scripts.items()},
        },
        links=environment.links,
        env=variables(environment, env or {}),
        steps=tuple(
            PlannedStep(
                name=step.name,
                argv=("/bin/bash", "-e", "-o", "pipefail", f"{FILES_DIR}/{name}"),
                timeout=step.timeout_seconds,
                gpu=step.gpu,
            )
            for name, step in scripts.items()
        ),
    )


def recipe_plan(
    layers: Iterable[Layer | None],
    environment: ToolEnvironment,
    recipe: Recipe,
    steps: Sequence[Step],
    shim: Layer | None = None,
) -> Plan:
    """The plan for a recipe's steps. Unlike lab's own scripts, they have its limits, and are watched."""
    container, path = recipe.container, environment.search["PATH"]
    plan = with_shims(linux_plan(layers, environment, steps), path, recipe.tools, shim)
    env = {"CTEST_OUTPUT_ON_FAILURE": "1", **environment.env}  # or the log would not say how a test failed
    if container.memory:
        # /proc/meminfo shows the whole machine's, so a build could not otherwise fit its jobs to the limit.
        env["LAB_MEMORY"] = str(container.memory_bytes)
    if "bash" in recipe.tools:
        files, places = ContainerFiles(plan), (f"{folder}/bash" for folder in path)
        env["SHELL"] = next(filter(files.program, places), FIXED_ENV["SHELL"])
    search = {**environment.search, "PATH": (SHIM_DIR, *path) if plan.watched else path}
    scripts = {f"steps/{number}.sh": step.run for number, step in enumerate(steps, 1)}
    runner = (env.get("SHELL", FIXED_ENV["SHELL"]), "-p", f"{FILES_DIR}/{RUN_FILE}")
    return replace(
        plan,
        files={**plan.files, **watching_files(scripts)},
        env=variables(replace(environment, search=search, env=env), recipe.env),
        steps=tuple(replace(step, argv=(*runner, step.argv[-1])) for step in plan.steps),
        memory=container.memory_bytes,
        cpus=container.cpus,
    )
