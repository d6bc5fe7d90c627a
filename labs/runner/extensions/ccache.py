"""`ccache = true`: a compiler cache that lasts from run to run of one recipe."""

from __future__ import annotations

import os

from msgspec.structs import replace

from labs.inputs import conda
from labs.inputs.locker import DAY, Locker
from labs.jobs.job import Job
from labs.model.plan import CACHE_DIR, FILES_DIR, TOOLS_DIR, Layer, Plan
from labs.platforms.linux.checks import plan_layers
from labs.store.context import Context
from labs.store.home import digest
from labs.tools.compiler import DRIVERS
from labs.tools.layer_edit import hide_dependencies

_TARGET = f"{TOOLS_DIR}/compiler-cache"


class CompilerCache:
    def __init__(self, ctx: Context, job: Job, locker: Locker) -> None:
        self.ctx, self.job = ctx, job
        self.entry = locker.entry(
            f"{conda.PLATFORM} ccache",
            lambda: conda.solve(ctx, "ccache", ["ccache"], glibc="2.17"),  # old, to run on any image
            names=["ccache"],
            fresh_for=DAY,
        )

    def layer(self) -> Layer:
        return conda.layer(self.ctx, self.entry, _TARGET, "ccache", hide_dependencies, 1)

    def added_to(self, plan: Plan) -> Plan:
        """ccache stands in front of the compilers on PATH, under their names."""
        job = self.job
        # A step can write anything to the cache, so no two recipes share one.
        owner = (os.fsencode(job.folder), job.name.partition(":")[0]) if job.folder else (job.text, job.stored)
        cache = self.ctx.store.cache / "compiler" / digest(owner)[:32]
        self.ctx.store.pin(cache)
        cache.mkdir(parents=True, exist_ok=True)
        os.utime(cache)
        names = [name for tool, drivers in DRIVERS.items() if tool in job.recipe.toolchain for name in drivers]
        wrappers = {name: text for name, text in plan.files.items() if not name.startswith("steps/")}
        # By default ccache knows a compiler by the size and time of its driver, which says too little here.
        toolchain = digest([layer.key for layer in plan_layers(plan)], wrappers, plan.links)
        return replace(
            plan,
            layers=(*plan.layers, self.layer()),
            links=plan.links
            | {f"ccache/{name}": f"{_TARGET}/bin/ccache" for name in (*names, "cc", "c++", "ccache")},
            env={
                **plan.env,
                "PATH": f"{FILES_DIR}/ccache:{plan.env['PATH']}",
                "CCACHE_DIR": CACHE_DIR,
                "CCACHE_COMPILERCHECK": f"string:{toolchain}",
                "CCACHE_NOINODECACHE": "1",
            },
            cache=cache,
        )
