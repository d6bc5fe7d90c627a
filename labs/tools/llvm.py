"""LLVM from conda-forge: its libraries, headers, CMake files and programs."""

from __future__ import annotations

from pathlib import Path

from labs.tools import layer_edit
from labs.tools.environment import ToolEnvironment
from labs.tools.runtime import note_runtime_needs, prefix_environment
from labs.tools.tool import CondaTool, ToolContext


class Llvm(CondaTool):
    package = "llvmdev"
    revision = 2
    version_command = "llvm-config --version"
    smoke_test = """
test -f "$(llvm-config --includedir)/llvm/IR/Module.h"
test -f "$(llvm-config --cmakedir)/LLVMConfig.cmake"
"""

    def finish(self, tree: Path) -> None:
        note_runtime_needs(tree)

    def environment(self, context: ToolContext) -> ToolEnvironment:
        """It has a zlib and the like, for its CMake files to find. Those that the recipe names go first."""
        own, packages = prefix_environment(self), context.tools.get("packages")
        if not (packages and packages.layer) or "llvm" in layer_edit.names(packages.layer.path, "include"):
            return own
        theirs = prefix_environment(packages)
        search = {name: (*theirs.search[name], *parts) for name, parts in own.search.items()}
        return ToolEnvironment(
            search={**search, "PATH": own.search["PATH"]},
            links={name: path for name, path in own.links.items() if name not in theirs.links},
        )
