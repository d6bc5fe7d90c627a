"""Files that steps download, by sha256."""

from __future__ import annotations

import hashlib
import html
import re
from collections.abc import Mapping
from pathlib import Path
from typing import get_args
from urllib.parse import quote, unquote, urlsplit

from labs.inputs import python_index
from labs.inputs.archive import import_file
from labs.inputs.download import Absent, download_path, transfer
from labs.inputs.python_index import IndexFile
from labs.inputs.recorded.routes import index_route, note_route, route_by
from labs.model.errors import LabError
from labs.model.lock import HEADER_VALUE, Entry, HeaderName
from labs.store.context import Context
from labs.store.objects import hash_file

PYTHON_PAGE = "application/vnd.pypi.simple.v1+html"
"""The type of a project's page in pip's index. It changes with every release, so it is not locked, but made
from the locked files under it."""


def record_file(ctx: Context, url: str) -> tuple[Entry, Path | bytes | None]:
    """Download a URL that a step asked for. Gives its entry and its content, which is None if there is none."""
    try:
        project, name = _in_python_index(url)
        if project and not name:
            return Entry(type=PYTHON_PAGE), _page(python_index.listed_files(ctx, project))
        with ctx.store.scratch() as scratch:
            headers = _transfer(ctx, url, scratch / "file")
            path, sha256 = import_file(ctx, scratch / "file", None)
    except Absent:
        return Entry(), None
    kind = re.match(r"[\w.+-]+/[\w.+-]+", headers.get("content-type", ""))
    kept = {
        name: headers[name]
        for name in get_args(HeaderName)
        if name in headers and re.match(HEADER_VALUE, headers[name])
    }
    return Entry(sha256=sha256, type=kind[0] if kind else None, headers=kept), path


def stored_file(ctx: Context, sha256: str) -> Path | None:
    path = download_path(ctx, sha256)
    return path if path.exists() and hash_file(path) == sha256 else None


def fetch_file(ctx: Context, url: str, sha256: str) -> Path:
    """A recorded file that the store lacks, from where it was recorded."""
    ctx.require_network(url)
    with ctx.store.scratch() as scratch:
        try:
            _transfer(ctx, url, scratch / "file")
        except LabError as error:
            raise LabError(f"Cannot fetch the recorded download {url}: {error.cause}", error.fix) from error
        if not _cut_to(scratch / "file", sha256):
            raise LabError(
                f"{url} has changed since it was recorded: its sha256 is no longer {sha256}.",
                "If you trust the change, run `lab lock RECIPE --record --update`.",
            )
        return import_file(ctx, scratch / "file", sha256)[0]


def python_page(url: str, files: Mapping[str, Entry]) -> bytes:
    """A project's page that lists just the recorded files."""
    own = {
        file[len(url) :]: entry.sha256 for file, entry in files.items() if file.startswith(url) and entry.sha256
    }
    return _page([IndexFile(unquote(name), name, sha256) for name, sha256 in sorted(own.items())])


def _page(files: list[IndexFile]) -> bytes:
    """An index's page for these files. Its links are relative, so that the lock names no local mirror."""
    lines = ["<!DOCTYPE html><html><body>"]
    for file in files:
        link = quote(file.name) + (f"#sha256={file.sha256}" if file.sha256 else "")
        needs = f' data-requires-python="{html.escape(file.python)}"' if file.python else ""
        yanked = ' data-yanked=""' if file.is_yanked else ""
        lines.append(f'<a href="{html.escape(link)}"{needs}{yanked}>{html.escape(file.name)}</a>')
    return "\n".join([*lines, "</body></html>\n"]).encode()


def _in_python_index(url: str) -> tuple[str, str]:
    """The project and the file's name, if the URL is in the index that pip uses by default."""
    found = re.fullmatch(r"(.*/simple)/([\w.-]+)/([^/?]*)", url)
    return (found[2], unquote(found[3])) if found and found[1] == python_index.default_index() else ("", "")


def _transfer(ctx: Context, url: str, target: Path) -> Mapping[str, str]:
    from labs.inputs.recorded.addresses import AddressRule

    project, name = _in_python_index(url)
    if project:  # this machine's own index says where its files are, and no step has a say in that
        file = next((file for file in python_index.listed_files(ctx, project) if file.name == name), None)
        if file is None:
            raise Absent(f"the index does not list {name}")
        note_route(ctx, url, index_route(ctx))
        return transfer(ctx, file.url, target, name)
    path = urlsplit(url).path
    if ".." in re.split(r"[/\\;]", unquote(path)):  # which would lead out of a mirror's folder
        raise LabError("its path has a '..'")
    rule = AddressRule(ctx.settings)
    headers = transfer(ctx, url, target, path.rpartition("/")[2] or url, rule)
    note_route(ctx, url, route_by(ctx.settings, url, rule.asked))
    return headers


def _cut_to(path: Path, sha256: str) -> bool:
    """Whether it has that hash, once any lines added since are cut off, as cargo's index gains one a release."""
    if hash_file(path) == sha256:
        return True
    hasher, size = hashlib.sha256(), 0
    with open(path, "r+b") as file:
        while line := file.readline(2**20):
            hasher.update(line)
            size += len(line)
            if hasher.hexdigest() == sha256:
                file.truncate(size)
                return True
    return False
