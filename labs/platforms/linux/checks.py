"""Asking each tool its version, and smoke-testing it, once for each layer."""

from __future__ import annotations

import re

from labs.engines.engine import Engine
from labs.model.errors import LabError
from labs.model.plan import Layer, Plan
from labs.model.recipe import Step
from labs.platforms.linux.plan import linux_plan
from labs.store import cache, layers
from labs.store.context import Context
from labs.store.home import digest
from labs.tools.roots.root import PackageRoot
from labs.tools.tool import Tool
from labs.tools.toolchain import Toolchain

# Packages are chosen for the default root's glibc. With an older one they would fail in the middle of a step.
_SUITS_GLIBC = """
if [ ! -e /lib64/ld-linux-x86-64.so.2 ]; then echo "It needs glibc, and the base image has none."; exit 1; fi
needs=$(ldd {target}/bin/* 2>&1 | sed -n "s/.*version .GLIBC_\\([0-9.]*\\). not found.*/\\1/p" || true)
if [ -n "$needs" ]; then
  echo "It needs glibc $(sort -V <<< "$needs" | tail -n 1), and the base image has $(getconf GNU_LIBC_VERSION)."
  echo "Use a newer image, or take the tool from its apt."; exit 1
fi
"""


def check_tool(ctx: Context, engine: Engine, chain: Toolchain, tool: Tool) -> dict[str, str]:
    """What it reports. It is tried with none of the recipe's other tools, variables or limits."""
    script = tool.smoke_test
    if tool.version_command:
        script = (
            f'said=$({tool.version_command})\necho "lab-version {tool.name} $(head -n 1 <<< "$said")"\n{script}'
        )
    if not script:
        return {}
    members = chain.with_companions(tool) if tool.needs_companions else [tool]
    if tool.spec.recipe:  # the libraries that it loads may be any of theirs
        members = list(chain.tools.values())
    if tool.layer and not isinstance(chain.root, PackageRoot):
        script = _SUITS_GLIBC.format(target=tool.mount_point) + script
    step = Step(name=f"check {tool.name}", run=script, timeout="10m")
    plan = linux_plan([*chain.root_layers, *chain.layers(members)], chain.environment(members), [step])
    key = digest([layer.key for layer in plan_layers(plan)], plan.env, plan.files, plan.links)
    reported = cache.get(ctx.store, "checks", key, dict[str, str])
    if reported is None:
        ctx.observer.note(f"Checking {tool}")
        reported = dict(re.findall(r"^lab-version (\S+) (.*)", _run(ctx, engine, plan, tool), re.MULTILINE))
        cache.put(ctx.store, "checks", key, reported)
    if tool.version_command and not tool.agrees_with(reported.get(tool.name, "")):
        asked = f"The lock says {tool}" if tool.version else f"The recipe asks for {tool.name} {tool.spec.version}"
        raise LabError(f"{asked}, but the tool reports {reported.get(tool.name)!r}.")
    return reported


def _run(ctx: Context, engine: Engine, plan: Plan, tool: Tool) -> str:
    output = bytearray()
    with ctx.store.scratch() as work:
        (work / "src").mkdir()
        with engine.open(plan, work) as session:
            outcome = session.execute(plan.steps[0], output.extend)
    text = output.decode(errors="replace")
    if outcome.status == "interrupted":
        raise KeyboardInterrupt
    if outcome.status != "passed":
        require_intact(ctx, plan)
        last = "".join(f"\n  {line}" for line in text.splitlines()[-8:] if not line.startswith("lab-version"))
        raise LabError(f"{tool} installs but does not work ({outcome.status}):{last}", "Try another version.")
    return text


def plan_layers(plan: Plan) -> list[Layer]:
    return [layer for layer in (plan.root, *plan.layers) if isinstance(layer, Layer)]


def require_intact(ctx: Context, plan: Plan) -> None:
    """Before a failure is blamed on anyone else."""
    damaged = [layer for layer in plan_layers(plan) if not layers.is_intact(layer.path.parent)]
    for layer in damaged:
        layers.evict(ctx.store, layer.path.parent)
    if damaged:
        names = ", ".join(layer.mount_point for layer in damaged)
        raise LabError(f"The store's copy of {names} was damaged, and has been removed.", "Run it again.")
