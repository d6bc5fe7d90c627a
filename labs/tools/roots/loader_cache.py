"""/etc/ld.so.cache for the default root, which is made without running anything."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterable

_HEADER, _ENTRY = struct.Struct("<20sIIB19x"), struct.Struct("<III12x")
_LITTLE_ENDIAN = 2
_X86_64_LIBRARY = 0x0303


def loader_cache(libraries: Iterable[str]) -> bytes:
    """The cache as ldconfig writes it, for libraries whose file names are their sonames."""
    paths = sorted(libraries, key=_order, reverse=True)
    start, entries, strings = _HEADER.size + len(paths) * _ENTRY.size, b"", b""
    for path in paths:
        at = start + len(strings)
        entries += _ENTRY.pack(_X86_64_LIBRARY, at + path.rindex("/") + 1, at)
        strings += path.encode() + b"\0"
    return _HEADER.pack(b"glibc-ld.so.cache1.1", len(paths), len(strings), _LITTLE_ENDIAN) + entries + strings


def _order(path: str) -> list[tuple[bool, int]]:
    """The loader's binary search reads digits as numbers, and puts them after any other character."""
    parts = re.findall(r"\d+|.", path.rpartition("/")[2])
    return [(part.isdigit(), int(part) if part.isdigit() else ord(part)) for part in parts]
