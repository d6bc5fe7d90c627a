"""A Linux recipe's root and tools: resolved, installed and wired together."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from labs.inputs.access import Access
from labs.inputs.locker import Locker
from labs.model.errors import UsageError
from labs.model.plan import Layer
from labs.model.recipe import Recipe, ToolSpec
from labs.store.context import Context
from labs.store.parallel import in_parallel
from labs.tools.binutils import Binutils
from labs.tools.clang import Clang
from labs.tools.cmake import Cmake
from labs.tools.compiler import DRIVERS, default_compiler
from labs.tools.cuda import Cuda
from labs.tools.gcc import Gcc, Libstdcxx
from labs.tools.packages import Packages
from labs.tools.root import PackageRoot, Root
from labs.tools.tool import BIN_DIR, CondaTool, Tool, Wiring, Workshop

WIRED: dict[str, type[CondaTool]] = {
    "gcc": Gcc,
    "clang": Clang,
    "cuda": Cuda,
    "cmake": Cmake,
    "binutils": Binutils,
}
_COMPANIONS = {**WIRED, "libstdcxx": Libstdcxx}


class Toolchain:
    def __init__(self, recipe: Recipe, access: Access) -> None:
        self.recipe = recipe
        self.root = _root(recipe, access)
        self.root_layers: tuple[Layer, ...] = ()
        self.tools: dict[str, Tool] = {}
        requests = {}
        for name, spec in recipe.tools.items():
            if name == "msvc":
                raise UsageError("msvc needs a Windows container.", 'Add os = "windows" under [container].')
            kind = _kind(name, spec)
            _check_options(name, spec, kind.options if kind else ())
            if kind:
                self.tools[name] = kind(name, spec, self)
            else:
                requests[name] = spec.version
        if requests:
            self.tools["packages"] = Packages(requests, self)

    def resolve(self, ctx: Context, locker: Locker, workshop: Workshop) -> None:
        self.root.resolve(ctx, locker, workshop)
        pending = list(self.tools.values())
        for tool in pending:
            tool.resolve(ctx, locker, workshop)
            for name, spec in tool.companions().items():
                if name not in self.tools:
                    self.tools[name] = _COMPANIONS[name](name, spec, self)
                    pending.append(self.tools[name])

    @property
    def versions(self) -> dict[str, str]:
        """Of the tools that the recipe names, and of a compiler that came as a companion."""
        found = {name: version for tool in self.tools.values() for name, version in tool.versions.items()}
        return {name: found[name] for name in (*self.recipe.tools, *DRIVERS) if name in found}

    def install(self, ctx: Context, workshop: Workshop) -> None:
        def install(part: Root | Tool) -> None:
            if isinstance(part, Root):
                self.root_layers = part.install(ctx, workshop)
            else:
                part.layer = part.install(ctx, workshop)

        parts: list[Root | Tool] = [*self.tools.values(), self.root]
        in_parallel(ctx, install, parts, most=4)

    def drivers(self, compiler: str) -> tuple[str, str]:
        """The paths of a compiler's C and C++ drivers."""
        cc, cxx = (self.tools[compiler].program(name) for name in DRIVERS[compiler])
        return cc, cxx

    def with_companions(self, tool: Tool) -> list[Tool]:
        found = [tool]
        for member in found:
            found += [self.tools[name] for name in member.companions() if self.tools[name] not in found]
        return found

    def wiring(self, only: Iterable[Tool] | None = None) -> Wiring:
        """All the tools' wirings in one, or `only` some. What comes earlier is searched first."""
        tools = list(self.tools.values() if only is None else only)
        compilers = [tool.name for tool in tools if tool.name in DRIVERS]
        compiler = self.recipe.compiler if self.recipe.compiler in compilers else next(iter(compilers), None)
        first = (compiler, "libstdcxx" if compiler == "clang" else None)
        # Packages come last, as their dependencies may hold a program that a wired tool provides.
        tools.sort(key=lambda tool: (tool.name not in first, isinstance(tool, Packages), tool.name))
        wirings = [Wiring(search={"PATH": (BIN_DIR,)}), *(tool.wiring() for tool in tools), self.root.wiring()]
        if compiler:
            wirings.insert(0, default_compiler(*self.drivers(compiler)))
        return _joined(wirings)


def _root(recipe: Recipe, access: Access) -> Root:
    container = recipe.container
    if container.rootfs:
        from labs.tools.base_image import Tarball

        return Tarball(container.rootfs, container.rootfs_sha256, access)
    return PackageRoot()


def _kind(name: str, spec: ToolSpec) -> type[Tool] | None:
    """None for a plain package."""
    wired = WIRED.get(name)
    return (wired.for_spec(spec) if wired else None) or wired


def _joined(wirings: list[Wiring]) -> Wiring:
    joined = Wiring()
    for wiring in reversed(wirings):
        for name, parts in wiring.search.items():
            joined.search[name] = tuple(dict.fromkeys((*parts, *joined.search.get(name, ()))))
        joined.env.update(wiring.env)
        joined.files.update(wiring.files)
        joined.links.update(wiring.links)
    return joined


def _check_options(name: str, spec: ToolSpec, options: tuple[str, ...]) -> None:
    for key in msgspec.to_builtins(spec):
        if key not in ("version", *options):
            takes = f"It takes: {', '.join(('version', *options))}."
            raise UsageError(f"toolchain.{name} has no option {key!r}.", takes)
