"""Keeping what can be fetched again under `limits.store`.

A ledger holds the size as last measured, plus what has been added since. So a call that adds nothing does nothing
here, and the whole store is measured only when it may be over the cap.
"""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterator

from msgspec.structs import replace

from labs.model.errors import LabError
from labs.model.settings import Settings, load_settings
from labs.model.units import format_size, parse_size
from labs.store import cache
from labs.store.context import Context
from labs.store.gc import recorded_downloads, trim
from labs.store.home import Store
from labs.store.inventory import Usage, parts

DEFAULT_CAP = "10G"
_TRUSTED_FOR = 86400
"""Seconds. Compiler caches and git mirrors grow without the ledger's knowing."""


def cap_of(store: Store, settings: Settings) -> int | None:
    """The cap in bytes. Settings that name none, as those for another mirror, leave the store's own in force."""
    own = store.home / "settings.toml"
    cap = settings.limits.store or (own.is_file() and load_settings(own).limits.store) or DEFAULT_CAP
    return None if cap == "none" else parse_size(cap)


@contextlib.contextmanager
def one_of_many(ctx: Context) -> Iterator[Context]:
    """Give a context for one of a command's many runs, whose tools are pinned only until the block ends.

    The cap is applied then, so that a long search does not keep every tool that it has tried.
    """
    if ctx.offline:  # what was removed could not be fetched again for a later run
        yield ctx
        return
    ctx.store.lease()
    with contextlib.closing(Store(ctx.store.home)) as store:
        own = replace(ctx, store=store)
        yield own
        if not ctx.cancel.is_set():
            with contextlib.suppress(OSError, LabError):  # the run's result stands, even on a full disk
                for path in list(store.added):
                    store.pin(path)
                store.is_new = ctx.store.is_new
                keep_under_cap(own)


def keep_under_cap(ctx: Context) -> None:
    """Trim the store if need be. What is pinned stays, so call this before the store is closed."""
    store = ctx.store
    if (cap := cap_of(store, ctx.settings)) is None:
        return
    added = Usage(part for path in store.added for part in parts(store, path)).total
    if not added:
        return
    with store.lock("cap"):
        measured, size = cache.get(store, "cap", "ledger", tuple[float, int]) or (0.0, 0)
        if store.is_new:
            measured = measured or time.time()
        size += added
        if size > cap or time.time() - measured > _TRUSTED_FOR:
            ctx.observer.doing(f"Checking the store against its cap of {format_size(cap)}")
            measured, (before, size) = (
                time.time(),
                trim(store, cap, room=cap // 5, spared=recorded_downloads(store)),
            )
            if size < before:
                ctx.observer.note(
                    f"Freed {format_size(before - size)} that can be fetched again, "
                    f"to keep the store under {format_size(cap)} (limits.store in the settings)."
                )
        cache.put(store, "cap", "ledger", (measured, size))
