"""A Windows recipe's tools, in the order of their images."""

from __future__ import annotations

from urllib.parse import urlsplit

from labs.model.errors import UsageError, did_you_mean
from labs.model.recipe import Recipe
from labs.tools.validation import check_options
from labs.tools.windows.cuda import Cuda
from labs.tools.windows.msvc import Msvc
from labs.tools.windows.programs import Cmake, Llvm, Ninja, Python, Rust
from labs.tools.windows.tool import WindowsTool

# The slowest to install come first: changing a tool rebuilds its own image and those after it.
TOOLS: dict[str, type[WindowsTool]] = {
    "msvc": Msvc,
    "cuda": Cuda,
    "clang": Llvm,
    "llvm": Llvm,
    "rust": Rust,
    "python": Python,
    "cmake": Cmake,
    "ninja": Ninja,
}
_DRIVERS = {"msvc": "cl", "clang": "clang-cl", "llvm": "clang-cl"}


def tool_class(name: str) -> type[WindowsTool]:
    if name not in TOOLS:
        raise UsageError(f"lab has no tool {name!r} for Windows containers.", did_you_mean(name, TOOLS))
    return TOOLS[name]


class WindowsToolchain:
    def __init__(self, recipe: Recipe) -> None:
        self.recipe, specs = recipe, recipe.tools
        for name, spec in specs.items():
            check_options(name, spec, tool_class(name).options, " on Windows")
            if TOOLS[name].needs_msvc and "msvc" not in specs:
                raise UsageError(
                    f"On Windows, {name} needs MSVC's headers and libraries.", "Add msvc under [toolchain]."
                )
        if {"clang", "llvm"} <= specs.keys():
            raise UsageError("On Windows, clang and llvm are the same installer.", "Keep one of them.")
        if recipe.compiler not in (None, *_DRIVERS):
            raise UsageError(f"{recipe.compiler} is not a C compiler.", did_you_mean("", _DRIVERS))
        self.tools = {name: kind(name, specs[name]) for name, kind in TOOLS.items() if name in specs}
        for tool in self.tools.values():
            tool.arguments()  # a wrong option is refused now, and not after an hour of installing

    def hosts(self) -> list[str]:
        """Where the installers come from."""
        return sorted({urlsplit(tool.installer().url).netloc for tool in self.tools.values()})

    def setup(self) -> list[str]:
        return [line for tool in self.tools.values() for line in tool.setup()]

    def variables(self) -> dict[str, str]:
        driver = _DRIVERS.get(self.recipe.compiler or "")
        return {"CC": driver, "CXX": driver} if driver else {}

    def warnings(self) -> list[str]:
        scripts = "\n".join([*(step.run for step in self.recipe.steps), *self.recipe.env.values()])
        return [text for tool in self.tools.values() for text in tool.warnings(self.tools, scripts)]
