"""The content of layers, which `lab doctor --store` checks byte for byte.

Reading every file would slow a cold set-up. Most are hard links to an unpacked package, whose own list has their
hashes, so only the others are read when a layer is made.
"""

from __future__ import annotations

import os
import stat
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import msgspec

from labs.store.folders import walk
from labs.store.objects import CHUNK, hash_file

FILE = "checksums"


class _PackageFile(msgspec.Struct):
    path: str = msgspec.field(name="_path")
    sha256: str | None = None


class _PackageFiles(msgspec.Struct):
    paths: list[_PackageFile]


def files_of(tree: Path) -> Iterator[tuple[str, os.stat_result]]:
    for folder, _, names in walk(tree):
        yield from ((f"{folder}/{name}", os.lstat(f"{folder}/{name}")) for name in names)


def record(layer: Path) -> None:
    """Write the CRC of each file and link that the layer's tree alone has."""
    tree = layer / "tree"
    files = list(files_of(tree))
    links = Counter(facts.st_ino for _, facts in files)
    sums = {
        os.fsencode(path[len(str(tree)) + 1 :]): _crc(path, facts)
        for path, facts in files
        if links[facts.st_ino] >= facts.st_nlink
    }
    (layer / FILE).write_bytes(msgspec.msgpack.encode(sums))


def _crc(path: str, facts: os.stat_result) -> int:
    if stat.S_ISLNK(facts.st_mode):
        return zlib.crc32(os.fsencode(os.readlink(path)))
    crc = 0
    if stat.S_ISREG(facts.st_mode) and os.access(path, os.R_OK):
        with open(path, "rb", buffering=0) as file:
            while chunk := file.read(CHUNK):
                crc = zlib.crc32(chunk, crc)
    return crc


def changed_in_layer(layer: Path) -> set[int]:
    """The inodes of the files that no longer have their CRC. A layer of an earlier release has none recorded."""
    try:
        sums = msgspec.msgpack.decode((layer / FILE).read_bytes(), type=dict[bytes, int])
    except (FileNotFoundError, msgspec.DecodeError):
        return set()
    start = len(str(layer / "tree")) + 1
    return {
        facts.st_ino
        for path, facts in files_of(layer / "tree")
        if (crc := sums.get(os.fsencode(path[start:]))) is not None and _crc(path, facts) != crc
    }


def changed_in_package(package: Path) -> set[int]:
    """The inodes of an unpacked conda package's files that do not have the hash which it lists for them."""
    try:
        listed = msgspec.json.decode((package / "info/paths.json").read_bytes(), type=_PackageFiles)
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return set()
    hashes = {f"{package}/{file.path}": file.sha256 for file in listed.paths if file.sha256}
    return {
        facts.st_ino
        for path, facts in files_of(package)
        if path in hashes and stat.S_ISREG(facts.st_mode) and hash_file(path) != hashes[path]
    }
