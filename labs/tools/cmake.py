"""CMake from conda-forge."""

from __future__ import annotations

from pathlib import Path

from labs.tools import finishing
from labs.tools.tool import CondaTool


class Cmake(CondaTool):
    package = "cmake"
    version_command = "cmake --version"
    smoke_test = """
printf 'cmake_minimum_required(VERSION 3.5)\\nproject(hello NONE)\\n' > CMakeLists.txt
cmake .
cmake --build .
"""

    def finish(self, tree: Path) -> None:
        finishing.keep_programs(tree, lambda name: name in ("cmake", "ctest", "cpack", "ccmake"))
        finishing.hide_dependencies(tree)
