"""The layer of libraries that shift the clock and reverse listings. It is compiled once, in a container."""

from __future__ import annotations

from pathlib import Path

from labs.engines.script import run_script
from labs.jobs.job import Job, RunOptions
from labs.model.plan import TOOLS_DIR, Layer
from labs.model.recipe import Recipe, Step, ToolSpec
from labs.runner.provision import provision
from labs.runner.resolve import resolve
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer

MOUNT_POINT = f"{TOOLS_DIR}/verify"
SHIFT_SECONDS = ((400 * 24 + 7) * 60 + 13) * 60
"""The year, month, day, weekday, hour and minute all change."""

# Unoptimised, as glibc's headers promise the compiler that `closedir` never gets a null pointer, and it does.
_SCRIPT = f"""
touch nothing.c
for name in clock order nothing; do
  gcc -shared -fPIC -DSHIFT={SHIFT_SECONDS}L -Wl,-Bsymbolic $name.c asan.c -ldl -o "$LAB_PREFIX/$name.so"
done
"""
_RECIPE = Recipe(toolchain={"gcc": ToolSpec(version="11.4")}, steps=(Step(name="compile", run=_SCRIPT),))


def preload_layer(ctx: Context, options: RunOptions) -> Layer:
    sources = {name: Path(__file__).with_name(name).read_bytes() for name in ("asan.c", "clock.c", "order.c")}

    def build(tree: Path) -> None:
        ctx.observer.note("Compiling the libraries that vary the clock and the order of files")
        job, where = Job(name="verify", recipe=_RECIPE), RunOptions(engine=options.engine, host=options.host)
        resolved = resolve(ctx, job, where)
        run_script(ctx, resolved.backend.engine(), provision(ctx, resolved).plan, sources, tree)

    key = digest("verify", _RECIPE, sources)
    return ensure_layer(ctx.store, key, MOUNT_POINT, "the libraries of lab verify", build)
