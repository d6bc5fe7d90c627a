"""`ccache = true`: a compiler cache that lasts from run to run of one recipe. labs/guest/shim/cache.c keeps it."""

from __future__ import annotations

import os

from msgspec.structs import replace

from labs.jobs.job import Job, RunExtension
from labs.model.plan import CACHE_DIR, EVIDENCE_DIR, HOME_DIR, SOURCE_DIR, TOOLS_DIR, Plan
from labs.platforms.linux.shims import with_settings
from labs.store.context import Context
from labs.store.home import digest
from labs.tools.compiler import PACKAGES_DIR

_MOST_MIB = 4096
_COMPILES = ("* -c *", "* -dc *", "* --compile *", "* -cubin *", "* -ptx *", "* -fatbin *")
# These differ from call to call, and no compiler reads them. Each is the start of NAME=VALUE.
_UNREAD = ("MAKE", "MFLAGS=", "GNUMAKEFLAGS=", "_=", "OLDPWD=", "SHLVL=", "LAB_")
# lab sets these where it records look-ups. Such a run then shares its compiles with any other.
_WATCHING = (f"LD_PRELOAD={EVIDENCE_DIR}/", "ASAN_OPTIONS=verify_asan_link_order=0", "PYTHONUNBUFFERED=1")
# Paths that say nothing of what a compile gives, and paths through which it would see more than files.
_IGNORED = ("/proc/", "/sys/", "/dev/null/", "/dev/urandom/", "/dev/random/", "/dev/tty/", "/etc/ld.so.cache/")
_REFUSED = ("/dev/", "/proc/self/fd/", "/proc/self/cwd/", "/proc/self/root/")


class CompilerCache(RunExtension, frozen=True, kw_only=True):
    """Add it to a search's options, and its runs share compiled files. It needs no download."""

    def change_plan(self, ctx: Context, job: Job, plan: Plan) -> Plan:
        if plan.launcher:  # the emulator already traces the step
            return plan
        # A step can write anything to the cache, so no two recipes share one.
        owner = (os.fsencode(job.folder), job.name.partition(":")[0]) if job.folder else (job.text, job.stored)
        cache = ctx.store.cache / "compiler" / digest(owner)[:32]
        ctx.store.pin(cache)
        cache.mkdir(parents=True, exist_ok=True)
        os.utime(cache)
        # A fixed layer is known by its key. In the others each file counts for itself, so that a library can be
        # added at no cost. The root is fixed if the compiler is part of it, which is too large to read.
        compilers = [program for program in (plan.watched or {}).values() if program.is_compiler]
        has_own = any(program.tool and program.path.startswith(f"{TOOLS_DIR}/") for program in compilers)
        loose = (PACKAGES_DIR, "/") if has_own else ()
        fixed = {layer.mount_point: layer.key for layer in plan.all_layers if layer.mount_point not in loose}
        kinds = {
            **{f"{place.rstrip('/')}/": "fixed" for place in fixed},
            **{f"{place}/": "read" for place in (SOURCE_DIR, HOME_DIR, TOOLS_DIR, "/tmp", "/var/tmp")},
            **dict.fromkeys((*_IGNORED, f"{EVIDENCE_DIR}/"), "ignored"),
            **dict.fromkeys(_REFUSED, "refused"),
        }
        return with_settings(
            replace(plan, cache=cache),
            ("cache", CACHE_DIR, digest(sorted(fixed.items()), plan.memory), str(_MOST_MIB)),
            ("note", "cacheable", *_COMPILES),
            ("unread", *_UNREAD, *_WATCHING),
            *(("under", place, kinds[place]) for place in sorted(kinds, reverse=True)),
        )
