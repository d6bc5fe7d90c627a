"""From layers, environment and steps to the plan of a Linux container."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from labs.model.plan import FILES_DIR, HOME_DIR, PREFIX_DIR, SOURCE_DATE_EPOCH, USER, Layer, Plan, PlannedStep
from labs.model.recipe import Step
from labs.tools.environment import ToolEnvironment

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
        files={**environment.files, **{name: step.run + "\n" for name, step in scripts.items()}},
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
