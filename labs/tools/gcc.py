"""GCC from conda-forge, with its own run-time libraries. Its activation scripts, which add -O2, are never run."""

from __future__ import annotations

import os
from pathlib import Path

import msgspec

from labs.inputs import conda
from labs.model.lock import Entry
from labs.model.plan import Layer
from labs.model.recipe import ToolSpec
from labs.store.context import Context
from labs.tools import layer_edit
from labs.tools.binutils import BINUTILS_DIR, LTO_PLUGIN, add_plain_names, binutils_packages
from labs.tools.compiler import GCC_DIR, PACKAGES_DIR, RUNTIME_DIR, hello_world, sysroot_search
from labs.tools.environment import ToolEnvironment
from labs.tools.gcc_specs import SPECS_REVISION, aim_at_root
from labs.tools.tool import CondaTool, ToolContext

DEFAULT_SYSROOT = "2.28"

_RUNTIMES = (("libstdcxx", "libstdcxx-ng"), ("libgcc", "libgcc-ng", "libgomp"))
_CALLED_BY_GCC = ("ar", "as", "ld", "ld.bfd", "ld.gold", "nm", "objcopy", "ranlib", "strip")


class Gcc(CondaTool):
    package = "gxx_impl_{}"
    revision = 2
    options = ("components", "sysroot")
    version_command = "gcc -dumpfullversion"
    smoke_test = hello_world("gcc", "g++")

    on_root = False
    """Whether it compiles against the root in the place of a sysroot of its own. Known once it is installed."""

    @property
    def wants_c_library(self) -> bool:
        return not self.spec.sysroot

    def request(self) -> str:
        asked = [f"gcc={self.spec.version}", *(f"+{name}" for name in self.spec.components)]
        return " ".join([*asked, *([f"sysroot={self.spec.sysroot}"] if self.spec.sysroot else [])])

    def solve(self, ctx: Context, version: str) -> Entry:
        platform = self.platform
        sysroot, _ = conda.sysroot_packages(platform)
        specs = [
            f"{self.main_package}=={version}",
            *(f"{name}_impl_{platform.conda}=={version}" for name in self.spec.components),
        ]
        if self.spec.sysroot:
            specs.append(f"{sysroot}=={conda.choose(ctx, 'glibc', sysroot, self.spec.sysroot, platform)}")
        # Left alone, the solver gives every GCC the newest sysroot and the newest libstdc++.
        wishes = [[f"{sysroot}=={DEFAULT_SYSROOT}"]]
        for names in _RUNTIMES:
            wishes += [
                [f"{name}{limit}" for name in names]
                for limit in (f"<{int(version.split('.')[0]) + 1}", f"=={version}")
            ]
        without = [*binutils_packages(platform), "tzdata"]
        return conda.solve(ctx, f"gcc {version}", specs, wishes=wishes, without=without, platform=platform)

    def companions(self) -> dict[str, ToolSpec]:
        return {"binutils": ToolSpec()}

    def install(self, ctx: Context, context: ToolContext) -> Layer:
        self.on_root = context.has_c_library and self.wants_c_library
        label, entry = f"gcc {self.version}", self.entry
        if self.on_root:
            own = tuple(file for file in entry.files if file.name not in conda.sysroot_packages(self.platform))
            label, entry = f"{label} for a root's C library", msgspec.structs.replace(entry, files=own)
        layer = conda.layer(
            ctx,
            entry,
            GCC_DIR,
            label,
            self.finish,
            (self.revision, SPECS_REVISION) if self.on_root else self.revision,
        )
        return msgspec.structs.replace(layer, mount_point=self.mount_point)

    def finish(self, tree: Path) -> None:
        add_plain_names(tree, self.platform)
        layer_edit.remove(tree, "include")
        for name in layer_edit.names(tree, "lib"):
            if name in ("cmake", "pkgconfig", "libz.so", "libzstd.so"):
                layer_edit.remove(tree, f"lib/{name}")
        for target in layer_edit.names(tree, "lib/gcc"):
            for name in _CALLED_BY_GCC:
                layer_edit.link(tree, f"{target}/bin/{name}", f"{BINUTILS_DIR}/bin/{name}")
                layer_edit.link(tree, f"bin/{target}-{name}", f"{BINUTILS_DIR}/bin/{name}")
            for version in layer_edit.names(tree, f"lib/gcc/{target}"):
                if self.on_root:
                    aim_at_root(tree, f"lib/gcc/{target}/{version}", self.platform)
                else:
                    _extend_specs(tree, f"lib/gcc/{target}/{version}/specs")
                _show_headers_to_clang(tree, target, version)
            _mend_links(tree, f"{target}/lib")

    @property
    def triple(self) -> str:
        assert self.layer
        return min(os.listdir(self.layer.path / "lib/gcc"))

    @property
    def sysroot(self) -> str:
        return "/" if self.on_root else f"{self.mount_point}/{self.triple}/sysroot"

    def environment(self, context: ToolContext) -> ToolEnvironment:
        links = {LTO_PLUGIN: f"{self.mount_point}/libexec/gcc/{self.triple}/{self.version}/liblto_plugin.so"}
        if "gfortran" in self.spec.components:
            links["bin/f77"] = f"{self.mount_point}/bin/gfortran"  # which make's built-in rules call
        return ToolEnvironment(
            search={"PATH": (f"{self.mount_point}/bin",), **sysroot_search(self.sysroot)}, links=links
        )


class Libstdcxx(Gcc):
    """A GCC layer in the part of Clang's C++ library and sysroot. Its programs are on no PATH."""

    version_command = smoke_test = ""

    def environment(self, context: ToolContext) -> ToolEnvironment:
        return ToolEnvironment(search=sysroot_search(self.sysroot))


def _extend_specs(tree: Path, path: str) -> None:
    """Let programs link with the recipe's packages, and find them when they run."""
    own = f"-rpath {GCC_DIR}/lib"
    # A static PIE that has an rpath crashes before main.
    rpaths = f"%{{!static-pie:-rpath {RUNTIME_DIR} {own} -rpath {PACKAGES_DIR}/lib}}"
    specs = layer_edit.read(tree, path).replace(own, rpaths)
    # The linker looks for a shared library's own needs under the sysroot, unless -rpath-link says where.
    indirect = f"-rpath-link {RUNTIME_DIR}:{GCC_DIR}/lib:{PACKAGES_DIR}/lib"
    added = f"*link:\n+ -L{RUNTIME_DIR} -L{GCC_DIR}/lib {indirect}\n\n*link_libgcc:\n+ -L{PACKAGES_DIR}/lib\n\n"
    layer_edit.write(tree, path, f"{specs.rstrip()}\n\n{added}".lstrip())


def _show_headers_to_clang(tree: Path, target: str, version: str) -> None:
    """Newer builds keep the C++ headers in a place where older Clangs do not look."""
    headers = f"lib/gcc/{target}/{version}/include/c++"
    if (tree / headers).is_dir() and not (tree / target / "include/c++").exists():
        layer_edit.link(tree, f"{target}/include/c++/{version}", f"../../../{headers}")


def _mend_links(tree: Path, folder: str) -> None:
    """Some builds link to one exact libstdc++ file, which is missing when they get a newer run time."""
    for name in layer_edit.names(tree, folder):
        if name in ("libstdc++.so", "libstdc++.so.6") and not (tree / folder / name).exists():
            layer_edit.link(tree, f"{folder}/{name}", f"../../lib/{name}")
