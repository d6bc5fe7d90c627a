"""A Linux recipe's root and tools: resolved, installed and wired together."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from labs.compilers import DRIVERS
from labs.inputs.access import Access
from labs.inputs.locker import Locker
from labs.model.errors import UsageError
from labs.model.plan import Layer
from labs.model.platform import LINUX
from labs.model.recipe import Recipe, ToolSpec
from labs.store.context import Context
from labs.store.parallel import in_parallel
from labs.tools.binutils import Binutils
from labs.tools.builder import ToolBuilder
from labs.tools.clang import Clang
from labs.tools.compiler import default_compiler
from labs.tools.environment import BIN_DIR, ToolEnvironment
from labs.tools.gcc import Gcc, Libstdcxx
from labs.tools.libcxx import Libcxx
from labs.tools.musl import MUSL_DIR, musl_environment
from labs.tools.origins import AptTool, BuiltTool
from labs.tools.packages import PlainPackages
from labs.tools.root_choice import RootChoice
from labs.tools.roots.root import PackageRoot, Root
from labs.tools.runtime import root_runtime_environment, runtime_environment
from labs.tools.substitutes import not_in_conda, substitute
from labs.tools.tool import CondaTool, Tool, ToolContext
from labs.tools.validation import check_options
from labs.tools.wine import Wine
from labs.tools.wired import WIRED

_COMPANIONS = {**WIRED, "libstdcxx": Libstdcxx, "libcxx": Libcxx}


class Toolchain:
    def __init__(self, recipe: Recipe, access: Access, builder: ToolBuilder) -> None:
        self.recipe, self.builder = recipe, builder
        self.root_layers: tuple[Layer, ...] = ()
        self.tools = _tools(recipe, ())
        self.choice = RootChoice(recipe, access)
        self.root: Root = self.choice.root(list(self.tools.values()))

    @property
    def context(self) -> ToolContext:
        return ToolContext(
            recipe=self.recipe,
            builder=self.builder,
            root=self.root,
            root_layers=self.root_layers,
            tools=dict(self.tools),
            shares_root=self.choice.is_shared,
            has_c_library=self.choice.has_c_library(self.root_layers),
        )

    def resolve(self, ctx: Context, locker: Locker) -> None:
        if missing := not_in_conda(ctx, locker, self.recipe):
            self.tools = _tools(self.recipe, missing)
        self.root = self.choice.resolve(ctx, locker, self.builder, list(self.tools.values()))
        pending = list(self.tools.values())
        for tool in pending:
            tool.resolve(ctx, self.context, locker)
            for name, spec in tool.companions().items():
                if name not in self.tools:
                    self.tools[name] = _COMPANIONS[name](name, spec, self.recipe)
                    pending.append(self.tools[name])
                elif (
                    name == "binutils"
                    and isinstance(tool, CondaTool)
                    and not isinstance(self.tools[name], Binutils)
                ):
                    raise UsageError(
                        f"conda-forge's {tool.name} works only with conda-forge's binutils.",
                        f"Take {tool.name} from apt or from a recipe too.",
                    )

    @property
    def versions(self) -> dict[str, str]:
        """The versions of the tools that the recipe names, and of a compiler that came as a companion."""
        found = {name: version for tool in self.tools.values() for name, version in tool.versions.items()}
        return {name: found[name] for name in (*self.recipe.tools, *DRIVERS) if name in found}

    def install(self, ctx: Context) -> None:
        def install(part: Root | Tool) -> None:
            if isinstance(part, Root):
                self.root_layers = (*part.install(ctx, self.builder), *self.builder.emulator())
            else:
                part.layer = part.install(ctx, self.context)

        # Those that only unpack go side by side. The others may need the root, and may need the whole machine.
        plain = [tool for tool in self.tools.values() if type(tool) in (*_COMPANIONS.values(), PlainPackages)]
        parts: list[Root | Tool] = [self.root, *plain]
        if self.choice.image or (self.choice.is_shared and "llvm" in self.tools):  # which then look at its files
            install(parts.pop(0))
        in_parallel(ctx, install, parts, most=8)
        for tool in self.tools.values():
            if tool not in plain:
                install(tool)
        packages = self.tools.get("packages")
        if isinstance(self.root, PackageRoot) and isinstance(packages, PlainPackages) and packages.layer:
            pinned = self.root.with_pinned(ctx, packages.layer, packages.requests)
            self.root_layers = (*pinned, *self.builder.emulator()) if pinned else self.root_layers

    @property
    def warnings(self) -> list[str]:
        return [text for tool in self.tools.values() for text in tool.warnings(self.context)]

    @property
    def places(self) -> set[str]:
        return {place for tool in self.tools.values() for place in tool.places}

    @property
    def built_from(self) -> dict[str, str]:
        """For each tool that a recipe builds, a digest of that recipe's inputs."""
        return {name: tool.build.key for name, tool in self.tools.items() if isinstance(tool, BuiltTool)}

    def layers(self, only: Iterable[Tool] | None = None) -> list[Layer]:
        """The layers of all the tools, or `only` some, with those that they borrow."""
        tools = list(self.tools.values() if only is None else only)
        found: dict[str, Layer] = {}
        for layer in (*(tool.layer for tool in tools), *(layer for tool in tools for layer in tool.borrowed)):
            if layer and layer not in self.root_layers:
                found.setdefault(layer.mount_point, layer)
        return list(found.values())

    def with_companions(self, tool: Tool) -> list[Tool]:
        found = [tool]
        for member in found:
            found += [self.tools[name] for name in member.companions() if self.tools[name] not in found]
        return found

    def environment(self, only: Iterable[Tool] | None = None) -> ToolEnvironment:
        """All the tools' environments in one, or `only` some. What comes earlier is searched first."""
        tools = list(self.tools.values() if only is None else only)
        compilers = [tool.name for tool in tools if tool.name in DRIVERS]
        compiler = self.recipe.compiler if self.recipe.compiler in compilers else next(iter(compilers), None)
        first = (compiler, "libstdcxx" if compiler == "clang" else None)
        # Packages come last, as their dependencies may hold a program that a wired tool provides.
        tools.sort(key=lambda tool: (tool.name not in first, isinstance(tool, PlainPackages), tool.name))
        environments = [
            ToolEnvironment(search={"PATH": (BIN_DIR,)}),
            *(tool.environment(self.context) for tool in tools),
            self.root.environment(),
        ]
        environments.insert(0, self._runtime_environment(tools))
        drivers = {name: self.context.drivers(name) for name in compilers}
        if self.recipe.container.libc == "musl" and only is None:  # each tool is checked as it is with glibc
            drivers, compiler = drivers or {"gcc": ("/usr/bin/gcc", "/usr/bin/g++")}, compiler or "gcc"
            clang = next((tool.layer for tool in tools if isinstance(tool, Clang)), None)
            environments.insert(0, musl_environment(drivers, self.recipe.platform, clang))
            drivers[compiler] = f"{MUSL_DIR}/bin/{DRIVERS[compiler][0]}", f"{MUSL_DIR}/bin/{DRIVERS[compiler][1]}"
        if compiler:
            environments.insert(0, default_compiler(*drivers[compiler]))
        return _joined(environments)

    def _runtime_environment(self, tools: list[Tool]) -> ToolEnvironment:
        has_own_sysroot = any(not tool.on_root for tool in tools if isinstance(tool, Gcc))
        is_built = any(tool.name == "gcc" and tool.spec.recipe for tool in tools)
        if self.choice.is_shared and not (has_own_sysroot or is_built):
            return root_runtime_environment(self.root_layers[0], tools, self.recipe.platform)
        return runtime_environment(self.root_layers[0], tools)


