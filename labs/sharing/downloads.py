"""Looking over the recorded downloads that would be sent, by where they came from and by what they hold."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from labs.inputs.access import is_usual_site
from labs.inputs.git import git, start_git
from labs.inputs.recorded.clones import write_clone
from labs.inputs.recorded.routes import Route, routes_of
from labs.model.lock import Entry, LockKey
from labs.privacy import files
from labs.privacy.packed import packed_files
from labs.privacy.scrub import first_match
from labs.sharing.review import Review
from labs.store.context import Context

_PRIVATE = {
    Route.PRIVATE_HOST: "came from a private host",
    Route.CREDENTIALS: "was fetched with your credentials, or from your disk",
}


def review_downloads(review: Review, entries: Mapping[str, Entry], contents: Mapping[str, Path]) -> None:
    """Look over the downloads that are to be sent. `contents` has the file or the git pack of each."""
    routes = routes_of(review.ctx, (LockKey.parse(key).url for key in contents))
    for key, content in contents.items():
        url, route = urlsplit(written := LockKey.parse(key).url), routes[written]
        name = f"{url.hostname}{url.path}".rstrip("/")
        if not review.allow.match(name) and (problem := _concern(review, written, route, entries[key], content)):
            review.add(
                name, f"is a {'repository, with its history,' if entries[key].refs else 'download'} {problem}"
            )


def _concern(review: Review, url: str, route: Route, entry: Entry, content: Path) -> str | None:
    if route in _PRIVATE:
        return f"that {_PRIVATE[route]}"
    if rule := first_match([rule for rule in review.rules if rule.is_secret], url.encode()):
        return f"whose URL holds {rule.what}"
    if route is Route.PUBLIC or is_usual_site(url):
        return None
    own_name = os.fsencode(unquote(urlsplit(url).path).rpartition("/")[2])
    if not entry.refs and (problem := files.concern(own_name, content, review.rules, is_upstream=True)):
        return f"that {problem}"
    for name, data in _history(review.ctx, entry, content) if entry.refs else packed_files(own_name, content):
        review.ctx.check_cancel()
        if problem := files.concern(name, data, review.rules, is_upstream=True):
            return f"whose file {os.fsdecode(name)} {problem}"
    return None


def _history(ctx: Context, entry: Entry, pack: Path) -> Iterator[tuple[bytes, bytes]]:
    """Every version of every file in a recorded repository."""
    with ctx.store.scratch() as scratch:
        folder, listing = scratch / "repository", scratch / "objects"
        write_clone(ctx, pack, entry, folder)
        listing.write_bytes(os.fsencode(git(ctx, folder, "rev-list", "--objects", "--all") + "\n"))
        command = ("cat-file", "--batch=%(objecttype) %(objectsize) %(rest)")
        with open(listing, "rb") as names, start_git(ctx, folder, *command, stdin=names) as process:
            assert process.stdout
            for line in process.stdout:
                kind, size, name = line.removesuffix(b"\n").split(b" ", 2)
                data = process.stdout.read(int(size) + 1)[:-1]
                if kind == b"blob":
                    yield name, data
