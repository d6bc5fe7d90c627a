"""From a failed step's logs to the packages that it lacks."""

import gzip

import pytest

from labs.dependencies.evidence import read_evidence
from labs.dependencies.file_index import FileIndex
from labs.dependencies.remedies import Remedies
from labs.diagnostics.lacks import needs_in_log
from labs.model.lock import EMPTY_LOCK
from labs.model.needs import Need
from labs.model.recipe import Container, Expect, Recipe, Step
from support.projects import write_files

LIB = "usr/lib/x86_64-linux-gnu"
CONTENTS = f"""\
usr/bin/about x11/desktop-settings
usr/bin/gawk interpreters/gawk
usr/bin/xxd editors/xxd
usr/include/SDL2/SDL.h libdevel/libsdl2-dev
usr/include/boost/any.hpp libdevel/libboost1.74-dev
usr/include/curl/curl.h libdevel/libcurl4-gnutls-dev,libdevel/libcurl4-openssl-dev
usr/include/event.h libdevel/libevent-dev
usr/include/libxml2/libxml/tree.h libdevel/libxml2-dev
usr/include/lua5.1/lua.h libdevel/liblua5.1-0-dev
usr/include/lua5.4/lua.h libdevel/liblua5.4-dev
usr/include/other/util.h libdevel/libother-dev
usr/include/png.h libdevel/libpng-dev
usr/include/stdio.h libdevel/libc6-dev
usr/include/zlib.h libdevel/zlib1g-dev
usr/lib/python3/dist-packages/jinja2/__init__.py python/python3-jinja2
{LIB}/cmake/fmt/fmt-config.cmake libdevel/libfmt-dev
{LIB}/cmake/other/yaml-cpp-config.cmake libdevel/libother-dev
{LIB}/input/libdbus.so x11/input-modules
{LIB}/libdbus-1.so libdevel/libdbus-1-dev
{LIB}/libusb-1.0.so libdevel/libusb-1.0-0-dev
{LIB}/libyaml-cpp.so libdevel/libyaml-cpp-dev
{LIB}/libz.so libdevel/zlib1g-dev
{LIB}/libz.so.1 libs/zlib1g
{LIB}/perl5/5.36/XML/Parser.pm perl/libxml-parser-perl
{LIB}/pkgconfig/libpng.pc libdevel/libpng-dev
usr/share/aclocal/xorg-macros.m4 x11/xutils-dev
usr/share/doc/some thing/zlib.h doc/some-doc
"""


@pytest.fixture
def remedies(ctx, tmp_path):
    (tmp_path / "contents").write_bytes(gzip.compress(CONTENTS.encode()))

    def make(**tables):
        made = Remedies(ctx, Recipe(steps=(Step(name="build", run="make"),), **tables), EMPTY_LOCK)
        made.finder.index = FileIndex(ctx, [tmp_path / "contents"])
        return made

    return make


def packages(additions):
    return [addition.package for addition in additions]


@pytest.mark.parametrize(
    ("log", "wanted"),
    [
        ("a.c:1:10: fatal error: zlib.h: No such file or directory\r\n", ["zlib1g-dev"]),
        ("a.c:1:10: \x1b[31mfatal error:\x1b[0m 'curl/curl.h' file not found", ["libcurl4-openssl-dev"]),
        ("a.cc:1:10: fatal error: boost/any.hpp: No such file or directory", ["libboost-dev"]),
        ("a.c:1:10: fatal error: libxml/tree.h: No such file or directory", ["libxml2-dev"]),
        ("a.c:1:10: fatal error: SDL.h: No such file or directory", ["libsdl2-dev"]),
        ("a.c:1:10: fatal error: util.h: No such file or directory", []),
        ("a.c:1:10: fatal error: stdio.h: No such file or directory", []),
        ("ld: cannot find -lz: No such file or directory\nld: cannot find -lm", ["zlib1g-dev"]),
        ("./a: error while loading shared libraries: libz.so.1: cannot open", ["zlib1g"]),
        ("/bin/sh: 1: xxd: not found\nmake: *** [Makefile:2: a.h] Error 127", ["xxd"]),
        ("make: yacc: No such file or directory\nmake: *** [<builtin>: a.c] Error 127", ["bison"]),
        ("make: git: No such file or directory\ncc -c a.c\na.c:1:1: error: expected ';'\nmake: *** Error 1", []),
        ("  CMake Error at a.cmake:1 (message):\n    Could NOT find PNG (missing: PNG_LIBRARY)\n", ["libpng-dev"]),
        ("a: 1: xxd: not found\ncc a.c\na.c:127:1: error: expected ';'\nmake: *** [a] Error 1", []),
        ('failed to load external entity "http://docbook.sourceforge.net/release/xsl/a.xsl"', ["docbook-xsl"]),
        ("ModuleNotFoundError: No module named 'jinja2'", ["python3-jinja2"]),
        ("Can't locate XML/Parser.pm in @INC (you may need to install it)", ["libxml-parser-perl"]),
        ("configure.ac:9: error: possibly undefined macro: XORG_MACROS_VERSION", ["xutils-dev"]),
        ("configure.ac:9: error: possibly undefined macro: AM_PATH_DBUS_1_0", ["libdbus-1-dev"]),
        (
            'Library z found: NO\nmeson.build:3:0: ERROR: Dependency "libpng" not found, tried pkgconfig',
            ["libpng-dev"],
        ),
        (
            "-- Could NOT find ZLIB (missing: ZLIB_LIBRARY)\nCMake Error at CMakeLists.txt:3 (find_package):\n"
            '  Could not find a package configuration file provided by\n  "fmt" with any of\n\n'
            "-- Configuring incomplete, errors occurred!",
            ["libfmt-dev"],
        ),
        (
            "CMake Error at CMakeLists.txt:2 (project):\n  No CMAKE_Fortran_COMPILER could be found.\n",
            ["gfortran"],
        ),
    ],
)
def test_a_log_names_what_stopped_it_and_not_what_it_went_on_from(remedies, log, wanted):
    assert packages(remedies().for_needs(needs_in_log(log))) == wanted


