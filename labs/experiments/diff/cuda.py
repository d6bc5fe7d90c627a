"""What changed in a CUDA build: which kernels, or nothing but the process id that nvcc leaves in every object."""

from __future__ import annotations

import hashlib
import io
import mmap
import os
import re
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import IO, Any

from msgspec import Struct

from labs.engines.gpu_code import MACHINE_CODE, PTX, fat_binaries
from labs.experiments.diff import archives
from labs.experiments.diff.result import Detail
from labs.experiments.diff.strings import demangled, listed_symbols, start_of

PROCESS_ID = re.compile(rb"tmpxft_[0-9a-f]{8}_")

_ELF = b"\x7fELF"
# The attributes of a cubin's .nv.info. Each has a format, a name and a size; these then have a symbol and a value.
_SIZED, _REGISTERS, _FRAME_SIZE = 4, 0x2F, 0x11
_PTX_FUNCTION = re.compile(rb"(?ms)^(?:\.\w+ )*\.entry (\w+)(.*?)^}")
_ANONYMOUS = re.compile(r"(?<=_ZN)(\d+)(_GLOBAL__N_.*)")
# GCC orders these by a hash of each string, so the id in one of them moves the others.
_DEBUG_STRINGS = (".debug_str", ".debug_line_str")
_MOST_KERNELS = 500


class _Kernel(Struct, frozen=True, order=True):
    digest: str
    registers: int | None = None
    """None for PTX, which has none assigned yet."""
    frame: int = 0
    """The bytes of local memory that each thread has for spilled registers and local arrays."""
    shared: int = 0
    """Static shared memory in bytes, or -1 where only the device linker will know it."""


_Kernels = dict[str, dict[str, set[_Kernel]]]
"""By name and then by architecture. The files of one library may each have their own copy."""


def differ_only_in_process_id(a: IO[bytes], b: IO[bytes]) -> bool:
    if max(os.fstat(file.fileno()).st_size for file in (a, b)) > archives.MOST_BYTES:
        return False
    one, other = (start_of(file, archives.MOST_BYTES) for file in (a, b))
    if PROCESS_ID.findall(one) == PROCESS_ID.findall(other):
        return False
    return list(_parts_without_process_id(one)) == list(_parts_without_process_id(other))


def _parts_without_process_id(data: bytes) -> Iterator[object]:
    """Take a file apart as far as is needed, since the id changes checksums and the size of what is packed."""
    from elftools.elf.elffile import ELFFile

    if data.startswith(archives.AR):
        for member in archives.ar_members(io.BytesIO(data)):
            yield member.name, member.time, member.attributes
            yield from _parts_without_process_id(member.data)
    elif data.startswith(_ELF):
        parsed: Any = ELFFile(io.BytesIO(data))
        yield parsed["e_flags"], parsed["e_entry"], parsed.num_sections() or _without_process_id(data)
        for section in parsed.iter_sections():
            yield _without_process_id(section.name.encode()), section["sh_flags"], section["sh_addr"]
            if section["sh_type"] == "SHT_NOBITS":
                yield section["sh_size"]
            elif section.data_size > archives.MOST_BYTES:
                yield object()  # which equals nothing
            elif section.name in _DEBUG_STRINGS:
                yield sorted(map(_without_process_id, section.data().split(b"\0")))
            elif section["sh_type"] == "SHT_RELA" and section.name.startswith(".rela.debug_"):
                yield from _debug_relocations(parsed, section)
            elif section.name != ".note.gnu.build-id":
                yield from _section_parts(section.name, section.data())
    else:
        yield _without_process_id(data)


def _debug_relocations(parsed: Any, section: Any) -> Iterator[object]:
    """Each relocation, with the string that it points to in the place of that string's offset."""
    symbols = parsed.get_section(section["sh_link"])
    tables = {
        number: each.data() for number, each in enumerate(parsed.iter_sections()) if each.name in _DEBUG_STRINGS
    }
    for relocation in section.iter_relocations():
        symbol = symbols.get_symbol(relocation["r_info_sym"])
        target = relocation["r_addend"]
        if (strings := tables.get(symbol["st_shndx"])) is not None:
            start = symbol["st_value"] + target
            target = _without_process_id(strings[start : strings.find(b"\0", start)])
        yield relocation["r_offset"], relocation["r_info"], target


def _section_parts(name: str, data: bytes) -> Iterator[object]:
    codes = [code for entries in fat_binaries(data) for code in entries] if "fatbin" in name else []
    for code in codes:
        yield code.kind, code.architecture, code.flags, _without_process_id(code.read(data))
    if not codes:
        yield _without_process_id(data)


def _without_process_id(data: bytes) -> bytes:
    return hashlib.sha256(PROCESS_ID.sub(b"tmpxft_", data)).digest()


