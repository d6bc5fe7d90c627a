"""How lab reached each recorded URL, which says whether anyone else could have fetched the same."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from enum import IntEnum
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from labs.inputs import python_index
from labs.inputs.access import is_usual_site
from labs.model.lock import Lock, LockKey
from labs.model.settings import Settings
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest

_KEPT = "routes.json"


class Route(IntEnum):
    """How a URL was reached, from the most public way to the least."""

    PUBLIC = 0
    MIRROR = 1
    """Anonymously, from something that stands in for a public server. It may serve more than that server does."""
    PRIVATE_HOST = 2
    CREDENTIALS = 3
    """With a password or key of the user's, or from their disk."""


def route_by(settings: Settings, url: str, hops: Iterable[str] = ()) -> Route:
    """The route that the settings give a URL. `hops` are the other URLs that were asked for it."""
    start = settings.mirrored(url)
    named = [hop for hop in (start, *hops) if settings.names(hop)]
    if not start.startswith(("http://", "https://")) or any(map(_has_login, named)):
        return Route.CREDENTIALS
    if start != url:
        return Route.MIRROR
    if named:
        # A network may resolve a public name to a cache at a private address.
        return Route.MIRROR if all(map(is_usual_site, named)) else Route.PRIVATE_HOST
    return Route.PUBLIC


def index_route(ctx: Context) -> Route:
    """The route to the files of Python's package index."""
    index = python_index.index_url(ctx)
    if _has_login(index):
        return Route.CREDENTIALS
    return Route.PUBLIC if index == python_index.default_index() else Route.MIRROR


def _has_login(url: str) -> bool:
    from labs.inputs.http_client import netrc_login

    parts = urlsplit(url)
    return bool(parts.username or netrc_login(parts.hostname or ""))


def note_route(ctx: Context, url: str, route: Route) -> None:
    """The least public route stands, because the store may still hold what came by it."""
    before = cache.get(ctx.store, "routes", digest(url), Route)
    if before is None or route > before:
        cache.put(ctx.store, "routes", digest(url), route)


def routes_of(ctx: Context, urls: Iterable[str]) -> dict[str, Route]:
    """Find the least public route by which each URL is known to have been reached.

    One that nothing is known of, as when it came from a bundle, is not taken to be public.
    """
    known: dict[str, list[Route]] = {url: [] for url in urls}
    for url, found in known.items():
        if (noted := cache.get(ctx.store, "routes", digest(url), Route)) is not None:
            found.append(noted)
    for file in ctx.store.runs.glob(f"*/{_KEPT}") if known else ():
        with contextlib.suppress(OSError, msgspec.DecodeError):
            for url, route in msgspec.json.decode(file.read_bytes(), type=dict[str, Route]).items():
                known.get(url, []).append(route)
    return {url: max(route_by(ctx.settings, url), *(found or [Route.MIRROR])) for url, found in known.items()}


def keep_routes(ctx: Context, lock: Lock, run_folder: Path) -> None:
    """Write the private routes of a run's downloads beside its snapshot, which outlasts the cache."""
    routes = routes_of(ctx, (LockKey.parse(key).url for key in lock.recorded))
    if private := {url: route for url, route in routes.items() if route >= Route.PRIVATE_HOST}:
        (run_folder / _KEPT).write_bytes(msgspec.json.encode(private))
