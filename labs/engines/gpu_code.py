"""Which GPUs the programs in a tree hold machine code for."""

from __future__ import annotations

import mmap
import os
import struct
from collections.abc import Iterator
from pathlib import Path

# A fat binary, which nvcc and Clang embed in an object file, is this header and then a row of entries.
_MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)
_HEADER = struct.Struct("<8xQ")  # the size of the entries
_ENTRY = struct.Struct("<H2xIQ12xI")  # kind, size of its own header, size of its content, architecture
_MACHINE_CODE = 2


def has_machine_code(tree: Path, card: int) -> bool:
    """Whether any file has code that a GPU of this architecture runs as it is, with no PTX to compile."""
    for folder, folders, names in os.walk(tree):
        # CMake's own trial programs are not the project's.
        folders[:] = [name for name in folders if name != "CMakeFiles"]
        for name in names:
            if any(built // 10 == card // 10 and built <= card for built in _architectures(Path(folder, name))):
                return True
    return False


def _architectures(path: Path) -> Iterator[int]:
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
                while place + _ENTRY.size <= end:
                    kind, header, content, architecture = _ENTRY.unpack_from(data, place)
                    if kind == _MACHINE_CODE:
                        yield architecture
                    place = min(place + max(header + content, _ENTRY.size), end)
