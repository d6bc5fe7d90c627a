"""Unpacking archives that may come from anyone."""

from __future__ import annotations

import bz2
import contextlib
import gzip
import lzma
import os
import shutil
import stat
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, cast

from msgspec import Struct, field

from labs.model.errors import LabError, UsageError
from labs.store.home import can_hold, make_link

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

UNREADABLE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    gzip.BadGzipFile,
)
"""What reading a damaged archive raises."""


class LayerNotes(Struct):
    """What an image's layer says beyond its own files."""

    folders: set[Path] = field(default_factory=set)
    """Those that it lists. Any other only leads to a file, and may be a link in a lower layer."""
    hard_links: dict[str, str] = {}
    """For each name that is linked to a lower layer's file, that file."""


class _Writer:
    """Makes links last, so that no file is ever written through one. Owners and special bits are dropped."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.links: dict[Path, str] = {}
        self.folders = {root}
        self.files: set[str] = set()

    def place(self, name: str) -> Path:
        if not can_hold(name):
            raise UsageError(f"The archive holds the path {name!r}, which leaves its folder.")
        return self.root / name

    def folder(self, path: Path) -> None:
        if path not in self.folders:
            self.folder(path.parent)
            path.mkdir(exist_ok=True)
            path.chmod(0o755)
            self.folders.add(path)

    def vacate(self, name: str) -> Path:
        path = self.place(name)
        self.folder(path.parent)
        self.links.pop(path, None)
        if str(path) in self.files:
            path.unlink(missing_ok=True)
        elif path.is_file():
            raise LabError(
                f"The archive holds {name!r} and another name that this file system takes for the same.",
                "Set LAB_HOME to a folder on a case-sensitive file system.",
            )
        self.files.add(str(path))
        return path

    def file(self, name: str, content: IO[bytes], mode: int, mtime: float | None = None) -> None:
        path = self.vacate(name)
        with open(path, "wb") as file:
            shutil.copyfileobj(content, file)
        path.chmod(0o755 if mode & 0o100 else 0o644)
        if mtime is not None:
            os.utime(path, (mtime, mtime))

    def finish(self) -> None:
        for path, target in self.links.items():
            make_link(target, path)


@contextlib.contextmanager
def _writing(root: Path) -> Iterator[_Writer]:
    root.mkdir(parents=True, exist_ok=True)
    writer = _Writer(root)
    try:
        yield writer
        writer.finish()
    except (FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        raise UsageError("The archive holds a path inside a link or a file.") from error
    except UNREADABLE as error:
        raise LabError(f"The archive cannot be read: {error}.") from error


def decompressed(file: IO[bytes]) -> IO[bytes]:
    """A seekable file's content, whether it is plain or compressed with gzip, bzip2, xz or zstd."""
    start = file.tell()
    magic = file.read(10)
    file.seek(start)
    if magic.startswith(b"\x1f\x8b"):
        return cast("IO[bytes]", gzip.GzipFile(fileobj=file, mode="rb"))
    if magic.startswith(b"BZh") and magic.endswith(b"1AY&SY"):
        return bz2.BZ2File(file)
    if magic.startswith((b"\xfd7zXZ\0", b"\x5d\0\0\x80")):
        return lzma.LZMAFile(file)
    if magic.startswith(b"\x28\xb5\x2f\xfd") or magic[1:4] == b"\x2a\x4d\x18":  # or a frame to be skipped
        return cast("IO[bytes]", zstd.ZstdFile(file))
    return file


def unpack_tar(
    stream: IO[bytes], root: Path, layer: LayerNotes | None = None, without: Callable[[str], object] | None = None
) -> None:
    """Unpack a tar file, compressed or not, into an empty folder, less its devices, pipes and names `without`.

    In a `layer`, an absolute name starts at the image's root, and the notes are filled in.
    """
    with _writing(root) as writer, tarfile.open(fileobj=decompressed(stream), mode="r|", bufsize=2**16) as archive:
        left_out = set()
        for member in archive:
            name = member.name.lstrip("/") if layer or member.isdir() else member.name
            linked = member.linkname.lstrip("/") if layer else member.linkname
            if member.isdev() or (without and without(name)) or (member.islnk() and linked in left_out):
                left_out.add(name)
            elif member.isdir():
                writer.folder(writer.place(name))
                if layer:
                    layer.folders.add(writer.place(name))
            elif member.issym():
                writer.links[writer.vacate(name)] = member.linkname
            elif member.islnk():
                original = writer.place(linked)
                if original in writer.links:
                    writer.links[writer.vacate(name)] = writer.links[original]
                elif str(original) in writer.files:
                    if original != writer.place(name):
                        os.link(original, writer.vacate(name))
                elif layer:
                    writer.vacate(name).touch()  # which holds its place
                    layer.hard_links[name] = linked
                else:
                    raise LabError(f"The archive links {name!r} to {linked!r}, which it does not hold.")
            elif member.isfile() and (content := archive.extractfile(member)):
                writer.file(name, content, member.mode, member.mtime)


def unpack_zip(path: Path, root: Path) -> None:
    with _writing(root) as writer, zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            mode = member.external_attr >> 16
            if member.is_dir():
                writer.folder(writer.place(member.filename))
            elif stat.S_ISLNK(mode):
                writer.links[writer.vacate(member.filename)] = os.fsdecode(archive.read(member))
            else:
                with archive.open(member) as content:
                    writer.file(member.filename, content, mode)


def is_archive(path: Path) -> bool:
    """Whether it starts as something that `unpack` reads."""
    with open(path, "rb") as file:
        if file.read(21).startswith((b"PK\3\4", b"PK\5\6", b"!<arch>\ndebian-binary")):
            return True
        file.seek(0)
        try:
            tarfile.TarInfo.frombuf(decompressed(file).read(tarfile.BLOCKSIZE), "utf-8", "replace")
        except (tarfile.TarError, OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError):
            return False
    return True


def unpack(path: Path, root: Path) -> None:
    """Unpack a tar or zip archive, a wheel, or the files of a Debian package, into an empty folder."""
    with open(path, "rb") as file:
        magic = file.read(8)
        file.seek(0)
        if magic.startswith(b"PK"):
            unpack_zip(path, root)
        elif magic == b"!<arch>\n":
            from debian.arfile import ArFile

            members = ArFile(fileobj=file).getmembers()
            data = next((member for member in members if member.name.startswith("data.tar")), None)
            if data is None:
                raise LabError("The archive is not a Debian package.")
            unpack_tar(data, root)  # type: ignore[arg-type]
        else:
            unpack_tar(file, root)
