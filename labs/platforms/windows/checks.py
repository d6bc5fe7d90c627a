"""Asking each Windows tool its version, and having it build and run a small program."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from labs.engines.engine import Engine
from labs.engines.script import ScriptFailed, run_script
from labs.model.errors import LabError
from labs.model.plan import Plan
from labs.model.recipe import Step
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest
from labs.tools.validation import wrong_version
from labs.tools.windows.tool import WindowsTool
from labs.tools.windows.toolchain import WindowsToolchain


def check_tools(
    ctx: Context,
    engine: Engine,
    chain: WindowsToolchain,
    plan_of: Callable[[Sequence[Step]], Plan],
    content: object,
) -> dict[str, str]:
    """Returns what each tool reports. It is asked once for each `content`, which stands for the tools' files."""
    tools = [tool for tool in chain.tools.values() if tool.version_command]
    scripts = {f"check {tool}": f"call {tool.version_command}\n{tool.smoke_test}" for tool in tools}
    plan = plan_of([Step(name=name, run=script, timeout="10m") for name, script in scripts.items()])
    key = digest(content, plan.files, plan.env)
    reported = cache.get(ctx.store, "checks", key, dict[str, str])
    if reported is None:
        reported = _ask(ctx, engine, plan, tools) if tools else {}
        cache.put(ctx.store, "checks", key, reported)
    for tool in tools:
        if not tool.agrees_with(reported[tool.name]):
            raise wrong_version(tool.name, tool.version, tool.spec, reported[tool.name])
    return reported


def _ask(ctx: Context, engine: Engine, plan: Plan, tools: Sequence[WindowsTool]) -> dict[str, str]:
    ctx.observer.doing(f"Checking {', '.join(map(str, tools))}")
    try:
        outputs = run_script(ctx, engine, plan)
    except ScriptFailed as failure:
        tool = tools[[step.name for step in plan.steps].index(failure.step)]
        cause = f"{tool} installs but does not work ({failure.status}):{failure.last_lines(8)}"
        advice = "It may work on Windows itself: --host ssh://USER@MACHINE" if engine.name == "wine" else ""
        raise LabError(cause, advice) from failure
    return {
        tool.name: next((line.strip() for line in output.splitlines() if re.search(r"\d\.\d", line)), "")
        for tool, output in zip(tools, outputs, strict=True)
    }
