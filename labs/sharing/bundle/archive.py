"""The zip archive itself. No name in it ever becomes a path: members are only read, and checked by hash."""

from __future__ import annotations

import contextlib
import hashlib
import io
import os
import shutil
import stat
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from labs.model.errors import UsageError
from labs.model.units import format_size
from labs.sharing.bundle import layout
from labs.sharing.bundle.layout import Member
from labs.store.objects import CHUNK

# What zipfile raises on a damaged archive.
_DAMAGE = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, ValueError, NotImplementedError, OverflowError)
_ENCRYPTED = 0x41


def damaged(label: str, problem: str) -> UsageError:
    return UsageError(f"{label} is damaged: {problem}.", "Download it again, or ask for a new one.")


class _Bounded(io.BufferedReader):
    """zipfile reads the list of members in one piece, and would parse any length of it."""

    label = ""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > layout.MAX_INDEX_BYTES:
            most = format_size(layout.MAX_INDEX_BYTES)
            raise UsageError(f"{self.label} has too many entries: their list is larger than the limit of {most}.")
        return super().read(size)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        if whence == os.SEEK_SET and not 0 <= offset <= layout.MAX_BYTES:
            raise zipfile.BadZipFile("an entry lies outside the file")
        return super().seek(offset, whence)


class Archive:
    def __init__(self, zipped: zipfile.ZipFile, label: str, packed: int) -> None:
        self.zipped, self.label = zipped, label
        self.sizes: dict[str, int] = {}
        for info in zipped.infolist():
            name = info.filename
            if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
                raise UsageError(f"{label} is refused: its entry {name!r} is a link or a device.")
            if not layout.is_plain_path(layout.source_path(info.orig_filename.removesuffix("/"))):
                raise UsageError(f"{label} is refused: its entry {name[:200]!r} is not a plain path inside it.")
            if info.flag_bits & _ENCRYPTED or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise UsageError(f"{label} is refused: {name!r} is encrypted, or not compressed with deflate.")
            if name in self.sizes:
                raise damaged(label, f"it holds {name!r} twice")
            if not name.endswith("/"):  # other programs add entries for folders
                self.sizes[name] = info.file_size
        layout.check_limits(label, self.sizes, packed)

    def chunks(self, name: str) -> Iterator[bytes]:
        """zipfile gives no more than the size that the entry declares."""
        try:
            with self.zipped.open(name) as stream:
                while chunk := stream.read(CHUNK):
                    yield chunk
        except (*_DAMAGE, KeyError) as error:
            raise damaged(self.label, f"{name!r} cannot be read") from error

    def checked(self, name: str, member: Member) -> Iterator[bytes]:
        """A member's chunks. A wrong hash raises only at the end, so they must not be used before then."""
        hasher, size = hashlib.sha256(), 0
        for chunk in self.chunks(name):
            hasher.update(chunk)
            size += len(chunk)
            yield chunk
        if (hasher.hexdigest(), size) != (member.sha256, member.size):
            raise damaged(self.label, f"{name!r} does not have the sha256 and size that it is listed with")

    def copy(self, name: str, member: Member, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        with open(target, "wb") as file:
            file.writelines(self.checked(name, member))


@contextlib.contextmanager
def open_archive(path: Path) -> Iterator[Archive]:
    label = str(path)
    try:
        file = _Bounded(io.FileIO(path))
    except OSError as error:
        raise UsageError(f"Cannot read {label}: {error.strerror}.") from error
    with file:
        file.label, packed = label, os.fstat(file.fileno()).st_size
        layout.check_limits(label, {}, packed)
        if file.read(2) != b"PK":
            raise UsageError(
                f"{label} is not a bundle: it is {'not a zip archive' if packed else 'empty'}.",
                "`lab share` writes bundles. If you downloaded it, check that you got the file and not a page.",
            )
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                zipped = zipfile.ZipFile(file)
        except _DAMAGE as error:
            raise damaged(label, "it is truncated, or its list of entries cannot be read") from error
        with zipped:
            yield Archive(zipped, label, packed)


def write_archive(file: IO[bytes], contents: Mapping[str, bytes | Path]) -> None:
    """Write the members in the order given, with nothing of this machine or this moment."""
    with zipfile.ZipFile(file, "w") as zipped:
        for name, content in contents.items():
            info = zipfile.ZipInfo(name, (1980, 1, 1, 0, 0, 0))
            info.create_system, info.external_attr = 3, (stat.S_IFREG | 0o644) << 16
            is_packed = name.startswith(layout.DOWNLOADS)
            info.compress_type = zipfile.ZIP_STORED if is_packed else zipfile.ZIP_DEFLATED
            if isinstance(content, bytes):
                zipped.writestr(info, content)
                continue
            info.file_size = content.stat().st_size
            with open(content, "rb") as reader, zipped.open(info, "w") as writer:
                shutil.copyfileobj(reader, writer, CHUNK)
