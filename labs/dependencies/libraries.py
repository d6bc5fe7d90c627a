"""Common libraries, by their names in prose, on conda-forge and in Debian."""

from __future__ import annotations

import re

from msgspec import Struct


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
    Known("json-c", "json-c", "libjson-c-dev"),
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


def known_as(name: str) -> Known | None:
    return next((each for each in KNOWN if re.fullmatch(each.spellings, name.lower())), None)
