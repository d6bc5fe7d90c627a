"""Debian packages with their files uncompressed.

dpkg unpacks one package at a time, and may be running under an emulator. Here they are decompressed side by side.
"""

from __future__ import annotations

import contextlib
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, cast

from debian.arfile import ArError, ArFile

from labs.model.errors import LabError
from labs.model.lock import LockedFile
from labs.store.context import Context
from labs.store.parallel import in_parallel
from labs.store.unpack import UNREADABLE, decompressed

_HEADER_SIZE = 60


@contextlib.contextmanager
def uncompressed(ctx: Context, debs: Mapping[LockedFile, Path]) -> Iterator[dict[LockedFile, Path]]:
    with ctx.store.scratch() as scratch:

        def convert(file: LockedFile) -> Path:
            ctx.check_cancel()
            try:
                _rewrite(debs[file], scratch / file.sha256)
            except (ArError, *UNREADABLE) as error:
                raise LabError(f"{file.file} is not a Debian package: {error}.") from error
            return scratch / file.sha256

        yield dict(zip(debs, in_parallel(ctx, convert, debs, most=4), strict=True))


def _rewrite(deb: Path, target: Path) -> None:
    with open(deb, "rb") as source, open(target, "wb") as file:
        file.write(b"!<arch>\n")
        for member in ArFile(fileobj=source).getmembers():
            start = file.seek(_HEADER_SIZE, 1)
            shutil.copyfileobj(decompressed(cast("IO[bytes]", member)), file, 2**20)
            size, name = file.tell() - start, "".join(member.name.partition(".tar")[:2])
            file.write(b"\n" * (size % 2))
            file.seek(start - _HEADER_SIZE)
            file.write(f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{size:<10}`\n".encode())
            file.seek(0, 2)
