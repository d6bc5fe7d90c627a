"""Releases that changed what a tool does by default, and the settings that bring the old behaviour back."""

from __future__ import annotations

from msgspec import Struct


class ChangedDefault(Struct, frozen=True):
    tool: str
    release: str
    sentence: str
    variable: str
    values: tuple[str, ...]
    """Together, in that variable, they undo the change."""


def _warnings(*names: str) -> tuple[str, ...]:
    return tuple(f"-Wno-error={name}" for name in names)


_OLD_C = ("implicit-function-declaration", "implicit-int")

CHANGED_DEFAULTS = (
    ChangedDefault("gcc", "16", "GCC 16 made C++20 the default.", "CXXFLAGS", ("-std=gnu++17",)),
    ChangedDefault("gcc", "15", "GCC 15 made C23 the default.", "CFLAGS", ("-std=gnu17",)),
    ChangedDefault(
        "gcc",
        "14",
        "GCC 14 made errors of several warnings about old C.",
        "CFLAGS",
        _warnings(*_OLD_C, "int-conversion", "incompatible-pointer-types", "return-mismatch"),
    ),
    ChangedDefault("gcc", "11", "GCC 11 made C++17 the default.", "CXXFLAGS", ("-std=gnu++14",)),
    ChangedDefault("gcc", "10", "GCC 10 made -fno-common the default.", "CFLAGS", ("-fcommon",)),
    ChangedDefault(
        "clang",
        "22",
        "Clang 22 made an error of incompatible pointer types in C.",
        "CFLAGS",
        _warnings("incompatible-pointer-types"),
    ),
    ChangedDefault(
        "clang",
        "16",
        "Clang 16 made errors of several warnings about old C.",
        "CFLAGS",
        _warnings(*_OLD_C, "incompatible-function-pointer-types"),
    ),
    ChangedDefault("clang", "16", "Clang 16 made C++17 the default.", "CXXFLAGS", ("-std=gnu++14",)),
    ChangedDefault(
        "clang",
        "15",
        "Clang 15 made an error of converting between integers and pointers in C.",
        "CFLAGS",
        _warnings("int-conversion"),
    ),
    ChangedDefault("clang", "11", "Clang 11 made -fno-common the default.", "CFLAGS", ("-fcommon",)),
    ChangedDefault(
        "lld",
        "17",
        "LLD 17 made an error of a symbol that a version script names and nothing defines.",
        "LDFLAGS",
        ("-Wl,--undefined-version",),
    ),
    ChangedDefault(
        "cmake",
        "4",
        "CMake 4 dropped the behaviour of versions before 3.5.",
        "CMAKE_POLICY_VERSION_MINIMUM",
        ("3.5",),
    ),
)
"""The newest of each tool comes first."""
