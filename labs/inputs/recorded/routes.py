"""How lab reached each recorded URL, which says whether anyone else could have fetched the same."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from urllib.parse import urlsplit

from labs.inputs import python_index
from labs.inputs.access import is_usual_site
from labs.model.settings import Settings
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest


class Route(IntEnum):
    """From the most public to the least."""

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


def route_of(ctx: Context, url: str) -> Route:
    """What came from a bundle, or whose note is lost, is not known to be public."""
    noted = cache.get(ctx.store, "routes", digest(url), Route)
    return max(Route.MIRROR if noted is None else noted, route_by(ctx.settings, url))