@pytest.mark.parametrize(
    ("name", "wanted"),
    [("DBus", "libdbus-1-dev"), ("yaml-cpp", "libyaml-cpp-dev"), ("YamlCpp", "libyaml-cpp-dev")],
)
def test_a_cmake_package_is_not_one_that_has_a_file_of_that_name_in_its_own_folder(remedies, name, wanted):
    assert packages(remedies().for_needs([Need("cmake", name)])) == [wanted]


def evidence_of(folder, log, files=(), looked_for=()):
    write_files(folder, {"step.log": log, **{f"src/{name}": text for name, text in dict(files).items()}})
    return read_evidence([folder / "step.log"], folder / "src", looked_for)


def test_a_configure_log_has_the_cause_that_the_message_lacks(remedies, tmp_path):
    log = "checking for png.h... no\nchecking for compression... no\nconfigure: error: cannot go on\n"
    config = "conftest.c:9:10: fatal error: zlib.h: No such file or directory\n## Cache variables. ##\n"
    evidence = evidence_of(tmp_path, log, {"config.log": config})
    assert not evidence.lacks
    assert packages(remedies().for_needs(evidence.others)) == ["zlib1g-dev", "libpng-dev"]


def test_what_a_pkg_config_file_requires_is_found_in_the_configure_log(remedies, tmp_path):
    log = "Dependency ring found: NO\nmeson.build:4:0: ERROR: Git program not found, cannot download a.wrap\n"
    details = (
        "Package 'libpng', required by 'ring', not found\nPackage 'zlib', required by 'optional', not found\n"
    )
    evidence = evidence_of(tmp_path, log, {"build/meson-logs/meson-log.txt": details})
    assert packages(remedies().certain(evidence)) == ["libpng-dev"]


def test_a_file_that_was_looked_for_counts_most_if_the_error_names_it(remedies, tmp_path):
    looked_for = ["/usr/include/event.h", "/usr/include/png.h"]
    evidence = evidence_of(tmp_path, "configure: error: libevent is required\n", looked_for=looked_for)
    assert packages(remedies().for_needs(evidence.named)) == ["libevent-dev"]


def test_a_cmake_variable_stands_for_what_its_find_call_sought(remedies, tmp_path):
    log = "CMake Error: The following variables are set to NOTFOUND.\nBUS_LIB\n    linked by target\n"
    files = {
        "b/CMakeCache.txt": "BUS_LIB:FILEPATH=BUS_LIB-NOTFOUND\nZ:FILEPATH=Z-NOTFOUND\n",
        "CMakeLists.txt": "find_library(BUS_LIB NAMES usb1 usb-1.0 PATHS /opt)\nfind_library(Z z)\n",
    }
    assert packages(remedies().certain(evidence_of(tmp_path, log, files))) == ["libusb-1.0-0-dev"]


def test_a_find_module_that_fails_later_names_what_it_missed(remedies, tmp_path):
    log = "-- Could NOT find BUS (missing: BUS_LIB)\nCMake Error at FindBus.cmake:7 (list):\n  list is empty\n"
    files = {
        "b/CMakeCache.txt": "BUS_LIB:FILEPATH=BUS_LIB-NOTFOUND\n",
        "FindBus.cmake": "find_library(BUS_LIB NAMES usb-1.0)\n",
    }
    assert packages(remedies().for_needs(evidence_of(tmp_path, log, files).named)) == ["libusb-1.0-0-dev"]


