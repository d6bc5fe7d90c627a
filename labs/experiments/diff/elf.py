"""What changed in an ELF file: who built it, what it needs, its sections and its symbols."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Collection, Sequence
from typing import IO, Any

from msgspec import Struct

from labs.experiments.diff import strings
from labs.experiments.diff.result import Detail, changes
from labs.experiments.diff.strings import demangled, listed, listed_symbols, start_of

_DYNAMIC = {"DT_SONAME": "soname", "DT_RPATH": "rpath", "DT_RUNPATH": "runpath"}
_MOST_SYMBOLS = 50_000


class _Elf(Struct):
    facts: dict[str, str] = {}
    needed: list[str] = []
    versions: list[str] = []
    sections: dict[str, str] = {}
    """A digest of each one's content."""
    constants: bytes = b""
    symbols: dict[str, tuple[int, int]] = {}
    """The address and size of each that it defines."""
    imports: list[str] = []
    exports: dict[str, bool] = {}
    """The symbols that it offers to others, each with whether it is weak."""
    is_library: bool = False
    is_cut_short: bool = False


def compare(a: IO[bytes], b: IO[bytes]) -> list[Detail]:
    """Nothing, unless both are ELF files."""
    if not start_of(a, 4) == start_of(b, 4) == b"\x7fELF":
        return []
    old, new = _read(a), _read(b)
    found = lost_exports(old.exports, new.exports) if old.is_library else []
    found += [Detail(f"{c.name}: {c.a or 'none'} -> {c.b or 'none'}") for c in changes(old.facts, new.facts)]
    found += _added_and_removed("needed libraries", old.needed, new.needed)
    found += _added_and_removed("symbol versions needed", old.versions, new.versions)
    found += _added_and_removed("sections", list(old.sections), list(new.sections))
    if changed := [change.name for change in changes(old.sections, new.sections) if change.a and change.b]:
        changed.sort(key=lambda name: not name.startswith((".text", ".rodata", ".data", ".debug")))
        found.append(Detail(f"sections changed: {listed(changed)}"))
    if old.is_cut_short or new.is_cut_short:
        found.append(Detail(f"symbols not compared: a table has more than {_MOST_SYMBOLS}"))
    else:
        found += _symbols(old, new)
    # Another compiler pools its constants otherwise, and listing those would say nothing.
    if old.facts.get("built by") == new.facts.get("built by"):
        found += strings.embedded(old.constants, new.constants)
    return found


def _symbols(old: _Elf, new: _Elf) -> list[Detail]:
    found = _added_and_removed("symbols", list(old.symbols), list(new.symbols), listed_symbols)
    found += _added_and_removed("imported symbols", old.imports, new.imports, listed_symbols)
    growth = {name: new.symbols[name][1] - size for name, (_, size) in old.symbols.items() if name in new.symbols}
    resized = sorted(filter(growth.get, growth), key=lambda name: -abs(growth[name]))
    if resized:
        named = [f"{demangled(name)} {growth[name]:+} B" for name in resized]
        found.append(Detail(f"symbols resized: {listed(named)}"))
    one, other = (sorted(side.symbols, key=lambda name: (side.symbols[name][0], name)) for side in (old, new))
    return found or ([Detail("the same symbols in another order", "order")] if one != other else [])


def exports_of(file: IO[bytes]) -> dict[str, bool]:
    return _read(file).exports if start_of(file, 4) == b"\x7fELF" else {}


def lost_exports(old: dict[str, bool], new: Collection[str]) -> list[Detail]:
    """Name the symbols that are gone. Weak ones do not count: inline functions come and go with optimisation."""
    lost = sorted(name for name, is_weak in old.items() if not is_weak and name not in new)
    text = f"lost {len(lost)} exported symbol{'s' * (len(lost) != 1)}: {listed_symbols(lost)}"
    return [Detail(text, "lost-exports")] if lost else []


def _added_and_removed(
    kind: str, a: list[str], b: list[str], name_all: Callable[[Sequence[str]], str] = listed
) -> list[Detail]:
    sides = (("added", set(b) - set(a)), ("removed", set(a) - set(b)))
    return [Detail(f"{kind} {how}: {name_all(sorted(names))}") for how, names in sides if names]


def _read(file: IO[bytes]) -> _Elf:
    from elftools.elf.elffile import ELFFile

    parsed: Any = ELFFile(file)
    found = _Elf(facts={"machine": parsed.get_machine_arch()})
    is_program = any(segment["p_type"] == "PT_INTERP" for segment in parsed.iter_segments())
    found.is_library = parsed["e_type"] == "ET_DYN" and not is_program
    exporting = "SHT_SYMTAB" if parsed["e_type"] == "ET_REL" else "SHT_DYNSYM"
    for section in parsed.iter_sections():
        name, kind = section.name, section["sh_type"]
        # The stored bytes, as a compressed section may claim any size.
        file.seek(section["sh_offset"])
        size, digest = section["sh_size"], hashlib.sha256(found.sections.get(name, "").encode())
        data = b"" if kind == "SHT_NOBITS" else file.read(min(size, strings.MOST_BYTES))
        chunk, left = data, size
        while chunk:
            digest.update(chunk)
            left -= len(chunk)
            chunk = file.read(min(left, 2**20))
        found.sections[name] = f"{size} {digest.hexdigest()}"
        if name == ".comment":
            names = re.findall(r"[ -~]+", data.decode(errors="replace"))
            # The C library's start-up files leave their own compiler's name too.
            found.facts["built by"] = "; ".join(sorted(set(names)))
        elif name.startswith((".rodata", ".data", ".debug_str")) and len(found.constants) < strings.MOST_BYTES:
            found.constants += data + b"\0"
        elif kind == "SHT_DYNAMIC":
            for tag in section.iter_tags():
                if tag.entry.d_tag == "DT_NEEDED":
                    found.needed.append(tag.needed)
                elif key := _DYNAMIC.get(tag.entry.d_tag):
                    found.facts[key] = getattr(tag, key)
        elif kind == "SHT_GNU_verneed":
            found.versions += [version.name for _, versions in section.iter_versions() for version in versions]
        elif kind in ("SHT_SYMTAB", "SHT_DYNSYM"):
            _read_symbols(section, found, kind == exporting)
    return found


def _read_symbols(table: Any, found: _Elf, exports: bool) -> None:
    if table.num_symbols() > _MOST_SYMBOLS:
        found.is_cut_short = True
        if not exports:
            return
    for symbol in table.iter_symbols():
        name = symbol.name.partition("@")[0]
        if name and symbol["st_shndx"] == "SHN_UNDEF":
            found.imports.append(name)
            continue
        if name and exports and (binding := symbol["st_info"]["bind"]) != "STB_LOCAL":
            # Those without a type, such as _edata, come and go with the linker, and count as weak.
            found.exports[name] = binding != "STB_GLOBAL" or symbol["st_info"]["type"] == "STT_NOTYPE"
        if name and symbol["st_info"]["type"] not in ("STT_FILE", "STT_SECTION", "STT_NOTYPE"):
            found.symbols[name] = symbol["st_value"], symbol["st_size"]
