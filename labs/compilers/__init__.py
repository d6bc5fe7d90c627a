"""One description of each compiler, and what follows from them. A new one is a file here and a line below."""

from __future__ import annotations

import re
from collections.abc import Iterable

from labs.compilers.clang import CLANG
from labs.compilers.description import Compiler
from labs.compilers.gcc import GCC
from labs.compilers.hipcc import HIPCC
from labs.compilers.intel import INTEL
from labs.compilers.msvc import MSVC
from labs.compilers.nvcc import NVCC
from labs.model.text import file_name

__all__ = ["CLANG", "GCC", "MSVC", "NVCC", "Compiler"]

COMPILERS = (
    GCC,
    CLANG,
    NVCC,
    MSVC,
    INTEL,
    HIPCC,
)

SYSTEM_DRIVERS = {"c": "cc", "c++": "c++"}
"""The names that stand for whichever compiler is the default."""
DRIVERS = {
    each.tool: (each.drivers["c"], each.drivers["c++"])
    for each in COMPILERS
    if each.tool and "c" in each.drivers and each is not MSVC
}
"""The tools that can be a Linux recipe's `compiler`, with their C and C++ drivers."""


def names_pattern(names: Iterable[str]) -> str:
    """A pattern with no groups for these programs, each with any version and .exe after its name."""
    either = "|".join(map(re.escape, sorted(set(names), key=lambda name: (-len(name), name))))
    return rf"(?:{either})(?:-\d[\d.]*(?<!\.))?(?:\.exe)?"


ALL_DRIVERS = (*SYSTEM_DRIVERS.values(), *(name for each in COMPILERS for name in each.all_drivers))
DRIVER = names_pattern(ALL_DRIVERS)
"""A pattern for any driver's name, such as g++-12. A folder or a target, as in arm-none-eabi-, may come first."""
HELPER = names_pattern(name for each in COMPILERS for name in each.helpers)
"""A pattern for any program that a driver starts, such as cc1plus or ptxas."""
SOURCE_SUFFIX = r"\.(?:c|cc|cpp|cxx|cp|c\+\+|C|ii?|cu|mm?|[sS]|[fF](?:or|77|90|95|03|08)?)"
"""A pattern for how the name of a file that a driver compiles ends."""


def driver_name(program: str) -> str | None:
    """The plain name of a driver: "g++" for /usr/bin/x86_64-linux-gnu-g++-12. None for any other program."""
    found = re.fullmatch(rf"(?:[\w.]+-)*?({DRIVER})", file_name(program))
    return re.sub(r"(?:-[\d.]+)?(?:\.exe)?$", "", found[1], count=1) if found else None


def compiler_of(program: str) -> Compiler | None:
    """The compiler that a driver belongs to, by its name or path. cc and c++ count as GCC's."""
    name = driver_name(program)
    if name in SYSTEM_DRIVERS.values():
        return GCC
    return next((each for each in COMPILERS if name in each.all_drivers), None)


def compiler_for(tool: str | None) -> Compiler | None:
    """The compiler that a key of [toolchain] provides."""
    return next((each for each in COMPILERS if tool and each.tool == tool), None)


def identify(text: str) -> tuple[Compiler, str] | None:
    """The compiler and version in what a driver printed of itself."""
    # Those that are built on Clang print its banner after their own.
    for each in reversed(COMPILERS):
        if found := re.search(each.banner, text, re.MULTILINE):
            return each, found[1]
    return None


def counterpart(driver: str, tool: str | None) -> str:
    """A tool's driver for the same language as `driver`: clang++ for g++ or c++. `driver` if it has none."""
    for names in (tuple(SYSTEM_DRIVERS.values()), *DRIVERS.values()):
        if tool in DRIVERS and driver in names:
            return DRIVERS[tool][names.index(driver)]
    return driver