def test_a_configure_script_may_give_up_with_status_0(remedies, tmp_path):
    write_files(tmp_path, {"configure.log": "checking for png.h... no\n\nError: libpng is needed\n"})
    evidence_of(tmp_path, "make: *** No targets specified and no makefile found.  Stop.\n")
    evidence = read_evidence([tmp_path / "configure.log", tmp_path / "step.log"], tmp_path / "src")
    assert packages(remedies().for_needs(evidence.named)) == ["libpng-dev"]


def test_code_that_takes_a_missed_library_for_granted_names_it(remedies, tmp_path):
    write_files(tmp_path, {"configure.log": "checking for zlib.h... no\nchecking for png.h... no\n"})
    evidence_of(tmp_path, "../a.c:9:1: error: unknown type name 'z_stream'\n", {"a.c": "#include <zlib.h>\n"})
    evidence = read_evidence([tmp_path / "configure.log", tmp_path / "step.log"], tmp_path / "src")
    assert packages(remedies().for_needs(evidence.named)) == ["zlib1g-dev"]


@pytest.mark.parametrize(
    ("log", "wanted"),
    [
        ("checking for deflate in -lz... no\nSorry, that is too old.\n", ["zlib1g-dev"]),
        (
            "-- Could NOT find PNG\nCMake Error at CMakeLists.txt:9 (add_subdirectory):\n  no folder\n"
            "-- Could NOT find ZLIB\n",
            ["libpng-dev"],
        ),
        ("configure.ac:2: error: xutils-dev is not present\nautoreconf: error: failed\n", ["xutils-dev"]),
        ("On errors, install libpng-dev\ncollect2: error: ld returned 1 exit status\n", []),
        ("checking for gawk... no\nconfigure: error: oh\n", []),
        ("checking for gawk... no\nawk: line 2: function gensub never defined\n", ["gawk"]),
        ("configure: error: read about libpng\n", ["libpng-dev"]),
        ("checking for png.h... no\na.c:1:1: error: expected ';'\nmake: *** [a] Error 1\n", []),
    ],
)
def test_there_are_guesses_for_a_lack_and_none_for_a_mistake(remedies, tmp_path, log, wanted):
    evidence = evidence_of(tmp_path, log)
    assert packages(remedies().for_needs([*evidence.named, *evidence.others])) == wanted


def test_the_headers_after_a_missing_one_are_added_with_it(remedies, tmp_path):
    source = "#include <zlib.h>\n#ifdef A\n#include <png.h>\n#endif\n#include <event.h>\n#include <curl/curl.h>\n"
    log = "../a.c:1:10: fatal error: zlib.h: No such file or directory\nld: cannot find -lusb-1.0\n"
    evidence = evidence_of(tmp_path, log, {"a.c": source, "include/curl/curl.h": "the project's own"})
    assert packages(remedies().certain(evidence)) == ["zlib1g-dev", "libevent-dev"]


@pytest.mark.parametrize(
    ("looked_for", "wanted"), [([], "liblua5.4-dev"), (["/usr/include/lua5.1"], "liblua5.1-0-dev")]
)
def test_a_header_comes_from_the_folder_that_the_compiler_searched(remedies, tmp_path, looked_for, wanted):
    log = "a.c:1:10: fatal error: lua.h: No such file or directory\n"
    assert packages(remedies().certain(evidence_of(tmp_path, log, looked_for=looked_for))) == [wanted]


def test_a_configure_log_that_is_a_link_is_not_read(tmp_path):
    write_files(tmp_path, {"host": "a.c:1:1: fatal error: zlib.h: No such file or directory\n", "src/a": ""})
    (tmp_path / "src/config.log").symlink_to(tmp_path / "host")
    assert Need("header", "zlib.h") not in evidence_of(tmp_path, "configure: error: no\n").others


def test_what_the_recipe_has_or_expects_to_lack_is_not_added(remedies):
    needs = [Need("library", "z"), Need("header", "png.h")]
    assert packages(remedies().for_needs(needs)) == ["zlib1g-dev", "libpng-dev"]
    assert packages(remedies(expect=Expect(error="zlib.h: No such file")).for_needs(needs)) == ["libpng-dev"]
    container = Container(distro="debian:12", apt=("libpng-dev=1.6",))
    assert packages(remedies(container=container).for_needs(needs)) == ["zlib1g-dev"]
