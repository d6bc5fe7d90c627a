"""A Windows recipe's tools, for Windows containers or for Wine."""

from __future__ import annotations

from collections.abc import Collection

from msgspec.structs import replace

from labs.model.errors import LabError, UsageError, did_you_mean
from labs.model.recipe import Recipe, ToolSpec
from labs.model.versions import version_key
from labs.store.context import Context
from labs.tools.validation import check_options
from labs.tools.windows.build_tools import BuildTools
from labs.tools.windows.cuda import CudaForMsbuild, InstalledCuda, UnpackedCuda, has_archives
from labs.tools.windows.msvc import UnpackedMsvc, WindowsSdk
from labs.tools.windows.programs import Llvm, Python, Rust
from labs.tools.windows.tool import WindowsTool
from labs.tools.windows.wheels import Cmake, Ninja
from labs.tools.windows.zig import WineSdk, Zig

# The slowest to install come first: in a Windows container, changing a tool rebuilds its image and those after it.
TOOLS: dict[str, type[WindowsTool]] = {
    "msvc": BuildTools,
    "cuda": InstalledCuda,
    "clang": Llvm,
    "llvm": Llvm,
    "rust": Rust,
    "python": Python,
    "zig": Zig,
    "cmake": Cmake,
    "ninja": Ninja,
}
_DRIVERS = {"msvc": "cl", "clang": "clang-cl", "llvm": "clang-cl", "zig": "clang-cl"}


def tool_class(name: str) -> type[WindowsTool]:
    if name not in TOOLS:
        raise UsageError(f"lab has no tool {name!r} for Windows.", did_you_mean(name, TOOLS))
    return TOOLS[name]


def windows_versions(ctx: Context, name: str) -> list[str]:
    """Oldest first: those in lab's tables, and those that the maker lists if it can be asked."""
    kind = tool_class(name)
    try:
        published = kind.published_versions(ctx)
    except LabError as error:
        if not kind.versions():
            raise
        published = []
        ctx.observer.warn(f"Newer versions of {name} may be left out. {error.cause}")
    return sorted({*kind.versions(), *published}, key=version_key)


class WindowsToolchain:
    def __init__(self, recipe: Recipe, *, for_wine: bool = False, locked: Collection[str] = ()) -> None:
        """`locked` are the lock's keys."""
        self.recipe, self.for_wine, specs = recipe, for_wine, recipe.tools
        self.compiler = recipe.compiler or ("zig" if "zig" in specs else None)
        _check(recipe)
        if "cuda" in specs and {"clang", "llvm"} & specs.keys():  # Clang always includes a header of cuRAND
            specs["cuda"] = replace(specs["cuda"], components=(*specs["cuda"].components, "curand"))
        if for_wine and "cmake" in specs:
            specs.setdefault("ninja", ToolSpec())
        tools = [tool for name in TOOLS if name in specs for tool in self._tools(name, specs[name], locked)]
        self.tools = {tool.name: tool for tool in tools}
        for tool in tools:
            tool.arguments(), tool.request

    def _tools(self, name: str, spec: ToolSpec, locked: Collection[str]) -> list[WindowsTool]:
        """The tool, with what it cannot work without."""
        if name == "msvc" and self.for_wine:
            msvc = UnpackedMsvc(name, spec)
            return [msvc, WindowsSdk(msvc)]
        if name == "zig":
            return [WineSdk(), Zig(name, spec)]
        if name == "cuda" and has_archives(spec.version):
            cuda = UnpackedCuda(name, spec)
            if self.for_wine:
                return [cuda]
            if cuda.request in locked or InstalledCuda(name, spec).request not in locked:
                return [cuda, CudaForMsbuild(cuda)]
        return [TOOLS[name](name, spec)]

    def setup(self) -> list[str]:
        return [line for tool in self.tools.values() for line in tool.setup()]

    def variables(self) -> dict[str, str]:
        driver = _DRIVERS.get(self.compiler or "")
        found = {"CC": driver, "CXX": driver} if driver else {}
        if self.for_wine and "cmake" in self.tools:
            # Plain Ninja passes over --config, and would build Debug where Release was asked for.
            found["CMAKE_GENERATOR"] = "Ninja Multi-Config" if self.recipe.mentions("--config") else "Ninja"
        return found

    def warnings(self) -> list[str]:
        scripts = "\n".join([*(step.run for step in self.recipe.steps), *self.recipe.env.values()])
        return [text for tool in self.tools.values() for text in tool.warnings(self.tools, scripts)]


def _check(recipe: Recipe) -> None:
    specs = recipe.tools
    for name, spec in specs.items():
        check_options(name, spec, tool_class(name).options, " on Windows")
        if TOOLS[name].needs_msvc and "msvc" not in specs:
            raise UsageError(
                f"On Windows, {name} needs MSVC's headers and libraries.", "Add msvc under [toolchain]."
            )
    if {"clang", "llvm"} <= specs.keys():
        raise UsageError("On Windows, clang and llvm are the same installer.", "Keep one of them.")
    if {"zig", "msvc"} <= specs.keys():
        raise UsageError("zig is a stand-in for msvc, with headers of its own.", "Keep one of them: --set msvc=")
    if recipe.compiler not in (None, *_DRIVERS):
        raise UsageError(f"{recipe.compiler} is not a C compiler.", did_you_mean("", _DRIVERS))
