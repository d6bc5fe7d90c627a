"""Which root a recipe gets, and whether its compilers use that root's headers and libraries."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from labs.inputs.access import Access
from labs.inputs.locker import Locker
from labs.model.distros import DEFAULT_DISTRO, distro_named, distro_with
from labs.model.errors import LabError, UsageError
from labs.model.lock import Entry, LockKey
from labs.model.plan import Layer
from labs.model.platform import LINUX
from labs.model.recipe import Recipe
from labs.model.versions import major
from labs.store.context import Context
from labs.tools import layer_edit, musl, old_locks
from labs.tools.builder import ToolBuilder
from labs.tools.libcxx import LIBCXX
from labs.tools.roots.root import PackageRoot, Root
from labs.tools.tool import Tool

if TYPE_CHECKING:
    from labs.tools.roots.base_image import BaseImage

_FOR_A_COMPILER = ("libc6-dev", "libstdc++6")


def _platform_packages(recipe: Recipe) -> dict[str, tuple[str, ...]]:
    """What the root must have for the C library and word size that the recipe asks for, by the reason."""
    if recipe.container.libc == "musl":
        if any(spec.sysroot or (spec.stdlib or "").startswith(LIBCXX) for spec in recipe.tools.values()):
            raise LabError("musl goes with neither a `glibc` nor libc++.")
        return {"musl": (*musl.PACKAGES, *(() if recipe.compiler else ("gcc",)))}
    is_hosted = not (recipe.mentions("-ffreestanding") or recipe.mentions("-nostdlib"))
    spec = recipe.tools.get(recipe.compiler or "")
    if recipe.platform == LINUX and recipe.mentions("-m32") and is_hosted and spec and not spec.sysroot:
        is_of_a_series = recipe.compiler == "gcc" and re.fullmatch(r"g(cc|\+\+)-\d+", spec.apt or "")
        return {"-m32": ("g++-multilib", *([f"g++{str(spec.apt)[3:]}-multilib"] if is_of_a_series else []))}
    return {}


class RootChoice:
    def __init__(self, recipe: Recipe, access: Access) -> None:
        self.recipe, container = recipe, recipe.container
        self.distro = distro_named(container.distro) if container.distro else None
        self.needs = _platform_packages(recipe)
        self.is_implied = not container.names_root and bool(self.needs or recipe.platform != LINUX)
        """Whether Debian stands in for the default root, which has no other processor or C library."""
        self.image: BaseImage | None = None
        if container.rootfs_sha256 and not container.rootfs:
            raise UsageError("`rootfs_sha256` needs a `rootfs`.")
        if container.image:
            from labs.tools.roots.image import Image

            self.image = Image(container.image)
        elif container.rootfs:
            from labs.tools.roots.base_image import Tarball

            self.image = Tarball(container.rootfs, container.rootfs_sha256, access)
        self.is_shared = bool(self.distro or self.image or self.is_implied)
        """Whether builds use its headers and libraries. For an image, known once it is resolved."""

    def root(self, tools: Sequence[Tool]) -> Root:
        container = self.recipe.container
        by_tool = {tool.name: tool.apt_packages for tool in tools if tool.apt_packages}
        with_apt = bool(container.apt or by_tool or "musl" in self.needs)
        if self.is_shared:
            by_tool |= self.needs
            by_tool |= {tool.name: _FOR_A_COMPILER for tool in tools if tool.wants_c_library}
        if self.is_implied:
            compiler = next((tool for tool in tools if tool.name == self.recipe.compiler), None)
            # The 32-bit C++ library comes from the root, and must not be older than the compiler.
            if compiler and (compiler.apt_packages or (compiler.name == "gcc" and "-m32" in self.needs)):
                self.distro = distro_with(compiler.name, major(compiler.spec.version))
            else:
                self.distro = distro_named(DEFAULT_DISTRO)
        if self.distro:
            from labs.tools.roots.distro import DistroRoot

            return DistroRoot(self.distro, container, self.recipe.platform, by_tool)
        if not with_apt:
            return self.image or PackageRoot()
        if not self.image:
            raise UsageError(
                "Packages from apt need a Debian or Ubuntu base.",
                'Add one under [container]: distro = "debian:12".',
            )
        from labs.tools.roots.apt import AptRoot

        return AptRoot(self.image, container, by_tool)

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder, tools: Sequence[Tool]) -> Root:
        if self.is_implied and "-m32" in self.needs and old_locks.has_default_root(locker):
            self.distro, self.is_shared, self.is_implied = None, False, False
        if self.image:
            self.image.resolve(ctx, locker, builder)
            self.is_shared = self._is_image_shared(locker, tools)
        root = self.root(tools)
        root.resolve(ctx, locker, builder)
        return root

    def _is_image_shared(self, locker: Locker, tools: Sequence[Tool]) -> bool:
        """The lock says so with an entry."""
        if old_locks.has_own_sysroot(locker):
            return False
        if any(not tool.spec.apt and tool.name not in ("binutils", "cmake") for tool in tools):
            locker.used[str(LockKey(self.recipe.platform.conda, "shared-root"))] = Entry(channel="root")
        return True

    def has_c_library(self, root_layers: Sequence[Layer]) -> bool:
        """Whether a compiler can use the root's glibc. Otherwise it keeps to a sysroot of its own."""
        if self.distro or not (self.is_shared and root_layers):
            return self.is_shared and bool(self.distro)
        tree, folders = root_layers[0].path, (f"lib/{self.recipe.platform.multiarch}", "lib64")
        has_start_files = any(layer_edit.locate(tree, f"/usr/{folder}/crt1.o") for folder in folders)
        return has_start_files and layer_edit.locate(tree, "/usr/include/gnu-versions.h") is not None
