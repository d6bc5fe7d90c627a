"""Where a recipe gets the libraries that a reporter had, in their versions."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec import Struct

from labs.authoring.nearest import nearest_version
from labs.buildsystems.python import conda_name
from labs.dependencies import well_known
from labs.dependencies.finder import PackageFinder
from labs.dependencies.libraries import known_as
from labs.model.distros import DEFAULT_DISTRO
from labs.model.errors import LabError
from labs.model.needs import Need
from labs.model.versions import matches, upstream_version
from labs.store.context import Context


class Library(Struct, frozen=True):
    need: Need
    version: str | None = None
    why: str = ""


class LibraryPackages(Struct):
    tools: dict[str, tuple[str, str]] = {}
    """For [toolchain]: each one's version, and the reason for it."""
    apt: dict[str, str] = {}
    theirs: dict[str, str] = {}
    """The reporter's versions, by the names that the recipe uses."""
    lacking: list[Library] = []


def packages_for(
    ctx: Context | None, libraries: Iterable[Library], distro: str | None, only_apt: bool = False
) -> LibraryPackages:
    """The distribution's package where that has the version, else conda-forge's. Without `ctx`, known ones."""
    packages = LibraryPackages()
    finder = PackageFinder(ctx, distro or DEFAULT_DISTRO) if ctx else None
    for library in sorted(libraries, key=lambda each: each.version is None):
        need, why = library.need, library.why
        known = known_as(need.name) if need.kind != "python" else None
        if well_known.comes_with_compiler(need) or well_known.known_tool(need):
            continue
        name = known.conda if known else conda_name(need.name)
        version = ".".join(library.version.split(".")[:2]) if library.version else None
        if name in packages.tools:
            continue
        is_python = need.kind == "python"
        # With no version given, the distribution's is nearer to what most people have than the newest is.
        debian = (
            None if is_python or (version and not distro) else known.debian if known else _package(finder, need)
        )
        if debian in packages.apt:
            continue
        if not only_apt and not (
            debian and (version is None or matches(version, _version(finder, debian) or version))
        ):
            is_named = bool(known or is_python or (ctx and version and need.kind not in ("header", "library")))
            wanted = version if name != "pkg-config" else None
            if is_named and (found := nearest_version(ctx, name, wanted) if wanted else "*"):
                packages.tools[name] = (found, why)
                packages.theirs |= {name: library.version} if wanted and library.version else {}
                continue
            debian = debian or (None if is_python else _package(finder, need))
        if debian:
            packages.apt.setdefault(debian, why)
            packages.theirs |= {debian: library.version} if library.version else {}
        elif library.version:
            packages.lacking.append(library)
    return packages


def _package(finder: PackageFinder | None, need: Need) -> str | None:
    try:
        return finder.package_for(need) if finder else well_known.known_package(need)
    except LabError:  # a draft is still of use without the distribution's index
        return well_known.known_package(need)


def _version(finder: PackageFinder | None, package: str) -> str | None:
    try:
        found = finder.archive.index().get(package) if finder else None
    except LabError:
        return None
    return upstream_version(found.version) if found else None
