"""The GPU code that nvcc and Clang embed in files, and whether the driver would have to compile it."""

from __future__ import annotations

import io
import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from labs.store.folders import walk

# A fat binary, which nvcc and Clang embed in an object file, is this header and then a row of entries.
_MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)
_HEADER = struct.Struct("<8xQ")  # the size of the entries
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
PTX, MACHINE_CODE = 1, 2
_LZ4, _ZSTD = 0x2000, 0x8000
_LARGEST_CODE = 2**30


class Code(Struct, frozen=True):
    """One entry of a fat binary. The fields before `start` are those of its header."""

    kind: int
    header_size: int
    size: int
    packed_size: int
    architecture: int
    flags: int
    unpacked_size: int
    start: int

    def read(self, data: bytes | mmap.mmap) -> bytes:
        """Return the PTX text or the cubin, unpacked."""
        import lz4.block  # type: ignore[import-untyped]

        from labs.store.unpack import decompressed

        stored = data[self.start : self.start + (self.packed_size or self.size)]
        size = min(self.unpacked_size, _LARGEST_CODE)
        if self.flags & _LZ4:
            return bytes(lz4.block.decompress(stored, uncompressed_size=size))
        return decompressed(io.BytesIO(stored)).read(size) if self.flags & _ZSTD else stored


def fat_binaries(data: bytes | mmap.mmap) -> Iterator[list[Code]]:
    """Find the fat binaries in a file of any format, and give the entries of each."""
    place = 0
    while 0 <= (place := data.find(_MAGIC, place)) <= len(data) - _HEADER.size:
        end = min(place + _HEADER.size + _HEADER.unpack_from(data, place)[0], len(data))
        place += _HEADER.size
        entries = []
        while place + _ENTRY.size <= end:
            kind, header, size, packed, architecture, flags, unpacked = _ENTRY.unpack_from(data, place)
            entries.append(Code(kind, header, size, packed, architecture, flags, unpacked, place + header))
            place = min(place + max(header + size, _ENTRY.size), end)
        yield entries


def needs_ptx(tree: Path, card: int) -> Path | None:
    """A file with kernels that a GPU of this architecture can run only once the driver has compiled their PTX."""
    for folder, folders, names in walk(tree):
        # CMake's own trial programs are not the project's.
        folders[:] = sorted(name for name in folders if name != "CMakeFiles")
        for path in (Path(folder, name) for name in sorted(names)):
            for entries in _fat_binaries(path):
                usable = [(code.kind, code.architecture) for code in entries if code.architecture <= card]
                is_ready = any(kind == MACHINE_CODE and built // 10 == card // 10 for kind, built in usable)
                if not is_ready and any(kind == PTX for kind, _ in usable):
                    return path.relative_to(tree)
    return None


def _fat_binaries(path: Path) -> Iterator[list[Code]]:
    if path.is_symlink() or not path.is_file():
        return
    with open(path, "rb") as file:
        if file.read(4) != b"\x7fELF":
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            yield from fat_binaries(data)
