"""The layer of libraries that shift the clock and reverse listings. It is compiled once, in a container."""

from __future__ import annotations

import shutil
from pathlib import Path

from labs.engines.engine import Engine
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError
from labs.model.plan import TOOLS_DIR, Layer, Plan
from labs.model.recipe import Recipe, Step, ToolSpec
from labs.runner.resolve import Preparation
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer

TARGET = f"{TOOLS_DIR}/verify"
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
        preparation = Preparation(ctx, job, where)
        preparation.fetch()
        preparation.target.check()
        run_once(ctx, preparation.target.engine(), preparation.plan(), sources, tree)

    key = digest("verify", _RECIPE, sources)
    return ensure_layer(ctx.store, key, TARGET, "the libraries of lab verify", build)


def run_once(ctx: Context, engine: Engine, plan: Plan, files: dict[str, bytes], into: Path | None = None) -> str:
    """The output of the plan's one step, run on `files` with no snapshot. What it installs goes `into` there."""
    output = bytearray()
    with ctx.store.scratch() as work:
        (work / "src").mkdir()
        for name, content in files.items():
            (work / "src" / name).write_bytes(content)
        with engine.open(plan, work) as session:
            status = session.execute(plan.steps[0], output.extend).status
            if status == "interrupted":
                raise KeyboardInterrupt
            if status != "passed":
                raise LabError(output.decode(errors="replace").strip()[-300:] or status)
            if into:
                session.export("prefix")
        for made in (work / "prefix").iterdir() if into else ():
            shutil.copyfile(made, f"{into}/{made.name}")
    return output.decode(errors="replace")
