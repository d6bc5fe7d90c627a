"""The root file system: what every root has, and the default one, made of locked packages."""

from __future__ import annotations

import re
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

SYSROOT = f"{LINUX.cpu.machine}-conda-linux-gnu/sysroot"
SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")

_BASE = f"{TOOLS_DIR}/base"
_PACKAGES = (
    *("bash", "coreutils", "diffutils", "findutils", "gawk", "grep"),
    *("gzip", "make", "patch", "sed", "tar", "which"),
    f"{conda.SYSROOT}=={conda.GLIBC}",
)
_GLIBC_PROGRAMS = ("getconf", "getent", "iconv", "ldd", "locale")
_BASE_REVISION, _REVISION = 1, 4


class Root:
    """Resolved, then installed: the layer at "/" comes first, then any that it links into."""

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        raise NotImplementedError

    def install(self, ctx: Context, builder: ToolBuilder) -> tuple[Layer, ...]:
        raise NotImplementedError

    def version_of(self, package: str) -> str | None:
        """Of a Debian package that the lock adds to it."""
        return None

    def environment(self) -> ToolEnvironment:
        return ToolEnvironment(search={"PATH": SYSTEM_PATH})


class PackageRoot(Root):
    """A shell, the usual utilities and glibc's run time. It has no compiler and no headers."""

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        self.entry = locker.entry(
            f"{LINUX.conda} base",
            lambda: conda.solve(ctx, "the base system", _PACKAGES, without=[conda.KERNEL_HEADERS]),
            names=["base"],
            fresh_for=DAY,
        )

    def install(self, ctx: Context, builder: ToolBuilder) -> tuple[Layer, ...]:
        base = conda.layer(ctx, self.entry, _BASE, "the base system", _trim, _BASE_REVISION)
        key = digest("root", base.key, _REVISION)
        return ensure_layer(ctx.store, key, "/", "the root", lambda tree: _link_into(tree, base.path)), base


def _trim(tree: Path) -> None:
    """Drop what only compiling needs, and the hundreds of locales that no step is given."""
    for folder in ("include", "share/locale", f"{SYSROOT}/usr/include", f"{SYSROOT}/usr/share/locale"):
        layer_edit.remove(tree, folder)
    for name in layer_edit.names(tree, f"{SYSROOT}/usr/lib/locale"):
        if name != "C.utf8":
            layer_edit.remove(tree, f"{SYSROOT}/usr/lib/locale/{name}")


def _link_into(tree: Path, base: Path) -> None:
    sysroot = f"{_BASE}/{SYSROOT}"
    for name in layer_edit.names(base, "bin"):
        layer_edit.link(tree, f"usr/bin/{name}", f"{_BASE}/bin/{name}")
    for name in _GLIBC_PROGRAMS:
        layer_edit.link(tree, f"usr/bin/{name}", f"{sysroot}/usr/bin/{name}")
    # Only run-time names: a build that found this glibc's libm.so would mix it with its compiler's own.
    for name in layer_edit.names(base, f"{SYSROOT}/lib64"):
        if re.search(r"\.so\.\d+$", name):
            layer_edit.link(tree, f"usr/lib64/{name}", f"{sysroot}/lib64/{name}")
    links = {
        "bin": "usr/bin",
        "lib64": "usr/lib64",
        "usr/bin/sh": "bash",
        "usr/lib64/gconv": f"{sysroot}/usr/lib64/gconv",
        "usr/lib64/libgcc_s.so.1": f"{_BASE}/lib/libgcc_s.so.1",
        "usr/lib64/libstdc++.so.6": f"{_BASE}/lib/libstdc++.so.6",  # NVIDIA's programs expect the system's
        "usr/lib/locale": f"{sysroot}/usr/lib/locale",
        "usr/share/zoneinfo": f"{_BASE}/share/zoneinfo",
    }
    for path, target in links.items():
        layer_edit.link(tree, path, target)
    # Build scripts take it for granted, and coreutils no longer has it.
    layer_edit.write(tree, "usr/bin/hostname", f"#!/bin/sh\necho {HOSTNAME}\n", 0o755)
    layer_edit.write(tree, "etc/passwd", "root:x:0:0::/root:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n")
    layer_edit.write(tree, "etc/group", "root:x:0:\nnogroup:x:65534:\n")
    # No name server answers. The failed query is how lab notices a step that wants to download.
    layer_edit.write(tree, "etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
    # CMake's GNUInstallDirs picks "lib" over "lib64", as the layers have it, only where it finds such a file.
    layer_edit.write(tree, "etc/arch-release", "")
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
