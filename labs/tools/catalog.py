"""Which versions of a tool there are to try."""

from __future__ import annotations

from labs.compilers import DRIVERS
from labs.inputs import conda
from labs.model.distros import DEFAULT_DISTRO, DISTROS, distro_named, packaged_series
from labs.model.errors import UsageError
from labs.model.platform import LINUX, Cpu, Platform
from labs.model.recipe import Recipe
from labs.model.versions import newest_match, version_key
from labs.store.context import Context
from labs.tools.clang import default_stdlib, stdlib_of
from labs.tools.cuda.origins import older_versions
from labs.tools.cuda.support import default_host
from labs.tools.libcxx import LIBCXX
from labs.tools.windows.toolchain import tool_class, windows_versions
from labs.tools.wired import WIRED

_CHOICES = {
    "distro": tuple(DISTROS),
    "arch": tuple(cpu.debian for cpu in Cpu),
    "libc": ("glibc", "musl"),
    "stdlib": ("libstdc++", LIBCXX),
}


def package_of(name: str, platform: Platform = LINUX) -> str:
    """The conda package whose versions are those of a tool, or of "glibc"."""
    if name in ("glibc", "sysroot"):
        return conda.sysroot_packages(platform.for_conda)[0]
    return WIRED[name].package.format(platform.for_conda.conda) if name in WIRED else name


def axis_values(ctx: Context, recipe: Recipe, key: str) -> list[str] | None:
    """What a platform's key can be in this recipe. None for any other key, and empty where it does not apply.

    `distro` and `glibc` are ordered, oldest first. The others start with the default.
    """
    container, compiler = recipe.container, recipe.tools.get(recipe.compiler or "")
    if key not in (*_CHOICES, "glibc"):
        return None
    if recipe.platform.is_windows or (key == "stdlib" and recipe.compiler != "clang"):
        return []
    if key == "distro":
        family = distro_named(container.distro or DEFAULT_DISTRO).family
        return [name for name, distro in DISTROS.items() if distro.family == family]
    # With a sysroot of its own, a compiler would no longer see the libraries from apt.
    has_sysroot = compiler and not (compiler.apt or compiler.recipe or container.apt or container.libc == "musl")
    if key == "glibc" and not (has_sysroot and recipe.platform.has_conda):
        return []
    return tool_versions(ctx, key, recipe.platform)


def tool_versions(ctx: Context, name: str, platform: Platform = LINUX) -> list[str]:
    """Oldest first. One that is listed may still turn out not to install."""
    if platform.is_windows:
        return windows_versions(ctx, name)
    if name == "msvc":  # for a draft, which asks no vendor
        return tool_class(name).versions()
    if name in _CHOICES:
        return list(_CHOICES[name])
    source = LINUX if name == "cmake" else platform.for_conda
    versions = conda.available(ctx, package_of(name, source), source)
    if platform != LINUX and name in DRIVERS:
        versions = versions if platform.has_conda else []
        others = (series for series in packaged_series(name) if not newest_match(series, versions))
        return sorted([*versions, *others], key=version_key)
    if not versions:
        raise UsageError(
            f"{name!r} is neither a tool of lab's nor a package of conda-forge.", "Check its spelling."
        )
    return sorted({*older_versions(), *versions}, key=version_key) if name == "cuda" else versions


def held_still(recipe: Recipe, name: str, oldest: str) -> list[str]:
    """`KEY=VALUE` settings that stop companions from moving while a tool goes from `oldest` to newer versions."""
    spec = recipe.tools.get(name)
    if recipe.platform.is_windows:
        return []
    if name == "clang" and not stdlib_of(recipe) and recipe.platform.has_conda:
        return [f"clang.stdlib={default_stdlib(oldest, 'cuda' in recipe.toolchain)}"]
    host = (spec.host if spec else None) or recipe.compiler or "gcc"
    if name == "cuda" and host not in recipe.toolchain:
        return [f"{host}={default_host(oldest, host)}"]
    return []
