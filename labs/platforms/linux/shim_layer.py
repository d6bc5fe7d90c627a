"""Building the shim, once for each compiler, with that compiler."""

from __future__ import annotations

from pathlib import Path

from labs import guest
from labs.compilers import DRIVERS, SYSTEM_DRIVERS
from labs.engines.engine import Engine
from labs.engines.script import ScriptFailed, run_script
from labs.model.plan import TOOLS_DIR, Layer
from labs.model.recipe import Step
from labs.platforms.linux.container_files import ContainerFiles
from labs.platforms.linux.plan import linux_plan
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.tools.tool import CondaTool
from labs.tools.toolchain import Toolchain

_C_DRIVERS = (SYSTEM_DRIVERS["c"], *(names[0] for names in DRIVERS.values()))


def shim_layer(ctx: Context, engine: Engine, chain: Toolchain) -> Layer | None:
    """The layer with the built shim. None if the container has no compiler that can build a C program."""
    tool = next((chain.tools[name] for name in DRIVERS if name in chain.tools), None)
    members = chain.with_companions(tool) if isinstance(tool, CondaTool) else None
    environment = chain.environment(members)
    script = guest.text("shim/build.sh", COMPILERS=" ".join(_C_DRIVERS))
    step = Step(name="build the shim", run=script, timeout="10m")
    plan = linux_plan([*chain.root_layers, *chain.layers(members)], environment, [step])
    files = ContainerFiles(plan)
    if not tool and not any(
        files.program(f"{folder}/{name}") for folder in environment.search["PATH"] for name in _C_DRIVERS
    ):
        return None
    sources = {path.name: path.read_bytes() for path in sorted(guest.path("shim").glob("*.[ch]"))}
    # It links statically on every root that lab makes, so one build serves for all of those.
    made_by = chain.layers(members) if members and not chain.choice.image else plan.all_layers

    def build(tree: Path) -> None:
        run_script(ctx, engine, plan, sources, tree)

    key = digest("shim", sources, script, [layer.key for layer in made_by])
    try:
        return ensure_layer(ctx.store, key, f"{TOOLS_DIR}/shim", "the compiler shim", build)
    except ScriptFailed as failure:
        if tool:
            ctx.observer.warn(f"Failed compiles will not be recorded. {failure.cause}")
        return None
