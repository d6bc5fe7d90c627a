"""Where a recipe gets the libraries that a reporter had, in their versions."""

from __future__ import annotations

import re
from collections.abc import Iterable

from msgspec import Struct

from labs.authoring.nearest import nearest_version
from labs.buildsystems.python import conda_name
from labs.dependencies import well_known
from labs.dependencies.finder import PackageFinder
from labs.model.distros import DEFAULT_DISTRO
from labs.model.errors import LabError
from labs.model.needs import Need
from labs.model.versions import matches, upstream_version
from labs.store.context import Context


class Known(Struct, frozen=True):
    spellings: str
    conda: str
    debian: str


# The libraries that reports name in prose, and those whose packages are not named after them.
KNOWN = (
    Known("boost", "libboost-devel", "libboost-all-dev"),
    Known("openssl|libssl|libcrypto", "openssl", "libssl-dev"),
    Known("zlib|libz", "zlib", "zlib1g-dev"),
    Known("libfmt|fmtlib|fmt", "fmt", "libfmt-dev"),
    Known("spdlog", "spdlog", "libspdlog-dev"),
    Known("eigen3?", "eigen", "libeigen3-dev"),
    Known("protobuf", "libprotobuf", "libprotobuf-dev"),
    Known("abseil(?:-cpp)?|absl", "libabseil", "libabsl-dev"),
    Known("gtest|googletest", "gtest", "libgtest-dev"),
    Known("catch2", "catch2", "catch2"),
    Known("libxml-?2(?:\\.0)?", "libxml2", "libxml2-dev"),
    Known("(?:lib)?curl", "libcurl", "libcurl4-openssl-dev"),
    Known("(?:lib)?png(?:16)?", "libpng", "libpng-dev"),
    Known("(?:lib)?jpeg(?:-turbo)?", "libjpeg-turbo", "libjpeg-dev"),
    Known("(?:lib)?tiff(?:-4)?", "libtiff", "libtiff-dev"),
    Known("ffmpeg", "ffmpeg", "libavformat-dev"),
    Known("opencv4?", "libopencv", "libopencv-dev"),
    Known("hdf5", "hdf5", "libhdf5-dev"),
    Known("icu(?:4c|-uc)?", "icu", "libicu-dev"),
    Known("glib-?2(?:\\.0)?|glib", "glib", "libglib2.0-dev"),
    Known("sqlite3?", "sqlite", "libsqlite3-dev"),
    Known("(?:one)?tbb", "tbb-devel", "libtbb-dev"),
    Known("pybind11", "pybind11", "pybind11-dev"),
    Known("nlohmann[_-]json", "nlohmann_json", "nlohmann-json3-dev"),
    Known("yaml-cpp", "yaml-cpp", "libyaml-cpp-dev"),
    Known("(?:lib)?zstd", "zstd", "libzstd-dev"),
    Known("liblzma", "xz", "liblzma-dev"),
    Known("bzip2", "bzip2", "libbz2-dev"),
    Known("ncursesw?", "ncurses", "libncurses-dev"),
    Known("readline", "readline", "libreadline-dev"),
    Known("lua", "lua", "liblua5.4-dev"),
    Known("sdl2", "sdl2", "libsdl2-dev"),
    Known("freetype2?", "freetype", "libfreetype-dev"),
    Known("gmp", "gmp", "libgmp-dev"),
    Known("glog", "glog", "libgoogle-glog-dev"),
    Known("bison", "bison", "bison"),
    Known("flex", "flex", "flex"),
    Known("swig", "swig", "swig"),
    Known("pkg-?config|pkgconf", "pkg-config", "pkgconf"),
)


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


def known_as(name: str) -> Known | None:
    return next((each for each in KNOWN if re.fullmatch(each.spellings, name.lower())), None)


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
