"""`ccache = true`: a compiler cache that lasts from run to run of one recipe."""

from __future__ import annotations

import os

from msgspec.structs import replace

from labs.inputs import conda
from labs.inputs.locker import DAY, Locker
from labs.jobs.job import Job, RunExtension
from labs.model.lock import Entry
from labs.model.plan import CACHE_DIR, TOOLS_DIR, Layer, Plan
from labs.model.platform import LINUX
from labs.platforms.linux.shims import LAUNCHER_FILE
from labs.store.context import Context
from labs.store.home import digest
from labs.tools.layer_edit import hide_dependencies

_MOUNT_POINT = f"{TOOLS_DIR}/compiler-cache"
# The direct mode remembers which headers a file included, and misses a new one that comes earlier on the path.
_SETTINGS = {"CCACHE_NODIRECT": "1", "CCACHE_NOINODECACHE": "1"}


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
        """The shims hand each compile to ccache."""
        # A step can write anything to the cache, so no two recipes share one.
        owner = (os.fsencode(job.folder), job.name.partition(":")[0]) if job.folder else (job.text, job.stored)
        cache = ctx.store.cache / "compiler" / digest(owner)[:32]
        ctx.store.pin(cache)
        cache.mkdir(parents=True, exist_ok=True)
        os.utime(cache)
        wrappers = {name: text for name, text in plan.files.items() if not name.startswith("steps/")}
        # By default ccache knows a compiler by the size and time of its driver, which says too little here.
        toolchain = digest([layer.key for layer in plan.all_layers], wrappers, plan.links)
        program = f"{_MOUNT_POINT}/bin/ccache"
        # A build that finds ccache uses it in its own way, so only a recipe that asks for it can see it.
        visible = {"bin/ccache": program} if job.recipe.container.ccache else {}
        return replace(
            plan,
            layers=(*plan.layers, self._layer(ctx)),
            links={**plan.links, LAUNCHER_FILE: program, **visible},
            env={**plan.env, **_SETTINGS, "CCACHE_DIR": CACHE_DIR, "CCACHE_COMPILERCHECK": f"string:{toolchain}"},
            cache=cache,
        )
