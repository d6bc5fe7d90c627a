"""Messages that may mean that lab's container lacks something. Each is only a lead, for lab to check."""

from __future__ import annotations

import re
from typing import Literal

from labs.diagnostics.identity import subject_of
from labs.model.findings import Diagnostic

Shortage = Literal["32-bit libraries", "LTO plug-in"]

_NO_32_BITS = re.compile(
    r"gnu/stubs-32\.h|cannot find (?:-l(?:gcc(?:_s)?|c)|\w*crt\w+\.o)\b|crt\w+\.o.*(?:incompatible|wrong format)"
)
_NO_ROOM = rb"(?:No space left on device|Disk quota exceeded|not enough space on the disk)"
# These reserve a whole file at once, and so fail while there is still room. None of them tests its own errors.
_TOOL_HAS_NO_ROOM = re.compile(
    rb"(?!.*/dev/full).*(?:\b(?:ld|lld|gold|mold|fallocate|objcopy|strip):|fatal error)"
)


def shortage_in(error: Diagnostic) -> Shortage | None:
    if _NO_32_BITS.search(error.message):
        return "32-bit libraries"
    return "LTO plug-in" if "LLVMgold.so" in error.message else None


def is_of_the_cxx_library(error: Diagnostic) -> bool:
    """Whether a link lacks a symbol that any C++ library defines."""
    subject = subject_of(error)
    names = ("std::", "operator new", "operator delete", "__cxa_", "__gxx_")
    return subject.family == "undefined symbol" and subject.name.startswith(names)


def tool_had_no_memory(output: bytes) -> bool:
    """Windows kills nothing at a memory limit: an allocation fails, and the compiler or linker says so."""
    return bool(re.search(rb"error (C1002|C1060|LNK1102) ?:|LLVM ERROR: out of memory", output))


def tool_had_no_room(log_end: bytes) -> Literal["disk", "quota"] | None:
    """What a compiler or linker says that it ran out of, as it wrote its output."""
    lines = re.findall(rb"(?m)^.{0,1000}?" + _NO_ROOM, log_end) if re.search(_NO_ROOM, log_end) else ()
    said = next(filter(_TOOL_HAS_NO_ROOM.match, lines), None)
    return None if said is None else "quota" if b"quota" in said else "disk"