def _tools(recipe: Recipe, not_for_its_cpu: Collection[str]) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    requests = {}
    for name, asked in recipe.tools.items():
        if name == "msvc":
            raise UsageError("msvc needs a Windows container.", 'Add os = "windows" under [container].')
        spec = substitute(name, asked, recipe.platform) if name in not_for_its_cpu and name != "cmake" else asked
        kind = _kind(name, spec)
        if kind and name in ("packages", "libstdcxx", "libcxx"):
            raise UsageError(f"A tool from apt or from a recipe cannot be named {name!r}.")
        check_options(name, spec, kind.options if kind else ())
        if kind:
            tools[name] = kind(name, spec, recipe)
        else:
            requests[name] = spec.version
    if "cmake" in not_for_its_cpu:  # it asks `uname` what the processor is, so any build of it serves
        tools["cmake"].platform = LINUX
    return {**tools, "packages": PlainPackages(requests, recipe)} if requests else tools


def _kind(name: str, spec: ToolSpec) -> type[Tool] | None:
    """The class for a tool, or None for a plain package."""
    wired = WIRED.get(name)
    plain = Wine if name == "wine" else wired
    usual = AptTool if spec.apt else BuiltTool if spec.recipe is not None else plain
    return (wired.for_spec(spec) if wired and spec.recipe is None else None) or usual


def _joined(environments: list[ToolEnvironment]) -> ToolEnvironment:
    joined = ToolEnvironment()
    for environment in reversed(environments):
        for name, parts in environment.search.items():
            joined.search[name] = tuple(dict.fromkeys((*parts, *joined.search.get(name, ()))))
        joined.env.update(environment.env)
        joined.files.update(environment.files)
        joined.links.update(environment.links)
    return joined
