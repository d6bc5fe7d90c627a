"""LLVM from conda-forge: its libraries, headers, CMake files and programs."""

from __future__ import annotations

from pathlib import Path

from labs.tools.runtime import note_runtime_needs, prefix_wiring
from labs.tools.tool import CondaTool, Wiring


class Llvm(CondaTool):
    package = "llvmdev"
    version_command = "llvm-config --version"
    smoke_test = """
test -f "$(llvm-config --includedir)/llvm/IR/Module.h"
test -f "$(llvm-config --cmakedir)/LLVMConfig.cmake"
"""

    def finish(self, tree: Path) -> None:
        note_runtime_needs(tree)

    def wiring(self) -> Wiring:
        return prefix_wiring(self)
