"""Unpacking archives that may come from anyone."""

from __future__ import annotations

import contextlib
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from labs.model.errors import LabError, UsageError
from labs.store.home import can_hold, make_link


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
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError) as error:
        raise LabError(f"The archive cannot be read: {error}.") from error


def unpack_tar(stream: IO[bytes], root: Path) -> None:
    """Unpack a tar stream, compressed or not, into an empty folder. Devices and pipes are left out."""
    with _writing(root) as writer, tarfile.open(fileobj=stream, mode="r|*", bufsize=2**16) as archive:
        left_out = set()
        for member in archive:
            if member.isdev() or (member.islnk() and member.linkname in left_out):
                left_out.add(member.name)
            elif member.isdir():
                writer.folder(writer.place(member.name.lstrip("/")))
            elif member.issym():
                writer.links[writer.vacate(member.name)] = member.linkname
            elif member.islnk():
                original = writer.place(member.linkname)
                if original in writer.links:
                    writer.links[writer.vacate(member.name)] = writer.links[original]
                else:
                    os.link(original, writer.vacate(member.name))
            elif member.isfile() and (content := archive.extractfile(member)):
                writer.file(member.name, content, member.mode, member.mtime)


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
