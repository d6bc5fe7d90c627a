"""The files inside an archive, for a look at what they hold."""

from __future__ import annotations

import bz2
import contextlib
import gzip
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

_MOST_BYTES = 64 * 2**20
_STREAMS: dict[bytes, Callable[[Path], io.BufferedIOBase]] = {
    b"\x1f\x8b\x08": gzip.GzipFile,
    b"BZh": bz2.BZ2File,
    b"\xfd7z": lzma.LZMAFile,
}
# RuntimeError is zipfile's for a member that is encrypted, or compressed in a way that it does not know.
_UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def packed_files(name: bytes, path: Path) -> Iterator[tuple[bytes, bytes]]:
    """The names and contents in the first 64 MiB of a zip, tar or compressed file. Any other file has none."""
    with open(path, "rb") as file:
        start = file.read(3)
    left = _MOST_BYTES
    with contextlib.suppress(*_UNREADABLE, tarfile.TarError):
        if start == b"PK\x03":
            with zipfile.ZipFile(path) as zipped:
                for info in zipped.infolist():
                    with zipped.open(info) as member:
                        left -= len(data := member.read(left))
                    yield os.fsencode(info.filename), data
        elif (start in _STREAMS or name.endswith(b".tar")) and tarfile.is_tarfile(path):
            with tarfile.open(path) as tarred:
                for entry in tarred:
                    if entry.isfile() and (reader := tarred.extractfile(entry)):
                        left -= len(data := reader.read(left))
                        yield os.fsencode(entry.name), data
                    if not left:
                        return
        elif start in _STREAMS:
            with _STREAMS[start](path) as stream:
                yield name.rpartition(b".")[0], stream.read(left)
