"""What changed in a static library, a tar or zip archive, or a gzip file. Nothing is unpacked to disk."""

from __future__ import annotations

import gzip
import io
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from typing import IO

from msgspec import Struct

from labs.experiments.diff import elf
from labs.experiments.diff.result import Detail
from labs.experiments.diff.strings import listed, start_of

AR = b"!<arch>\n"
MOST_BYTES = 256 * 2**20
_MOST_MEMBERS = 100_000
_MOST_OPENED = 3

Inside = Callable[[bytes, bytes], list[Detail]]


class _Member(Struct, frozen=True):
    name: str
    data: bytes
    time: object
    attributes: object = None


class _TooLarge(Exception):
    pass


def compare(a: IO[bytes], b: IO[bytes], inside: Inside) -> list[Detail]:
    """Nothing, unless both are archives. `inside` compares two members."""
    try:
        if start_of(a, 2) == start_of(b, 2) == b"\x1f\x8b":
            return _gzip(a, b, inside)
        old, new = _members(a), _members(b)
    except _TooLarge:
        return [Detail(f"not opened: it unpacks to more than {MOST_BYTES >> 20} MiB or {_MOST_MEMBERS} members")]
    if not old or not new:
        return []
    shared = [name for name in old if name in new]
    changed = [name for name in shared if old[name].data != new[name].data]
    retimed = [name for name in shared if old[name].time != new[name].time]
    lists = {
        "members added": [name for name in new if name not in old],
        "members removed": [name for name in old if name not in new],
        "members changed": changed,
        "members with another owner or mode": [n for n in shared if old[n].attributes != new[n].attributes],
    }
    found = _lost_exports(old, new) if start_of(a, 8) == AR else []
    found += [Detail(f"{kind}: {listed(names)}") for kind, names in lists.items() if names]
    if retimed:
        found.append(Detail(f"members with another timestamp: {listed(retimed)}", "time"))
    if shared != [name for name in new if name in old]:
        found.append(Detail("members in another order", "order"))
    for name in changed[:_MOST_OPENED]:
        found += [Detail(f"{name}: {said.text}", said.clue) for said in inside(old[name].data, new[name].data)]
    return found or [Detail("the same members, packed or indexed otherwise")]


def _lost_exports(old: dict[str, _Member], new: dict[str, _Member]) -> list[Detail]:
    """Find what a static library no longer defines. A symbol may have moved to another member."""
    objects = [member.data for member in new.values() if member.data]
    if any(not data.startswith(b"\x7fELF") or b"__gnu_lto_slim" in data for data in objects):
        return []  # the symbols of an object made for link-time optimisation are not in its table
    sides: list[dict[str, bool]] = [{}, {}]
    for exports, members, others in zip(sides, (old, new), (new, old), strict=True):
        for name, member in members.items():
            if name not in others or others[name].data != member.data:
                exports |= elf.exports_of(io.BytesIO(member.data))
    sides[0].pop("__gnu_lto_slim", None)
    return elf.lost_exports(*sides)


def _gzip(a: IO[bytes], b: IO[bytes], inside: Inside) -> list[Detail]:
    is_retimed = start_of(a, 8)[4:] != start_of(b, 8)[4:]
    found = [Detail("another timestamp in the gzip header", "time")] if is_retimed else []
    one, other = (_bounded(gzip.GzipFile(fileobj=file, mode="rb").read) for file in (a, b))
    return found + (inside(one, other) if one != other else []) or [Detail("the same content, packed otherwise")]


def _bounded(read: Callable[[int], bytes]) -> bytes:
    data = read(MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise _TooLarge
    return data


def _members(file: IO[bytes]) -> dict[str, _Member]:
    magic = start_of(file, 8)
    reader = ar_members if magic == AR else _zip if magic.startswith(b"PK\3\4") else _tar
    found: dict[str, _Member] = {}
    seen: Counter[str] = Counter()
    size = 0
    for member in reader(file):
        seen[member.name] += 1  # a library holds a/util.o and b/util.o under one name
        found[member.name + (f" ({seen[member.name]})" if seen[member.name] > 1 else "")] = member
        size += len(member.data)
        if size > MOST_BYTES or len(found) > _MOST_MEMBERS:
            raise _TooLarge
    return found


def _tar(file: IO[bytes]) -> Iterator[_Member]:
    if tarfile.is_tarfile(file):
        file.seek(0)
        with tarfile.open(fileobj=file) as archive:
            for info in archive:
                content = archive.extractfile(info) if info.isfile() else None
                data = _bounded(content.read) if content else info.linkname.encode(errors="replace")
                yield _Member(info.name, data, info.mtime, (info.mode, info.uid, info.gid, info.uname, info.gname))


def _zip(file: IO[bytes]) -> Iterator[_Member]:
    with zipfile.ZipFile(file) as archive:
        for info in archive.infolist():
            with archive.open(info) as content:
                yield _Member(info.filename, _bounded(content.read), info.date_time, info.external_attr)


def ar_members(file: IO[bytes]) -> Iterator[_Member]:
    """GNU's and Microsoft's format: 60-byte headers, and long names in the member "//"."""
    file.seek(8)
    long_names = b""
    while header := file.read(60):
        name, size = header[:16].rstrip(), int(header[48:58])
        if not 0 <= size <= MOST_BYTES:
            raise _TooLarge
        data = file.read(size + size % 2)[:size]
        if name == b"//":
            long_names = data
            continue
        if name in (b"/", b"/SYM64/"):
            name, data = b"(symbol index)", b""  # it follows from the members, but has a time of its own
        elif name[1:].isdigit() and name.startswith(b"/"):
            name = re.split(rb"[\n\0]", long_names[int(name[1:]) :][:4096])[0]
        yield _Member(name.removesuffix(b"/").decode(errors="replace"), data, header[16:28], header[28:48])
