"""The tools that conda-forge does not have for a processor, which come from the distribution instead."""

from __future__ import annotations

from msgspec.structs import replace

from labs.inputs import conda
from labs.inputs.locker import Locker
from labs.model.errors import LabError
from labs.model.lock import LockKey
from labs.model.platform import LINUX, Platform
from labs.model.recipe import Recipe, ToolSpec
from labs.model.versions import major, newest_match
from labs.store.context import Context

_IN_SERIES = {"gcc": "g++", "clang": "clang", "llvm": "llvm"}
_RENAMED = {"ninja": "ninja-build", "python": "python3", "xz": "xz-utils"}
_ALIKE = (
    *("autoconf", "automake", "bash", "binutils", "bison", "flex", "gawk", "gettext", "git", "libtool", "m4"),
    *("make", "meson", "perl", "pkg-config", "pkgconf"),
)


def substitute(name: str, spec: ToolSpec, platform: Platform) -> ToolSpec:
    """The same request from apt. The tool must still report the version that is asked for."""
    cpu = platform.cpu.debian
    if spec.sysroot or spec.stdlib not in (None, "libstdc++"):
        raise LabError(f"On {cpu}, {name} {spec.version} has only the distribution's own C and C++ libraries.")
    if (package := _package(name, spec)) is None:
        raise LabError(
            f"lab has no {name} {spec.version} for {cpu}.",
            "Name the distribution's package in `apt` under [container].",
        )
    return replace(spec, apt=package, components=(), stdlib=None)


def _package(name: str, spec: ToolSpec) -> str | None:
    if name in _IN_SERIES:
        return _IN_SERIES[name] + (f"-{major(spec.version)}" if major(spec.version) > 0 else "")
    return _RENAMED.get(name, name if name in _ALIKE else None)


def not_in_conda(ctx: Context, locker: Locker, recipe: Recipe) -> set[str]:
    """The recipe's tools that the channel lacks for its processor. What the lock has settled stays so."""
    platform = recipe.platform
    keys = [LockKey.parse(key) for key in locker.known]
    words = {word for key in keys if key.platform == platform.conda for word in key.request.split()}

    def is_missing(name: str, spec: ToolSpec) -> bool:
        if not platform.has_conda or name == "cuda":
            return True
        if not locker.updates(name):
            if f"{name}={spec.version}" in words:
                return False
            as_the_hosts = name == "cmake" and words and f"{LINUX.conda} cmake={spec.version}" in locker.known
            if _package(name, spec) in words or as_the_hosts or locker.frozen:
                return True
        from labs.tools.catalog import package_of

        return not newest_match(spec.version, conda.available(ctx, package_of(name, platform), platform))

    asked = {name: spec for name, spec in recipe.tools.items() if not spec.apt and spec.recipe is None}
    return {name for name, spec in asked.items() if platform != LINUX and is_missing(name, spec)}
