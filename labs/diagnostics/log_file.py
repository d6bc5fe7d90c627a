"""A log as a user hands it over, piped or packed by a CI system, as a plain file."""

from __future__ import annotations

import bz2
import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, BinaryIO

from labs.diagnostics.stream import decoded
from labs.model.errors import UsageError
from labs.model.units import format_size

LARGEST_UNPACKED = 4 * 2**30
_OPENERS = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ": lzma.open, b"BZh91AY": bz2.open}
_ZIP = b"PK\x03\x04"
_DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)


@contextmanager
def plain_log(source: Path | BinaryIO, most: int | None = None) -> Iterator[Path]:
    """Give the log as a plain file. A pipe or a packed file is refused as soon as it passes `most` bytes."""
    most = most or LARGEST_UNPACKED
    with tempfile.TemporaryDirectory(prefix="lab-log-") as folder:
        name = source if isinstance(source, Path) else "the log"
        try:
            log = _unpacked(_as_file(source, Path(folder, "piped"), most), Path(folder, "unpacked"), most)
        except _DAMAGED as error:
            raise UsageError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from error
        yield log


def _as_file(source: Path | BinaryIO, copy: Path, most: int) -> Path:
    """Copy a pipe to a file, because a log is read more than once."""
    if isinstance(source, Path) and source.is_file():
        return source
    with copy.open("wb") as file, source.open("rb") if isinstance(source, Path) else nullcontext(source) as pipe:
        while chunk := pipe.read(2**20):
            file.write(chunk)
            if file.tell() > most:
                raise _too_long("is longer", most)
    return copy


def _too_long(how: str, most: int) -> UsageError:
    return UsageError(
        f"The log {how} than the limit of {format_size(most)}.", "Keep its start and its first errors."
    )


def _unpacked(log: Path, target: Path, most: int) -> Path:
    with log.open("rb") as file:
        magic = file.read(8)
    if not magic.startswith((_ZIP, *_OPENERS)):
        return log
    with target.open("wb") as file:
        for member in _members(log, magic):
            for text in decoded(member):
                file.write(text.encode(errors="surrogateescape"))
                if file.tell() > most:
                    raise _too_long("unpacks to more", most)
            file.write(b"\n")
    return target


def _members(log: Path, magic: bytes) -> Iterator[IO[bytes]]:
    for start, opener in _OPENERS.items():
        if magic.startswith(start):
            with opener(log) as stream:  # type: ignore[operator]
                yield stream
            return
    with zipfile.ZipFile(log) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX/" not in name]
        # GitHub Actions has each job's whole log, and the same again step by step in a folder.
        jobs = {found[1] for name in names if (found := re.fullmatch(r"-?\d+_([^/]+)\.txt", name))}
        for name in sorted((name for name in names if name.split("/")[0] not in jobs), key=_in_number_order):
            with archive.open(name) as stream:
                yield stream


def _in_number_order(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name)
