"""The root file system: what every root has, and the default one, made of locked packages."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from labs.inputs import conda
from labs.inputs.locker import DAY, Locker
from labs.model.plan import HOME_DIR, HOSTNAME, PREFIX_DIR, SOURCE_DIR, TOOLS_DIR, UID, USER, Layer
from labs.model.platform import LINUX
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.tools import layer_edit
from labs.tools.builder import ToolBuilder
from labs.tools.environment import ToolEnvironment
from labs.tools.roots.loader_cache import loader_cache

SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
DEFAULT_ROOT_MARK = "/etc/lab-root"
"""A file that only the default root has."""

BASE_DIR = f"{TOOLS_DIR}/base"
SYSROOT = f"{LINUX.cpu.machine}-conda-linux-gnu/sysroot"
_PACKAGES = (
    *("bash", "coreutils", "diffutils", "findutils", "gawk", "grep"),
    *("gzip", "make", "patch", "sed", "tar", "which"),
)
_GLIBC_PROGRAMS = ("getconf", "getent", "iconv", "ldd", "locale")
_BASE_REVISION, _REVISION = 1, 5


class Root:
    """Resolved, then installed: the layer at "/" comes first, then any that it links into."""

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        raise NotImplementedError

    def install(self, ctx: Context, builder: ToolBuilder) -> tuple[Layer, ...]:
        raise NotImplementedError

    def version_of(self, package: str) -> str | None:
        """The version of a Debian package that the lock adds to the root."""
        return None

    def environment(self) -> ToolEnvironment:
        return ToolEnvironment(search={"PATH": SYSTEM_PATH})


class PackageRoot(Root):
    """A shell, the usual utilities and glibc's run time. It has no compiler and no headers."""

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        glibc, kernel_headers = conda.sysroot_packages()
        specs = (*_PACKAGES, f"{glibc}=={conda.GLIBC}")
        self.entry = locker.entry(
            f"{LINUX.conda} base",
            lambda: conda.solve(ctx, "the base system", specs, without=[kernel_headers]),
            names=["base"],
            fresh_for=DAY,
        )

    def install(self, ctx: Context, builder: ToolBuilder) -> tuple[Layer, ...]:
        self.base = conda.layer(ctx, self.entry, BASE_DIR, "the base system", self._trim, _BASE_REVISION)
        return ensure_layer(
            ctx.store, digest("root", self.base.key, _REVISION), "/", "the root", self._fill
        ), self.base

    def with_pinned(self, ctx: Context, packages: Layer, names: Iterable[str]) -> tuple[Layer, ...] | None:
        """If the recipe pins one of the root's own packages, a root in which /bin/bash and the like are that."""
        if not set(names) & set(_PACKAGES):
            return None

        def build(tree: Path) -> None:
            self._fill(tree)
            for name in set(layer_edit.names(packages.path, "bin")) & set(layer_edit.names(self.base.path, "bin")):
                layer_edit.link(tree, f"usr/bin/{name}", f"{packages.mount_point}/bin/{name}")

        key = digest("root", self.base.key, packages.key, _REVISION)
        return ensure_layer(ctx.store, key, "/", "the root", build), self.base, packages

    def _trim(self, tree: Path) -> None:
        """Drop what only compiling needs, and the hundreds of locales that no step is given."""
        for folder in (
            "include",
            "share/locale",
            f"{SYSROOT}/usr/include",
            f"{SYSROOT}/usr/share/locale",
        ):
            layer_edit.remove(tree, folder)
        for name in layer_edit.names(tree, f"{SYSROOT}/usr/lib/locale"):
            if name != "C.utf8":
                layer_edit.remove(tree, f"{SYSROOT}/usr/lib/locale/{name}")

    def _fill(self, tree: Path) -> None:
        base, sysroot = self.base.path, f"{BASE_DIR}/{SYSROOT}"
        for name in layer_edit.names(base, "bin"):
            layer_edit.link(tree, f"usr/bin/{name}", f"{BASE_DIR}/bin/{name}")
        for name in _GLIBC_PROGRAMS:
            layer_edit.link(tree, f"usr/bin/{name}", f"{sysroot}/usr/bin/{name}")
        # Only run-time names: a build that found this glibc's libm.so would mix it with its compiler's own.
        for name in layer_edit.names(base, f"{SYSROOT}/lib64"):
            if re.search(r"\.so\.\d+$", name):
                layer_edit.link(tree, f"usr/lib64/{name}", f"{sysroot}/lib64/{name}")
        links = {
            "bin": "usr/bin",
            "lib64": "usr/lib64",
            "sbin/ldconfig": f"{sysroot}/sbin/ldconfig",
            "usr/bin/sh": "bash",
            "usr/lib64/gconv": f"{sysroot}/usr/lib64/gconv",
            "usr/lib64/libgcc_s.so.1": f"{BASE_DIR}/lib/libgcc_s.so.1",
            "usr/lib64/libstdc++.so.6": f"{BASE_DIR}/lib/libstdc++.so.6",  # NVIDIA's programs expect the system's
            "usr/lib/locale": f"{sysroot}/usr/lib/locale",
            "usr/share/zoneinfo": f"{BASE_DIR}/share/zoneinfo",
        }
        for path, target in links.items():
            layer_edit.link(tree, path, target)
        # Build scripts take it for granted, and coreutils no longer has it.
        layer_edit.write(tree, "usr/bin/hostname", f"#!/bin/sh\necho {HOSTNAME}\n", 0o755)
        layer_edit.write(tree, "etc/passwd", "root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n")
        layer_edit.write(tree, "etc/group", "root:x:0:\nnogroup:x:65534:\n")
        layer_edit.write(tree, "etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
        layer_edit.write(tree, DEFAULT_ROOT_MARK[1:], "")
        # NVIDIA's container hooks add the driver's folder here, and update the cache.
        layer_edit.write(tree, "etc/ld.so.conf", "include ld.so.conf.d/*.conf\n")
        layer_edit.make_folder(tree, "etc/ld.so.conf.d")
        libraries = [f"/lib64/{name}" for name in layer_edit.names(tree, "usr/lib64") if ".so." in name]
        (tree / "etc/ld.so.cache").write_bytes(loader_cache(libraries))
        (tree / "etc/ld.so.cache").chmod(0o644)
        settle_root(tree)


def make_mount_points(tree: Path) -> None:
    for folder in ("etc", "opt", "home", "var"):
        layer_edit.make_folder(tree, folder)
    for folder in ("/proc", "/dev", "/sys", "/tmp", SOURCE_DIR, HOME_DIR, TOOLS_DIR, PREFIX_DIR):
        layer_edit.remove(tree, folder[1:])
        layer_edit.make_folder(tree, folder[1:])


def settle_root(tree: Path) -> None:
    """Give any root the user, the host name and the empty mount points that the engines count on."""
    make_mount_points(tree)
    layer_edit.link(tree, "var/tmp", "../tmp")
    # Many builds look for CUDA there and nowhere else.
    is_plain = not any((tree / folder).is_symlink() for folder in ("usr", "usr/local"))
    if is_plain and "cuda" not in layer_edit.names(tree, "usr/local"):
        layer_edit.link(tree, "usr/local/cuda", f"{TOOLS_DIR}/cuda")
    for file, ours in (("passwd", f"{USER}:x:{UID}:{UID}::{HOME_DIR}:/bin/bash"), ("group", f"{USER}:x:{UID}:")):
        lines = layer_edit.read(tree, f"etc/{file}").splitlines()
        others = [line for line in lines if not re.match(rf"{USER}:|[^:]*:[^:]*:{UID}:", line)]
        layer_edit.write(tree, f"etc/{file}", "\n".join([*others, ours, ""]))
    layer_edit.write(tree, "etc/hosts", f"127.0.0.1 localhost {HOSTNAME}\n::1 localhost\n")
    layer_edit.write(tree, "etc/hostname", f"{HOSTNAME}\n")
    layer_edit.write(tree, "etc/resolv.conf", "")
