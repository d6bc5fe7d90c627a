"""`ccache = true`: a compiler cache that lasts from run to run of one recipe."""

from __future__ import annotations

import os

from msgspec.structs import replace

from labs.inputs import conda
from labs.inputs.locker import DAY, Locker
from labs.jobs.job import Job, RunExtension
from labs.model.lock import Entry
from labs.model.plan import CACHE_DIR, FILES_DIR, TOOLS_DIR, Layer, Plan
from labs.model.platform import LINUX, host_platform
from labs.platforms.linux.container_files import ContainerFiles
from labs.platforms.linux.shims import LAUNCHER_FILE
from labs.store.context import Context
from labs.store.home import digest
from labs.tools.layer_edit import hide_dependencies

_MOUNT_POINT = f"{TOOLS_DIR}/compiler-cache"
_LOADER = "/lib64/ld-linux-x86-64.so.2"
# Assembler files are not preprocessed, and -P hides which files were read.
_LAUNCH = f"""\
case " $* " in
  *".s "* | *" -P "* | *" @"*) ;;
  *" -c "*) _launcher={_MOUNT_POINT}/bin/ccache ;;
esac
"""
# ccache's direct mode misses a new header that hides an old one, and its preprocessor mode misses a change to
# a comment, an indent or a macro, which can be what a warning is about. So the direct mode is off, and this
# adds the project's files themselves to the preprocessor's messages, which ccache hashes too. If it fails, as
# it does for what only the assembler would read, nothing is cached.
_PREPROCESS = r"""#!/bin/bash -p
set -o pipefail
command=()
while (($#)); do
  if [[ $1 == -o ]]; then exec >"$2"; shift; else command+=("$1"); fi
  shift
done
exec 9>&1
"${command[@]}" | tee /dev/fd/9 |
  LC_ALL=C sed -n -e '/\.include[ \t]*\\"/q1' -e '/^# 1 "/!d' -e '/^# 1 "\(<\|\/usr\/\|\/opt\/lab\/[^p]\)/d' \
    -e 's/^# 1 "\(.*[^/]\)".*/\1/p' | xargs -r -d '\n' sha256sum -- >&2
"""
_SETTINGS = {
    "CCACHE_DIR": CACHE_DIR,
    "CCACHE_NODIRECT": "1",
    "CCACHE_NOINODECACHE": "1",
    "CCACHE_PREFIX_CPP": f"{FILES_DIR}/preprocess",
}


class CompilerCache(RunExtension, frozen=True, kw_only=True):
    entry: Entry = Entry()

    def resolve(self, ctx: Context, job: Job, locker: Locker) -> CompilerCache:
        platform = job.recipe.platform if job.recipe.platform == host_platform() else LINUX
        entry = locker.entry(
            f"{platform.conda} ccache",
            lambda: conda.solve(
                ctx, "ccache", ["ccache"], glibc="2.17", platform=platform
            ),  # old, to run on any image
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
        platform = job.recipe.platform
        is_runnable = ContainerFiles(plan).program(_LOADER) if platform == LINUX else platform == host_platform()
        if not is_runnable:  # on an emulated processor, or without glibc
            return plan
        # A step can write anything to the cache, so no two recipes share one.
        owner = (os.fsencode(job.folder), job.name.partition(":")[0]) if job.folder else (job.text, job.stored)
        cache = ctx.store.cache / "compiler" / digest(owner)[:32]
        ctx.store.pin(cache)
        cache.mkdir(parents=True, exist_ok=True)
        os.utime(cache)
        wrappers = {name: text for name, text in plan.files.items() if not name.startswith("steps/")}
        # By default ccache knows a compiler by the size and time of its driver, which says too little here.
        toolchain = digest([layer.key for layer in plan.all_layers], wrappers, plan.links)
        # A build that finds ccache uses it in its own way, so only a recipe that asks for it can see it.
        visible = {"bin/ccache": f"{_MOUNT_POINT}/bin/ccache"} if job.recipe.container.ccache else {}
        return replace(
            plan,
            layers=(*plan.layers, self._layer(ctx)),
            files={**plan.files, LAUNCHER_FILE: _LAUNCH, "preprocess": _PREPROCESS},
            links={**plan.links, **visible},
            env={**plan.env, **_SETTINGS, "CCACHE_COMPILERCHECK": f"string:{toolchain}"},
            cache=cache,
        )
