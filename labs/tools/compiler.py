"""What GCC and Clang have in common."""

from __future__ import annotations

from labs import guest
from labs.model.plan import FILES_DIR, TOOLS_DIR
from labs.tools.environment import ToolEnvironment

RUNTIME_DIR = f"{FILES_DIR}/lib"
"""Searched before a compiler's own run time. It is empty unless a package needs a newer libstdc++."""
RUNTIME_32_DIR = f"{FILES_DIR}/lib32"
"""A link to the 32-bit libraries of the root's own GCC, if it has them."""
GCC_DIR = f"{TOOLS_DIR}/gcc"
PACKAGES_DIR = f"{TOOLS_DIR}/packages"


def hello_world(cc: str, cxx: str) -> str:
    return guest.text("checks/compiler.sh", C_DRIVER=cc, CXX_DRIVER=cxx)


def default_compiler(cc: str, cxx: str) -> ToolEnvironment:
    """$CC, $CXX, cc and c++, from two absolute paths."""
    return ToolEnvironment(
        env={"CC": cc.rpartition("/")[2], "CXX": cxx.rpartition("/")[2]},
        links={"bin/cc": cc, "bin/c++": cxx},
    )


def sysroot_search(sysroot: str) -> dict[str, tuple[str, ...]]:
    """Search paths with which CMake's find_library(m) and find_path(pthread.h) find what the compiler uses."""
    if sysroot == "/":
        return {}
    return {
        "CMAKE_LIBRARY_PATH": (f"{sysroot}/usr/lib64", f"{sysroot}/usr/lib"),
        "CMAKE_INCLUDE_PATH": (f"{sysroot}/usr/include",),
    }
