"""The tools that lab knows how to set up. Any other name in [toolchain] is a plain conda-forge package."""

from __future__ import annotations

from labs.tools.binutils import Binutils
from labs.tools.clang import Clang
from labs.tools.cmake import Cmake
from labs.tools.cuda.toolkit import Cuda
from labs.tools.gcc import Gcc
from labs.tools.llvm import Llvm
from labs.tools.tool import CondaTool

WIRED: dict[str, type[CondaTool]] = {
    "gcc": Gcc,
    "clang": Clang,
    "cuda": Cuda,
    "cmake": Cmake,
    "binutils": Binutils,
    "llvm": Llvm,
}
