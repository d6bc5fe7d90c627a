"""Git repositories that steps clone, by the commit of each branch and tag."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from msgspec.structs import replace

from labs.inputs.archive import import_file
from labs.inputs.download import without_credentials
from labs.inputs.git import GitError, Repository, git, git_reading
from labs.inputs.recorded.files import stored_file
from labs.inputs.recorded.routes import Route, note_route, route_by
from labs.model.errors import LabError
from labs.model.lock import REF_NAME, Entry
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest

_ADVERTISEMENT = "/info/refs?service=git-upload-pack"
_ALL = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*")


def record_clone(ctx: Context, url: str) -> Entry:
    with _reached(ctx, url) as mirror:
        mirror.fetch(*_ALL)
        assert mirror.route
        target, env = mirror.route
        said = git(ctx, mirror.folder, "ls-remote", "--symref", "--", target, "HEAD", network=True, env=env)
    listed = mirror.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags")
    refs = {name: oid for name, oid in map(str.split, listed.splitlines()) if re.match(REF_NAME, name)}
    # A server of plain files does not say which branch its HEAD is.
    named = [*re.findall(r"ref: (\S+)\tHEAD", said), *(name for name, oid in refs.items() if oid in said)]
    head = next((name for name in named if name in refs), None)
    return Entry(head=head, refs=refs)


def record_commit(ctx: Context, url: str, entry: Entry, commit: str) -> Entry:
    """Add a commit that a step asked for by its id, and that no branch holds."""
    with _reached(ctx, url) as mirror:
        mirror.fetch(f"+{commit}:refs/commits/{commit}")
    return replace(entry, refs={**entry.refs, f"refs/commits/{commit}": commit})


def stored_pack(ctx: Context, url: str, entry: Entry) -> Path | None:
    """The entry's objects as one pack, if that needs no network. Only a bundle's entry names its pack."""
    key = digest(url, entry.refs)
    for sha256 in (entry.sha256, cache.get(ctx.store, "packs", key, str)):
        if sha256 and (path := stored_file(ctx, sha256)):
            return path
    mirror = _mirror(ctx, url)
    if _lacking(mirror, entry):
        return None
    with ctx.store.scratch() as scratch:
        wanted = "".join(f"{oid}\n" for oid in entry.refs.values()).encode()
        name = git_reading(ctx, mirror.folder, wanted, "pack-objects", "--revs", "-q", str(scratch / "p"))
        path, sha256 = import_file(ctx, scratch / f"p-{name}.pack", None)
    cache.put(ctx.store, "packs", key, sha256)
    return path


def fetch_pack(ctx: Context, url: str, entry: Entry) -> Path:
    """The pack of a recorded repository that the store lacks, from where it was recorded."""
    with _reached(ctx, url) as mirror:
        mirror.fetch(*_ALL)
        for oid in _lacking(mirror, entry):
            with contextlib.suppress(GitError):
                mirror.fetch(f"+{oid}:refs/commits/{oid}")
    # Branches are deleted and rewritten all the time, and a build seldom wants those.
    lacking = _lacking(mirror, entry)
    gone = sorted(name for name, oid in entry.refs.items() if oid in lacking)
    left = replace(entry, refs={name: oid for name, oid in entry.refs.items() if oid not in lacking})
    if not left.refs or any(name == entry.head or not name.startswith("refs/heads/") for name in gone):
        raise LabError(
            f"{url} no longer has the recorded commit of {', '.join(gone[:5])}.",
            "If you trust the change, run `lab lock RECIPE --record`.",
        )
    if gone:
        ctx.observer.warn(f"{url} no longer has the recorded commit of {', '.join(gone[:5])}.")
    pack = stored_pack(ctx, url, left)
    assert pack
    cache.put(ctx.store, "packs", digest(url, entry.refs), pack.name)
    return pack


def write_clone(ctx: Context, pack: Path, entry: Entry, folder: Path) -> None:
    """Make a bare repository with the entry's refs, for the proxy to serve."""
    folder.mkdir(parents=True)
    git(ctx, folder, "init", "--quiet", "--bare", "--template=", ".")
    with open(pack, "rb") as file:
        git(ctx, folder, "index-pack", "--stdin", stdin=file)
    lacking = _lacking(Repository(ctx, folder), entry)
    lines = [f"{oid} {name}\n" for name, oid in sorted(entry.refs.items()) if oid not in lacking]
    (folder / "packed-refs").write_bytes("".join(lines).encode())
    (folder / "HEAD").write_bytes(f"ref: {entry.head or 'refs/heads/none'}\n".encode())


def _lacking(repository: Repository, entry: Entry) -> set[str]:
    wanted = set(entry.refs.values())
    if not repository.folder.exists():
        return wanted
    said = git_reading(repository.ctx, repository.folder, "\n".join(wanted).encode(), "cat-file", "--batch-check")
    return set(re.findall(r"(?m)^(\w+) missing$", said))


def _mirror(ctx: Context, url: str) -> Repository:
    """Apart from those of sources, which may have been fetched with the user's password."""
    folder = ctx.store.cache / "git" / digest("clone", url)[:32]
    ctx.store.pin(folder)
    return Repository(ctx, folder, url)


@contextlib.contextmanager
def _reached(ctx: Context, url: str) -> Iterator[Repository]:
    """The mirror, with git held to the address rule: lab follows the redirects, and git goes where they end."""
    import httpx

    from labs.inputs.http_client import client, proxy_for
    from labs.inputs.recorded.addresses import AddressRule, port_of

    ctx.require_network(url)
    if ".." in re.split(r"[/\\;]", unquote(url)):
        raise LabError("its path has a '..'")
    rule, start = AddressRule(ctx.settings), ctx.settings.mirrored(url)
    if start != url and not start.startswith(("http://", "https://")):  # the user's own mirror, on disk or by ssh
        note_route(ctx, url, Route.CREDENTIALS)
        yield Repository(ctx, _mirror(ctx, url).folder, url, (start, {}))
        return
    try:
        with client(ctx.settings.network, rule).stream("GET", start + _ADVERTISEMENT) as reply:
            end = reply.url if reply.history else httpx.URL(start + _ADVERTISEMENT)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise LabError(without_credentials(f"{start}: {error}")) from error
    addresses = rule(end)
    # If git gets what lab's own request was refused, it is by a password in the user's git configuration.
    has_password = addresses is None and reply.status_code in (401, 403)
    note_route(ctx, url, Route.CREDENTIALS if has_password else route_by(ctx.settings, url, rule.asked))
    options = {"http.followRedirects": "false", "fetch.uriProtocols": "", "transfer.bundleURI": "false"}
    env = {"GIT_ALLOW_PROTOCOL": "http:https"}
    with ctx.store.scratch() as empty:
        if addresses is not None:  # not a host of the settings', so it gets nothing of the user's
            env |= dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "USERPROFILE"), str(empty))
            env |= {"GIT_CONFIG_GLOBAL": os.devnull, "NETRC": os.devnull, "GIT_ASKPASS": "", "SSH_ASKPASS": ""}
            options |= {"credential.helper": "", "http.extraHeader": ""}
            options["http.proxy"] = proxy_for(ctx.settings.network, end) or ""
        if addresses:
            listed = ",".join(f"[{address}]" if ":" in address else address for address in addresses)
            options["http.curloptResolve"] = f"{end.host}:{port_of(end)}:{listed}"
        env["GIT_CONFIG_COUNT"] = str(len(options))
        for number, (key, value) in enumerate(options.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        route = str(end).rpartition("/info/refs")[0], env
        yield Repository(ctx, _mirror(ctx, url).folder, url, route)