def changed_kernels(a: IO[bytes], b: IO[bytes]) -> list[Detail]:
    """List the kernels whose code differs, with what they use on each side. Those whose use changed come first."""
    old, new = _kernels_in(a), _kernels_in(b)
    sides = (("added", new.keys() - old.keys()), ("removed", old.keys() - new.keys()))
    found = [Detail(f"kernels {how}: {listed_symbols(sorted(names))}") for how, names in sides if names]
    changed = []
    for name in sorted(old.keys() & new.keys()):
        pairs = [(one, one) for one in old[name] if one in new[name]] or [(max(old[name]), max(new[name]))]
        for one, other in pairs:
            gone, come = old[name][one] - new[name][other], new[name][other] - old[name][one]
            if gone or come:
                before, after = max(gone or old[name][one]), max(come or new[name][other])
                target = one if one == other else f"{one} -> {other}"
                changed.append((_uses(before) == _uses(after), name, target, before, after))
    changed.sort(key=lambda row: row[0])
    for _, name, target, before, after in changed[:_MOST_KERNELS]:
        found.append(Detail(f"kernel {demangled(name)} ({target}): {_compared(before, after)}"))
    if len(changed) > _MOST_KERNELS:
        found.append(Detail(f"and {len(changed) - _MOST_KERNELS} more changed kernels"))
    if old and old == new:
        found.append(Detail("no kernel's code changed"))
    return found


def _uses(kernel: _Kernel) -> tuple[int | None, int, int]:
    return kernel.registers, kernel.frame, kernel.shared


def _compared(a: _Kernel, b: _Kernel) -> str:
    if a.registers is None or b.registers is None:
        return "its PTX changed" if a.registers == b.registers else "one side has only PTX"
    shared = " -> ".join("not linked yet" if side.shared < 0 else f"{side.shared} B" for side in (a, b))
    return (
        f"registers {a.registers} -> {b.registers}, spills and stack {a.frame} -> {b.frame} B, "
        f"shared memory {shared}"
    )


def _kernels_in(file: IO[bytes]) -> _Kernels:
    found: _Kernels = defaultdict(lambda: defaultdict(set))
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for entries in fat_binaries(data):
            kind = MACHINE_CODE if any(code.kind == MACHINE_CODE for code in entries) else PTX
            read, prefix = (_in_cubin, "sm") if kind == MACHINE_CODE else (_in_ptx, "compute")
            for code in (code for code in entries if code.kind == kind):
                for name, kernel in read(code.read(data)):
                    # nvcc's names for what is static or anonymous have a hash of other things in the file.
                    name = re.sub(r"^__nv_static_\d+_.*?_(?=_Z)", "", name)
                    name = _ANONYMOUS.sub(lambda named: f"12_GLOBAL__N_1{named[2][int(named[1]) :]}", name)
                    found[name][f"{prefix}_{code.architecture}"].add(kernel)
    return found


def _in_ptx(text: bytes) -> Iterator[tuple[str, _Kernel]]:
    for name, body in _PTX_FUNCTION.findall(text):
        # Labels are numbered by the function's place in its file.
        code = re.sub(rb"BB\d+_", b"", body.replace(name, b""))
        yield name.decode(), _Kernel(hashlib.sha256(code).hexdigest())


def _in_cubin(cubin: bytes) -> Iterator[tuple[str, _Kernel]]:
    from elftools.elf.elffile import ELFFile

    parsed: Any = ELFFile(io.BytesIO(cubin))
    sections = {section.name: section for section in parsed.iter_sections()}
    if ".nv.info" not in sections:
        return
    symbols = sections[".symtab"]
    values = {(symbols.get_symbol(at).name, what): value for what, at, value in _attributes(sections[".nv.info"])}
    for name in (name.removeprefix(".text.") for name in sections if name.startswith(".text.")):
        # Large literals are in a constant bank of the kernel's own.
        code = b"".join(sections[s].data() for s in (f".text.{name}", f".nv.constant2.{name}") if s in sections)
        own = sections.get(f".nv.shared.{name}")
        shared = -1 if ".nv_debug.shared" in sections and parsed["e_type"] == "ET_REL" else 0
        shared = shared if own is None else own["sh_size"]
        registers, frame = values.get((name, _REGISTERS), 0), values.get((name, _FRAME_SIZE), 0)
        yield name, _Kernel(hashlib.sha256(code).hexdigest(), registers, frame, shared)


def _attributes(section: Any) -> Iterator[tuple[int, int, int]]:
    data, place = section.data(), 0
    while place < len(data):
        form, what, size = struct.unpack_from("<BBH", data, place)
        if form == _SIZED and what in (_REGISTERS, _FRAME_SIZE):
            symbol, value = struct.unpack_from("<II", data, place + 4)
            yield what, symbol, value
        place += 4 + (size if form == _SIZED else 0)
