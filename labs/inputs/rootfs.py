"""A root file system's tarball, by path or URL."""

from __future__ import annotations

import os
from pathlib import Path

from labs.inputs.access import Access, local_path
from labs.inputs.archive import import_file
from labs.inputs.download import download_path, fetch, fetch_unhashed, without_credentials
from labs.inputs.locker import DAY, Locker, incomplete
from labs.model.errors import LabError, UsageError
from labs.model.lock import Entry, LockedFile
from labs.model.platform import LINUX
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest
from labs.store.objects import hash_file

_NAME = "the root file system"


def lock_rootfs(ctx: Context, locker: Locker, access: Access, location: str, sha256: str | None) -> str:
    """The tarball's sha256. Without one in the recipe, the lock keeps that of the file as it was first seen."""
    written = local_path(location)
    key = f"{LINUX.conda} rootfs {sha256 or without_credentials(location)}"
    known = sha256 or (_hash_on_disk(ctx, locker, key, access, written) if written is not None else None)

    def resolve() -> Entry:
        found = known or fetch_unhashed(ctx, location, _NAME)[1]
        return Entry(channel="rootfs", files=(LockedFile(name="rootfs", version="0", file="tar", sha256=found),))

    files = locker.entry(key, resolve, names=["image"], fresh_for=DAY, given=known).files
    if len(files) != 1 or sha256 not in (None, files[0].sha256):
        raise incomplete(key)
    if known not in (None, files[0].sha256):
        raise LabError(
            f"{location} is not the file that was locked.", "`lab lock RECIPE --update image` takes the new one."
        )
    return files[0].sha256


def _hash_on_disk(ctx: Context, locker: Locker, key: str, access: Access, written: str) -> str | None:
    """The hash of the tarball on disk. None for a replay, which has the lock but not the recipe's folder."""
    try:
        path = _tarball(access, written)
    except UsageError:
        if key in locker.known and not locker.updates("image"):
            return None
        raise
    facts = path.stat()
    seen = digest(os.fsencode(path), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns, facts.st_ino)
    found = cache.get(ctx.store, "hashes", seen, str)
    if found is None:
        found = hash_file(path)
        cache.put(ctx.store, "hashes", seen, found)
    return found


def _tarball(access: Access, written: str) -> Path:
    path = access.path(written)
    if not path.is_file():
        raise UsageError(f"rootfs = {written!r} is not a file.", "Pack a folder first: tar -C FOLDER -cf FILE .")
    return path


def fetch_rootfs(ctx: Context, access: Access, location: str, sha256: str) -> Path:
    written = local_path(location)
    if written is not None and not download_path(ctx, sha256).exists():
        return import_file(ctx, _tarball(access, written), sha256)[0]
    return fetch(ctx, sha256, _NAME, lambda: [location] if written is None else [])
