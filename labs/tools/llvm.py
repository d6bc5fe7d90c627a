"""LLVM from conda-forge: its libraries, headers, CMake files and programs."""

from __future__ import annotations

import re
from pathlib import Path

from labs import guest
from labs.inputs import conda
from labs.model.plan import Layer
from labs.store.context import Context
from labs.tools import layer_edit
from labs.tools.environment import ToolEnvironment
from labs.tools.private_libraries import hide_from_builds
from labs.tools.runtime import note_runtime_needs, prefix_environment, system_libraries
from labs.tools.tool import CondaTool, ToolContext


class Llvm(CondaTool):
    package = "llvmdev"
    revision = 2
    version_command = "llvm-config --version"
    smoke_test = guest.text("checks/llvm.sh")

    def finish(self, tree: Path) -> None:
        note_runtime_needs(tree)

    def install(self, ctx: Context, context: ToolContext) -> Layer:
        """Install LLVM, hiding a library that only came along with it, such as zlib, if the root has its own."""
        if not context.shares_root:
            return super().install(ctx, context)
        root, packages = context.root_layers[0].path, conda.descriptions(ctx, self.entry)
        shadowing = sorted(
            name
            for name, package in packages.items()
            if not re.match("(lib)?llvm", name)
            and any(
                layer_edit.locate(root, f"/usr/{path}") for path in package.paths if path.startswith("include/")
            )
        )

        def finish(tree: Path) -> None:
            for name in shadowing:
                hide_from_builds(tree, packages[name])
            self.finish(tree)

        revision = (self.revision, *shadowing) if shadowing else self.revision
        return conda.layer(ctx, self.entry, self.mount_point, str(self), finish, revision)

    def environment(self, context: ToolContext) -> ToolEnvironment:
        """LLVM's environment. Its CMake files find its own zlib and the like, after any that the recipe names."""
        own, packages = prefix_environment(self), context.tools.get("packages")
        if context.shares_root:
            del own.search["LD_RUN_PATH"]
            in_root = system_libraries(context.root_layers[0], self.platform)
            for name in in_root.keys() & {link.removeprefix("lib/") for link in own.links if "LLVM" not in link}:
                del own.links[f"lib/{name}"]
        if not (packages and packages.layer) or "llvm" in layer_edit.names(packages.layer.path, "include"):
            return own
        theirs = prefix_environment(packages)
        search = {name: (*theirs.search[name], *parts) for name, parts in own.search.items()}
        return ToolEnvironment(
            search={**search, "PATH": own.search["PATH"]},
            links={name: path for name, path in own.links.items() if name not in theirs.links},
        )
