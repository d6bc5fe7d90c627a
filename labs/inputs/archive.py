"""Archives by sha256, from the origins that a recipe lists."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from labs.inputs.access import Access, local_path
from labs.inputs.apt_mirrors import mirrors, own_mirror
from labs.inputs.download import download_path, fetch
from labs.inputs.python_index import listed_files
from labs.model.errors import LabError, UsageError
from labs.model.recipe import Source
from labs.store import cache, trees
from labs.store.context import Context
from labs.store.home import digest
from labs.store.objects import hash_file


def unpacked_tree(ctx: Context, source: Source) -> str | None:
    """What `archive_tree` gave before, if the store still has it."""
    ctx.store.lease()
    tree = cache.get(ctx.store, "archives", digest(source.sha256, source.subdir), str)
    return tree if tree and trees.is_whole(ctx.store, tree) else None


def archive_tree(ctx: Context, source: Source, access: Access) -> str:
    """The archive's files, without the one top folder that they may all be in."""
    if tree := unpacked_tree(ctx, source):
        return tree
    from labs.store.unpack import unpack

    with ctx.store.scratch() as scratch:
        unpack(fetch_archive(ctx, source, access), scratch)
        tops = list(scratch.iterdir())
        root = tops[0] if len(tops) == 1 and tops[0].is_dir() and not tops[0].is_symlink() else scratch
        entries = trees.below(source.subdir, trees.ingest(ctx.store, root, trees.walk(root)))
    tree = trees.save_tree(ctx.store, entries)
    cache.put(ctx.store, "archives", digest(source.sha256, source.subdir), tree)
    return tree


def file_name(source: Source) -> str:
    written = source.debian or source.pypi or unquote(urlsplit(source.url or "").path)
    return re.split(r"[/\\]", written)[-1].rstrip(".") or "download"


def fetch_archive(ctx: Context, source: Source, access: Access) -> Path:
    assert source.sha256
    written = local_path(source.url) if source.url else None
    if written is not None and not download_path(ctx, source.sha256).exists():
        return import_file(ctx, access.path(written), source.sha256)[0]
    return fetch(ctx, source.sha256, file_name(source), lambda: _urls(ctx, source))


def import_file(ctx: Context, path: Path, expected: str | None) -> tuple[Path, str]:
    """Copy one of the host's files in among the downloads."""
    with ctx.store.scratch() as scratch:
        shutil.copyfile(path, scratch / "file")
        found = hash_file(scratch / "file")
        if expected not in (None, found):
            raise LabError(f"{path} has sha256 {found}, not {expected}.")
        stored = download_path(ctx, found)
        stored.parent.mkdir(exist_ok=True)
        os.replace(scratch / "file", stored)
    return stored, found


def _urls(ctx: Context, source: Source) -> Iterator[str]:
    for origin in source.origins or ("url", "debian", "pypi"):
        if origin == "url" and source.url:
            yield source.url
        elif origin == "debian" and source.debian:
            yield from debian_urls(ctx, source.debian)
        elif origin == "pypi" and source.pypi:
            try:
                yield from _pypi_urls(ctx, source.pypi, source.sha256)
            except UsageError:
                raise
            except LabError as error:
                ctx.observer.warn(f"Passing over the origin pypi: {error.cause}")


def debian_mirror(ctx: Context) -> str | None:
    return own_mirror(ctx, "debian")


def debian_urls(ctx: Context, written: str) -> Iterator[str]:
    """Where FILE or SOURCE-PACKAGE/FILE may be in Debian's pool."""
    package, _, file = written.rpartition("/")
    package = package or file.partition("_")[0]
    letter = package[:4] if package.startswith("lib") else package[:1]
    for mirror in mirrors(ctx, "debian"):
        for area in ("main", "non-free", "contrib"):
            yield f"{mirror}/pool/{area}/{quote(letter)}/{quote(package, safe='+')}/{quote(file, safe='+')}"


def _pypi_urls(ctx: Context, requirement: str, sha256: str | None) -> Iterator[str]:
    name, _, version = requirement.partition("==")
    if not version or not re.fullmatch(r"[\w.-]+", name):
        raise UsageError(f'pypi = "{requirement}" is not NAME==VERSION.')
    for file in listed_files(ctx, name):
        if file.sha256 == sha256 or (file.sha256 is None and f"-{version}" in file.name):
            yield file.url
