"""CMake from conda-forge."""

from __future__ import annotations

from pathlib import Path

from labs import guest
from labs.inputs import conda
from labs.model.lock import Entry
from labs.store.context import Context
from labs.tools import layer_edit
from labs.tools.roots.root import DEFAULT_ROOT_MARK
from labs.tools.tool import CondaTool


class Cmake(CondaTool):
    package = "cmake"
    revision = 2
    version_command = "cmake --version"
    smoke_test = guest.text("checks/cmake.sh")

    def solve(self, ctx: Context, version: str) -> Entry:
        entry = super().solve(ctx, version)
        if any(file.name.startswith("libstdcxx") for file in entry.files):
            return entry
        # The oldest builds take the C++ run time for granted.
        specs = [f"cmake=={version}", "libstdcxx-ng", "libgcc-ng"]
        return conda.solve(ctx, f"cmake {version}", specs, platform=self.platform)

    def finish(self, tree: Path) -> None:
        layer_edit.keep_programs(tree, lambda name: name in ("cmake", "ctest", "cpack", "ccmake"))
        layer_edit.hide_dependencies(tree)
        prefer_lib(tree)


def prefer_lib(tree: Path) -> None:
    """Have any CMake in the layer pick "lib" over "lib64" in the default root, as the layers themselves do.

    It does that only on the distributions that it knows, and the root must not pass for one of those.
    """
    known = 'EXISTS "/etc/arch-release"'
    for folder in layer_edit.names(tree, "share"):
        for module in ("GNUInstallDirs", "FindPkgConfig") if folder.startswith("cmake-") else ():
            path = f"share/{folder}/Modules/{module}.cmake"
            if known in (text := layer_edit.read(tree, path)):
                layer_edit.write(tree, path, text.replace(known, f'({known} OR EXISTS "{DEFAULT_ROOT_MARK}")'))
