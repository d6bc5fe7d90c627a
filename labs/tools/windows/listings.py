"""Reading the lists that vendors publish of their releases."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

import msgspec

from labs.inputs.download import Absent, transfer
from labs.inputs.locker import DAY
from labs.model.errors import LabError
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest
from labs.version import __version__

T = TypeVar("T")


def read_listing(ctx: Context, url: str, what: str, parse: Callable[[bytes], T], shape: type[T]) -> T | None:
    """What `parse` makes of the file, or None if the server has none. It is remembered for a day."""
    key = digest(__version__, ctx.settings.mirrored(url))
    with ctx.store.lock(f"listing-{key[:32]}"):
        last = cache.get(ctx.store, "listings", key, tuple[float, msgspec.Raw])
        if last and (ctx.offline or time.time() - last[0] < DAY):
            return msgspec.msgpack.decode(last[1], type=shape)
        ctx.require_network(what)
        with ctx.store.scratch() as scratch:
            try:
                transfer(ctx, url, scratch / "file", what)
                found = parse((scratch / "file").read_bytes().removeprefix(b"\xef\xbb\xbf"))
            except Absent:
                return None
            except (LabError, msgspec.DecodeError) as error:
                raise LabError(
                    f"Cannot read {what}: {error}", "Check the network, or name a mirror under [mirrors.urls]."
                ) from error
        cache.put(ctx.store, "listings", key, (time.time(), found))
        return found
