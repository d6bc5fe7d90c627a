"""`ccache = true`: a compiler cache that lasts from run to run of one recipe."""

from __future__ import annotations

import os

from msgspec.structs import replace

from labs.inputs import conda
from labs.inputs.locker import DAY, Locker
from labs.jobs.job import Job, RunExtension
from labs.model.lock import Entry
from labs.model.plan import CACHE_DIR, FILES_DIR, TOOLS_DIR, Layer, Plan
from labs.model.platform import LINUX
from labs.store.context import Context
from labs.store.home import digest
from labs.tools.compiler import DRIVERS
from labs.tools.layer_edit import hide_dependencies

_MOUNT_POINT = f"{TOOLS_DIR}/compiler-cache"


class CompilerCache(RunExtension, frozen=True, kw_only=True):
    entry: Entry = Entry()

    def resolve(self, ctx: Context, job: Job, locker: Locker) -> CompilerCache:
        entry = locker.entry(
            f"{LINUX.conda} ccache",
            lambda: conda.solve(ctx, "ccache", ["ccache"], glibc="2.17"),  # old, to run on any image
            names=["ccache"],
            fresh_for=DAY,
        )
        return replace(self, entry=entry)

    def fetch(self, ctx: Context) -> None:
        self._layer(ctx)

    def _layer(self, ctx: Context) -> Layer:
        return conda.layer(ctx, self.entry, _MOUNT_POINT, "ccache", hide_dependencies, 1)

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        """ccache stands in front of the compilers on PATH, under their names."""
        # A step can write anything to the cache, so no two recipes share one.
        owner = (os.fsencode(job.folder), job.name.partition(":")[0]) if job.folder else (job.text, job.stored)
        cache = ctx.store.cache / "compiler" / digest(owner)[:32]
        ctx.store.pin(cache)
        cache.mkdir(parents=True, exist_ok=True)
        os.utime(cache)
        names = [name for tool, drivers in DRIVERS.items() if tool in job.recipe.toolchain for name in drivers]
        wrappers = {name: text for name, text in plan.files.items() if not name.startswith("steps/")}
        # By default ccache knows a compiler by the size and time of its driver, which says too little here.
        toolchain = digest([layer.key for layer in plan.all_layers], wrappers, plan.links)
        return replace(
            plan,
            layers=(*plan.layers, self._layer(ctx)),
            links=plan.links
            | {f"ccache/{name}": f"{_MOUNT_POINT}/bin/ccache" for name in (*names, "cc", "c++", "ccache")},
            env={
                **plan.env,
                "PATH": f"{FILES_DIR}/ccache:{plan.env['PATH']}",
                "CCACHE_DIR": CACHE_DIR,
                "CCACHE_COMPILERCHECK": f"string:{toolchain}",
                "CCACHE_NOINODECACHE": "1",
            },
            cache=cache,
        )
