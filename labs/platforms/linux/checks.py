"""Asking each tool its version, and smoke-testing it, once for each layer."""

from __future__ import annotations

import re

from labs import guest
from labs.engines.engine import Engine
from labs.engines.script import ScriptFailed, run_script
from labs.model.errors import LabError
from labs.model.plan import Plan
from labs.model.recipe import Step
from labs.platforms.linux.plan import linux_plan
from labs.store import cache, layers
from labs.store.context import Context
from labs.store.home import digest
from labs.tools.roots.root import PackageRoot
from labs.tools.tool import Tool
from labs.tools.toolchain import Toolchain
from labs.tools.validation import wrong_version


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
    if tool.layer and not isinstance(chain.root, PackageRoot) and tool.platform == chain.recipe.platform:
        script = guest.text("checks/glibc.sh", TOOL_DIR=tool.mount_point, LOADER=tool.platform.cpu.loader) + script
    step = Step(name=f"check {tool.name}", run=script, timeout="10m")
    plan = linux_plan([*chain.root_layers, *chain.layers(members)], chain.environment(members), [step])
    key = digest([layer.key for layer in plan.all_layers], plan.env, plan.files, plan.links)
    reported = cache.get(ctx.store, "checks", key, dict[str, str])
    if reported is None:
        ctx.observer.doing(f"Checking {tool}")
        reported = dict(re.findall(r"^lab-version (\S+) (.*)", _run(ctx, engine, plan, tool), re.MULTILINE))
        cache.put(ctx.store, "checks", key, reported)
    if tool.version_command and not tool.agrees_with(reported.get(tool.name, "")):
        raise wrong_version(tool.name, tool.version, tool.spec, reported.get(tool.name))
    return reported


def _run(ctx: Context, engine: Engine, plan: Plan, tool: Tool) -> str:
    try:
        return run_script(ctx, engine, plan)[0]
    except ScriptFailed as failure:
        layers.require_intact(ctx.store, plan)
        failure.output = re.sub(r"(?m)^lab-version.*", "", failure.output)
        cause = f"{tool} installs but does not work ({failure.status}):{failure.last_lines(8)}"
        raise LabError(cause, "Try another version.") from failure
