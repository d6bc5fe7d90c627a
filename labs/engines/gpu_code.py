"""Whether the programs in a tree leave it to the driver to compile their kernels."""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterator
from pathlib import Path

from labs.store.folders import walk

# A fat binary, which nvcc and Clang embed in an object file, is this header and then a row of entries.
_MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)
_HEADER = struct.Struct("<8xQ")  # the size of the entries
_ENTRY = struct.Struct("<H2xIQ12xI")  # kind, size of its own header, size of its content, architecture
_PTX, _MACHINE_CODE = 1, 2


def needs_ptx(tree: Path, card: int) -> Path | None:
    """A file with kernels that a GPU of this architecture can run only once the driver has compiled their PTX."""
    for folder, folders, names in walk(tree):
        # CMake's own trial programs are not the project's.
        folders[:] = sorted(name for name in folders if name != "CMakeFiles")
        for path in (Path(folder, name) for name in sorted(names)):
            for entries in _fat_binaries(path):
                usable = [(kind, built) for kind, built in entries if built <= card]
                is_ready = any(kind == _MACHINE_CODE and built // 10 == card // 10 for kind, built in usable)
                if not is_ready and any(kind == _PTX for kind, _ in usable):
                    return path.relative_to(tree)
    return None


def _fat_binaries(path: Path) -> Iterator[list[tuple[int, int]]]:
    """For each, the kind and the architecture of its entries."""
    if path.is_symlink() or not path.is_file():
        return
    with open(path, "rb") as file:
        if file.read(4) != b"\x7fELF":
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            place = 0
            while 0 <= (place := data.find(_MAGIC, place)) <= len(data) - _HEADER.size:
                end = min(place + _HEADER.size + _HEADER.unpack_from(data, place)[0], len(data))
                place += _HEADER.size
                entries = []
                while place + _ENTRY.size <= end:
                    kind, header, content, architecture = _ENTRY.unpack_from(data, place)
                    entries.append((kind, architecture))
                    place = min(place + max(header + content, _ENTRY.size), end)
                yield entries
