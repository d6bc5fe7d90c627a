"""Well-known names that the distribution's index of files cannot answer, or answers in several ways."""

from __future__ import annotations

import re

from labs.model.needs import Kind, Need

_PACKAGES: dict[Kind, dict[str, str]] = {
    # Most of these are links that a package makes when it is installed.
    "program": {
        "yacc|bison": "bison",
        "lex|flex": "flex",
        "pkg-config|pkgconf": "pkgconf",
        r"(?:aclocal|automake)(?:-[\d.]+)?": "automake",
        "python": "python-is-python3",
        r"python3(?:\.\d+)?": "python3",
        "python3?-config": "python3-dev",
        "perl": "perl",
        "git": "git",
        "luac?": "lua5.4",
        "javac?|jar": "default-jdk-headless",
        "go": "golang-go",
        r"mpi(?:cc|cxx|c\+\+|fort|f90|f77|run|exec)": "libopenmpi-dev",
        r"rst2\w+(?:\.py)?": "python3-docutils",
        "sphinx-build": "python3-sphinx",
        "convert": "imagemagick",
        "nc": "netcat-openbsd",
    },
    "header": {r"Python\.h": "python3-dev", r"mpi\.h": "libopenmpi-dev", r"cblas\.h": "libblas-dev"},
    "library": {"c?blas": "libblas-dev", "lapack": "liblapack-dev", "mpi": "libopenmpi-dev"},
    "pkg-config": {"blas": "libblas-dev", "lapack": "liblapack-dev", "mpi(?:-c|-cxx)?": "libopenmpi-dev"},
    # The modules that come with CMake, where a module's name is not its library's.
    "cmake": {
        "PkgConfig": "pkgconf",
        "ZLIB": "zlib1g-dev",
        "OpenSSL": "libssl-dev",
        "BZip2": "libbz2-dev",
        "Boost": "libboost-dev",
        "BLAS": "libblas-dev",
        "LAPACK": "liblapack-dev",
        "MPI": "libopenmpi-dev",
        "HDF5": "libhdf5-dev",
        "OpenGL": "libgl-dev",
        "Curses": "libncurses-dev",
        "GTest": "libgtest-dev",
        "Lua": "liblua5.4-dev",
        "Java|JNI": "default-jdk-headless",
        "Python3?|PythonLibs": "python3-dev",
        "PythonInterp": "python3",
        "Perl": "perl",
        "Git": "git",
        "Gettext": "gettext",
        "BISON": "bison",
        "FLEX": "flex",
        "Doxygen": "doxygen",
        "SWIG": "swig",
        "PostgreSQL": "libpq-dev",
        "MySQL": "default-libmysqlclient-dev",
        "wxWidgets": "libwxgtk3.2-dev",
        "Sphinx": "python3-sphinx",
        "Gnuplot": "gnuplot-nox",
    },
    "m4": {
        r"PKG_\w+": "pkgconf",
        r"\w*LTDL_\w+|\w+_LTDL|LT_(?:SYS_(?!LIBRARY)|LIB_DL|FUNC_)\w+": "libltdl-dev",
        r"LT_\w+|A[CM]_\w*LIBTOOL\w*|AC_(?:EN|DIS)ABLE_(?:STATIC|SHARED)": "libtool",
        r"AM_GNU_GETTEXT\w*|AM_ICONV\w*|AC_LIB_\w+": "gettext",
        r"AX_\w+": "autoconf-archive",
        r"(?:AM_)?GLIB_\w+": "libglib2.0-dev",
        r"GNOME_(?:COMMON_INIT|COMPILE_WARNINGS|CXX_WARNINGS|DEBUG_CHECK|MAINTAINER\w+)": "gnome-common",
    },
    "file": {
        r"https?://docbook\.sourceforge\.net/release/xsl/.*": "docbook-xsl",
        r"https?://(?:docbook\.sourceforge\.net/release/xsl-ns|cdn\.docbook\.org)/.*": "docbook-xsl-ns",
        r"https?://www\.oasis-open\.org/docbook/xml/.*": "docbook-xml",
    },
}

CUDA = "12"

# What lab has as a tool, so that it can be pinned and bisected: its name in [toolchain] and its version.
_TOOLS: dict[Kind, dict[str, tuple[str, str]]] = {
    "program": {
        r"gcc|cc|g\+\+|c\+\+": ("gcc", "12"),
        r"clang(?:\+\+)?": ("clang", "*"),
        "gfortran|f77|f95": ("gfortran", "12"),
        "nvcc": ("cuda", CUDA),
        "cmake|ctest": ("cmake", "3"),
        "ninja": ("ninja", "*"),
        "cargo|rustc": ("rust", "*"),
    },
    "header": {r"cuda(?:_runtime(?:_api)?)?\.h": ("cuda", CUDA)},
    "library": {"gfortran": ("gfortran", "12"), "cudart": ("cuda", CUDA)},
    "cmake": {"CUDA|CUDAToolkit": ("cuda", CUDA)},
}

_IN_THE_COMPILER = re.compile(r"(?i)threads|openmp|iconv|intl|backtrace|m|dl|rt|pthread|atomic|stdc\+\+\w*")

USUAL = frozenset(
    {
        *("libcurl4-openssl-dev", "libjpeg62-turbo-dev", "libjpeg-turbo8-dev", "libssl-dev", "libncurses-dev"),
        *("libreadline-dev", "libkrb5-dev", "libgl-dev", "libjack-jackd2-dev", "libsdl1.2-dev", "libhdf5-dev"),
        *("liblua5.4-dev", "libopenmpi-dev", "libmariadb-dev-compat", "libusb-1.0-0-dev", "libfuse-dev"),
        *("qtbase5-dev", "qtbase5-private-dev", "libfltk1.3-dev", "libssh-dev", "libfftw3-dev"),
    }
)
"""The usual choice, where several packages have the same file."""


def known_package(need: Need) -> str | None:
    if need.kind == "file" and need.name.startswith("/usr/bin/"):
        need = Need("program", need.name.removeprefix("/usr/bin/"))
    kind: Kind = "cmake" if need.kind in ("name", "word") else need.kind
    table, case = _PACKAGES.get(kind, {}), re.IGNORECASE if kind == "cmake" else 0
    return next((package for names, package in table.items() if re.fullmatch(names, need.name, case)), None)


def known_tool(need: Need) -> tuple[str, str] | None:
    table = _TOOLS.get(need.kind, {})
    return next((tool for names, tool in table.items() if re.fullmatch(names, need.name)), None)


def comes_with_compiler(need: Need) -> bool:
    return need.kind in ("cmake", "pkg-config", "library", "name") and bool(_IN_THE_COMPILER.fullmatch(need.name))


def unversioned(package: str) -> str:
    """The name that means the same in every release of the distribution."""
    package = re.sub(r"^(libboost.*?)\d\.\d+-dev$", r"\1-dev", package)
    package = re.sub(r"^(?:perl-modules-|libperl)5\.\d+$", "perl", package)
    return re.sub(r"^(?:lib)?python3\.\d+-dev$", "python3-dev", package)
