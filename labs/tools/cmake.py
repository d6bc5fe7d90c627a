"""CMake from conda-forge."""

from __future__ import annotations

from pathlib import Path

from labs.inputs import conda
from labs.model.lock import Entry
from labs.store.context import Context
from labs.tools import layer_edit
from labs.tools.tool import CondaTool


class Cmake(CondaTool):
    package = "cmake"
    version_command = "cmake --version"
    smoke_test = """
printf 'cmake_minimum_required(VERSION 3.5)\\nproject(hello NONE)\\n' > CMakeLists.txt
cmake . -DCMAKE_MAKE_PROGRAM=/usr/bin/env  # an image need not have make
"""

    def solve(self, ctx: Context, version: str) -> Entry:
        entry = super().solve(ctx, version)
        if any(file.name.startswith("libstdcxx") for file in entry.files):
            return entry
        # The oldest builds take the C++ run time for granted.
        return conda.solve(ctx, f"cmake {version}", [f"cmake=={version}", "libstdcxx-ng", "libgcc-ng"])

    def finish(self, tree: Path) -> None:
        layer_edit.keep_programs(tree, lambda name: name in ("cmake", "ctest", "cpack", "ccmake"))
        layer_edit.hide_dependencies(tree)
