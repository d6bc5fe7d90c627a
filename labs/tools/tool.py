"""The base classes of a Linux container's tools."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import ClassVar

from msgspec import Struct

from labs.compilers import DRIVERS
from labs.inputs import conda
from labs.inputs.locker import DAY, Locker, incomplete
from labs.model.lock import Entry
from labs.model.plan import TOOLS_DIR, Layer
from labs.model.recipe import Recipe, ToolSpec
from labs.model.versions import matches
from labs.store.context import Context
from labs.tools.builder import ToolBuilder
from labs.tools.environment import ToolEnvironment
from labs.tools.roots.root import Root


class ToolContext(Struct, frozen=True, kw_only=True):
    """What a tool may know of its surroundings. The toolchain passes it to the methods that need it."""

    recipe: Recipe
    builder: ToolBuilder
    root: Root
    root_layers: tuple[Layer, ...]
    """Empty until the root is installed."""
    tools: Mapping[str, Tool]
    shares_root: bool
    """Whether builds are to use the root's own headers and libraries."""
    has_c_library: bool
    """Whether the root is shared, and has what it takes to compile against its C library."""

    def drivers(self, compiler: str) -> tuple[str, str]:
        """The paths of a compiler's C and C++ drivers."""
        cc, cxx = (self.tools[compiler].program(name) for name in DRIVERS[compiler])
        return cc, cxx


class Tool:
    """One tool of a recipe. It is resolved, installed, asked for its environment and checked, in that order."""

    options: ClassVar[tuple[str, ...]] = ()
    """The keys that its table takes, besides its version."""
    version_command = ""
    """Prints a line with the version in it."""
    smoke_test = ""
    """A script that fails if the tool, with only its companions, cannot do the simplest thing."""
    needs_companions: ClassVar[bool] = True
    """False if the smoke test must do without them, because they may be ones that it rejects."""

    def __init__(self, name: str, spec: ToolSpec, recipe: Recipe) -> None:
        self.name = name
        self.spec = spec
        self.platform = recipe.platform
        self.version = ""
        """Exact, once resolved; empty where only the installed tool can tell."""
        self.layer: Layer | None = None
        self.borrowed: list[Layer] = []
        """Layers that it needs to run. They are on no path, and give way to the recipe's own."""

    @classmethod
    def for_spec(cls, spec: ToolSpec) -> type[Tool] | None:
        """The class that serves this request in place of the usual one, if any. A wired class is asked first."""
        return None

    @property
    def apt_packages(self) -> tuple[str, ...]:
        """What it needs installed in the root, as NAME or NAME=VERSION."""
        return (self.spec.apt,) if self.spec.apt else ()

    @property
    def wants_c_library(self) -> bool:
        """Whether it compiles against the root's C library, where the root can have one."""
        return False

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def mount_point(self) -> str:
        return f"{TOOLS_DIR}/{self.name}"

    @property
    def places(self) -> set[str]:
        """Its own target, and those of the layers that it may borrow."""
        return {self.mount_point}

    @property
    def versions(self) -> dict[str, str]:
        return {self.name: self.version}

    def resolve(self, ctx: Context, context: ToolContext, locker: Locker) -> None:
        raise NotImplementedError

    def companions(self) -> dict[str, ToolSpec]:
        """The tools that this one cannot work without. Those that the recipe lacks are added."""
        return {}

    def install(self, ctx: Context, context: ToolContext) -> Layer | None:
        """Make the tool's layer. None if the tool is part of the root."""
        raise NotImplementedError

    def environment(self, context: ToolContext) -> ToolEnvironment:
        return ToolEnvironment(search={"PATH": (f"{self.mount_point}/bin",)})

    def program(self, name: str) -> str:
        """The path in the container by which to call one of its programs."""
        return f"{self.mount_point}/bin/{name}"

    def warnings(self, context: ToolContext) -> list[str]:
        """What is known to go wrong with the other tools. It is said before the run, and stops nothing."""
        return []

    def agrees_with(self, reported: str) -> bool:
        """Whether the line that the tool printed gives the locked version."""
        return not self.version or names_version(reported, self.version)


def names_version(line: str, request: str) -> bool:
    words = "".join(letter if letter.isalnum() or letter == "." else " " for letter in line).split()
    # An LLVM built from a checkout calls itself 5.0.0git or 5.0.0svn.
    return request == "*" or any(matches(request, re.sub(r"^[vV]|(git|svn)$", "", word)) for word in words)


class CondaTool(Tool):
    """A tool whose layer is a set of conda-forge packages."""

    package: ClassVar[str]
    """The one whose version is the tool's. "{}" in it stands for the platform."""
    revision: ClassVar[int] = 1
    """Raise it when `finish` changes."""
    entry: Entry

    @property
    def main_package(self) -> str:
        return self.package.format(self.platform.conda)

    def request(self) -> str:
        """All that the solution depends on, as the lock's key."""
        return " ".join([f"{self.name}={self.spec.version}", *(f"+{name}" for name in self.spec.components)])

    def solve(self, ctx: Context, version: str) -> Entry:
        return conda.solve(
            ctx, f"{self.name} {version}", [f"{self.main_package}=={version}"], platform=self.platform
        )

    def locked_version(self) -> str | None:
        return self.entry.version_of(self.main_package)

    def finish(self, tree: Path) -> None:
        """Adjust the unpacked packages. Their files are shared with other layers: replace, never edit."""

    def resolve(self, ctx: Context, context: ToolContext, locker: Locker) -> None:
        def solve() -> Entry:
            return self.solve(
                ctx, conda.choose(ctx, self.name, self.main_package, self.spec.version, self.platform)
            )

        key = f"{self.platform.conda} {self.request()}"
        self.entry = locker.entry(key, solve, names=[self.name], fresh_for=DAY)
        self.version = self.locked_version() or ""
        if not self.version or not matches(self.spec.version, self.version):
            raise incomplete(key)

    def install(self, ctx: Context, context: ToolContext) -> Layer:
        return conda.layer(ctx, self.entry, self.mount_point, str(self), self.finish, self.revision)
