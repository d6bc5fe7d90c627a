"""File contents by sha256: sources, patches and artifacts."""

from __future__ import annotations

import hashlib
import io
import os
import tempfile
from pathlib import Path
from typing import IO

from labs.model.errors import LabError
from labs.model.plan import SOURCE_DATE_EPOCH
from labs.store.home import Store

CHUNK = 2**20


def hash_file(path: Path | str) -> str:
    hasher = hashlib.sha256()
    with open(path, "rb") as file:
        while chunk := file.read(CHUNK):
            hasher.update(chunk)
    return hasher.hexdigest()


def object_path(store: Store, sha256: str) -> Path:
    return store.objects.joinpath(sha256[:2], sha256)


def has_object(store: Store, sha256: str, size: int | None = None) -> bool:
    """Whether it is there and untouched. Every object has one fixed time, which any write would move."""
    try:
        found = os.stat(f"{store.objects}/{sha256[:2]}/{sha256}")
    except FileNotFoundError:
        return False
    return found.st_mtime == SOURCE_DATE_EPOCH and size in (None, found.st_size)


def add_stream(store: Store, stream: IO[bytes]) -> tuple[str, int]:
    """Store what is read, and give its sha256 and size. It is read once, so a changing file cannot mislead."""
    hasher, size = hashlib.sha256(), 0
    handle, staged = tempfile.mkstemp(dir=store.lease())
    with open(handle, "wb") as file:
        while chunk := stream.read(CHUNK):
            hasher.update(chunk)
            size += file.write(chunk)
    sha256 = hasher.hexdigest()
    if has_object(store, sha256, size):
        os.unlink(staged)
    else:
        os.utime(staged, (SOURCE_DATE_EPOCH, SOURCE_DATE_EPOCH))
        target = object_path(store, sha256)
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(staged, target)
    return sha256, size


def add_file(store: Store, path: Path | str) -> tuple[str, int]:
    with open(path, "rb") as file:
        return add_stream(store, file)


def add_bytes(store: Store, data: bytes) -> str:
    sha256 = hashlib.sha256(data).hexdigest()
    store.lease()
    return sha256 if has_object(store, sha256, len(data)) else add_stream(store, io.BytesIO(data))[0]


def checked_path(store: Store, sha256: str) -> Path:
    """An object's path. One that was touched, as by copying the store, is hashed before it is trusted."""
    path = object_path(store, sha256)
    if not has_object(store, sha256):
        if not path.exists() or hash_file(path) != sha256:
            raise damaged(store, sha256)
        os.utime(path, (SOURCE_DATE_EPOCH, SOURCE_DATE_EPOCH))
    return path


def read_object(store: Store, sha256: str) -> bytes:
    data = checked_path(store, sha256).read_bytes()
    if hashlib.sha256(data).hexdigest() != sha256:
        raise damaged(store, sha256)
    return data


def damaged(store: Store, sha256: str) -> LabError:
    """Drop an object, so that the next run stores it again."""
    object_path(store, sha256).unlink(missing_ok=True)
    return LabError(
        f"The stored file {sha256[:12]} is missing or damaged.", "Running its recipe again stores it afresh."
    )
