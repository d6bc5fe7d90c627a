"""The layer of libraries that shift the clock and reverse listings. It is compiled once, in a container."""

from __future__ import annotations

from pathlib import Path

from msgspec.structs import replace

from labs.engines.script import run_script
from labs.jobs.job import Job, RunOptions
from labs.model.plan import PREFIX_DIR, TOOLS_DIR, Layer, PlannedStep
from labs.model.recipe import Recipe, Step, ToolSpec
from labs.runner.preload import preloading
from labs.runner.provision import provision
from labs.runner.resolve import resolve
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer

MOUNT_POINT = f"{TOOLS_DIR}/verify"
SHIFT_SECONDS = ((400 * 24 + 7) * 60 + 13) * 60
"""The year, month, day, weekday, hour and minute all change."""

_RECIPE = Recipe(toolchain={"gcc": ToolSpec(version="11.4")}, steps=(Step(name="compile", run="true"),))


def preload_layer(ctx: Context, options: RunOptions) -> Layer:
    steps = tuple(
        PlannedStep(
            name=f"compile {name}.c", argv=preloading(name, f"{PREFIX_DIR}/{name}.so", SHIFT=SHIFT_SECONDS)
        )
        for name in ("clock", "order", "nothing")
    )

    def build(tree: Path) -> None:
        ctx.observer.doing("Compiling the libraries that vary the clock and the order of files")
        job, where = Job(name="verify", recipe=_RECIPE), RunOptions(engine=options.engine, host=options.host)
        resolved = resolve(ctx, job, where)
        run_script(ctx, resolved.backend.engine(), replace(provision(ctx, resolved).plan, steps=steps), into=tree)

    key = digest("verify", _RECIPE, steps)
    return ensure_layer(ctx.store, key, MOUNT_POINT, "the libraries of lab verify", build)
