"""Tools that come from the base image's archive, or that another recipe builds."""

from __future__ import annotations

import re
from pathlib import Path

from labs import guest
from labs.compilers import DRIVERS
from labs.inputs.locker import Locker
from labs.model.errors import LabError
from labs.model.plan import Layer
from labs.model.recipe import Recipe, ToolSpec
from labs.store.context import Context
from labs.store.layers import ensure_layer
from labs.tools import layer_edit
from labs.tools.builder import RecipeBuild
from labs.tools.environment import BIN_DIR, ToolEnvironment
from labs.tools.roots.root import PackageRoot
from labs.tools.runtime import prefix_environment
from labs.tools.tool import Tool, ToolContext, names_version
from labs.tools.wired import WIRED

_SHIPPED_WITH = {"gcc": ("cpp", "gcov", "gcc-ar", "gcc-nm", "gcc-ranlib", "gfortran"), "clang": ("clang-cpp",)}
_CHECKED_ALIKE = {name: kind for name, kind in WIRED.items() if name != "cuda"}


class _OtherOrigin(Tool):
    """Checked as conda-forge's build of it would be. A `version` beside its origin is one that it must report."""

    def __init__(self, name: str, spec: ToolSpec, recipe: Recipe) -> None:
        super().__init__(name, spec, recipe)
        if usual := _CHECKED_ALIKE.get(name):
            self.version_command, self.smoke_test = usual.version_command, usual.smoke_test
        if name == "gcc":
            self.version_command += " -dumpversion"  # which is all that GCC 6 and older know

    def agrees_with(self, reported: str) -> bool:
        return super().agrees_with(reported) and names_version(reported, self.spec.version)


class AptTool(_OtherOrigin):
    """A tool from apt, which is part of the root. The programs of g++-11, say, get their plain names too."""

    options = ("apt",)

    def __init__(self, name: str, spec: ToolSpec, recipe: Recipe) -> None:
        super().__init__(name, spec, recipe)
        self.package = str(spec.apt).partition("=")[0]
        series = re.search(r"(-\d[\d.]*)(-dev)?$", self.package)
        self.suffix = series[1] if series else ""
        self.version_command = self.version_command or (
            f"dpkg-query --show --showformat '${{Version}}' {self.package} | sed 's/^[0-9]*://'"
        )

    @property
    def mount_point(self) -> str:
        return "/usr"

    @property
    def apt_packages(self) -> tuple[str, ...]:
        """gcc-11 alone has no C++, and llvm-14 no CMake files."""
        request = str(self.spec.apt)
        rest = re.sub(r"^gcc(?=(-[\d.]+)?(=|$))", "g++", request)
        rest = re.sub(r"^llvm(-[\d.]+)?(?==|$)", r"\g<0>-dev", rest)
        return request, rest

    def resolve(self, ctx: Context, context: ToolContext, locker: Locker) -> None:
        # Only a package of one series has the compiler's version: Ubuntu's g++ 4:11.2.0 brings GCC 11.4.0.
        packaged = context.root.version_of(self.package) if self.suffix and self.name in DRIVERS else None
        release = re.match(r"(?:\d+:)?(\d+\.\d+\.\d+)-", packaged or "")
        self.version = release[1] if release else ""

    def install(self, ctx: Context, context: ToolContext) -> None:
        # Without this, PATH would quietly supply some other build.
        for path in (f"/usr/bin/{name}{self.suffix}" for name in DRIVERS.get(self.name, ())):
            if layer_edit.locate(context.root_layers[0].path, path) is None:
                raise LabError(f"The package {self.package} does not install {path}, which {self.name} needs.")

    def program(self, name: str) -> str:
        return f"{BIN_DIR}/{name}"

    def environment(self, context: ToolContext) -> ToolEnvironment:
        root = context.root_layers[0].path
        if self.name == "llvm" and self.suffix:
            prefix = f"/usr/lib/llvm{self.suffix}"
            return ToolEnvironment(search={"PATH": (f"{prefix}/bin",), "CMAKE_PREFIX_PATH": (prefix,)})
        if self.name in DRIVERS:
            names = [(name, name + self.suffix) for name in (*DRIVERS[self.name], *_SHIPPED_WITH[self.name])]
        else:
            names = [(self.name, name) for name in (self.name, self.package, self.name + self.suffix)]
        paths = [(name, f"/usr/bin/{program}") for name, program in names]
        return ToolEnvironment(
            links={f"bin/{name}": path for name, path in paths if layer_edit.locate(root, path)}
        )


class BuiltTool(_OtherOrigin):
    """What another recipe installs into $LAB_PREFIX."""

    options = ("recipe",)
    build: RecipeBuild

    def resolve(self, ctx: Context, context: ToolContext, locker: Locker) -> None:
        self.build = context.builder.recipe(str(self.spec.recipe), self.name, locker)
        self.lacks_linker = self.name in DRIVERS and isinstance(context.root, PackageRoot)
        self.smoke_test = guest.text("checks/libraries.sh", TOOL_DIR=self.mount_point) + self.smoke_test
        self.version_command = self.version_command or (
            f"timeout 20 {self.program(self.name)} --version 2> /dev/null || echo {self.build.key[:12]}"
        )

    def __str__(self) -> str:
        return f"{self.name} from {self.spec.recipe}"

    @property
    def mount_point(self) -> str:
        return self.build.prefix

    @property
    def places(self) -> set[str]:
        return {self.mount_point, *self.build.places}

    def companions(self) -> dict[str, ToolSpec]:
        return {"binutils": ToolSpec()} if self.lacks_linker else {}

    def install(self, ctx: Context, context: ToolContext) -> Layer:
        def build(tree: Path) -> None:
            self.build.run(tree)
            if not any(tree.iterdir()):
                raise LabError(f"The recipe {self.spec.recipe} installs nothing into $LAB_PREFIX.")
            for name in DRIVERS.get(self.name, ()):
                if name not in layer_edit.names(tree, "bin"):
                    raise LabError(f"The recipe {self.spec.recipe} does not install bin/{name} into $LAB_PREFIX.")

        self.borrowed = self.build.layers()
        return ensure_layer(ctx.store, self.build.key, self.mount_point, str(self), build)

    def environment(self, context: ToolContext) -> ToolEnvironment:
        return prefix_environment(self)
