"""Real roots of Debian's, and compilers on them."""

import os

import pytest

from labs.model.lock import read_lock
from labs.model.plan import TOOLS_DIR
from labs.tools.roots import dpkg
from support.cli import log_of

DEBIAN = "[container]\ndistro = 'debian:12'\n"
LIBRARIES = f"[source]\npath = 'p'\n{DEBIAN}apt = ['libfmt-dev', 'zlib1g-dev']\n"
PROGRAM = """
#include <cmath>
#include <cstdlib>
#include <fmt/core.h>
#include <zlib.h>
int main() { fmt::print("{} {} {}\\n", ZLIB_VERSION, zlibVersion(), __GLIBC_MINOR__); }
"""
CMAKE = """
cmake_minimum_required(VERSION 3.16)
project(demo C CXX)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(OpenSSL QUIET)
if(OPENSSL_FOUND)
  message(FATAL_ERROR "found a library that only a tool depends on: ${OPENSSL_INCLUDE_DIR}")
endif()
add_executable(demo main.cpp)
target_link_libraries(demo ZLIB::ZLIB fmt::fmt)
"""
MESON = (
    "project('demo', 'cpp')\nexecutable('demo', 'main.cpp', dependencies: [dependency('zlib'), dependency('fmt')])"
)
OF_DEBIAN_12 = "1.2.13 1.2.13 36\n"


@pytest.fixture
def project(lab):
    for name, text in {"main.cpp": PROGRAM, "CMakeLists.txt": CMAKE, "meson.build": MESON}.items():
        lab.write(f"p/{name}", text)


@pytest.mark.container
def test_packages_are_really_installed_and_share_the_bases_files(lab, engine):
    script = "stat -c %i /usr/bin/bash; awk 'BEGIN { print 1 }'; dpkg --audit"
    base = log_of(lab.json("run", lab.recipe(script, DEBIAN), "--engine", "sandbox"))
    packages = {"sandbox": ["libblas3"], "docker": ["libblas3", "bc"]}[engine]  # so that each installs some
    more = "; ldconfig -p | grep -c libblas.so.3; grep -rl /opt/lab/lower /etc /var || true"
    recipe = lab.recipe(script + more, f"{DEBIAN}apt = {packages}")
    assert log_of(lab.json("run", recipe, "--engine", engine)).split()[1:] == ["1", "1"]
    assert log_of(lab.json("run", recipe, "--engine", "sandbox", "--offline", "--locked")) == f"{base}1\n"
    lock = read_lock(lab.folder / "recipe.lock")
    assert lock.entries["linux-64 distro debian:12"].version_of("libc6").startswith("2.36-")
    assert "://" not in (lab.folder / "recipe.lock").read_text()


def test_a_link_that_a_script_made_brings_in_no_file_of_the_hosts(tmp_path):
    lower, made, secret = tmp_path / "lower", tmp_path / "made", tmp_path / "secret"
    for folder in (lower, made):
        folder.mkdir()
    secret.write_text("")
    (lower / "file").write_text("")
    (lower / "out").symlink_to(tmp_path)
    (lower / "link").symlink_to(secret)
    for number, target in enumerate(("file", "../secret", "out/secret", "link", "gone")):
        (made / str(number)).symlink_to(f"{TOOLS_DIR}/lower/{target}")
    dpkg._share_files(str(made), lower)
    assert os.path.samefile(made / "0", lower / "file") and secret.stat().st_nlink == 1
    assert [path.name for path in made.iterdir() if not path.is_symlink()] == ["0"]


@pytest.mark.container
@pytest.mark.parametrize("compiler", ["gcc = '11.4'", "clang = '14.0.6'"])
def test_a_compiler_uses_the_roots_libraries_and_not_a_tools(lab, project, compiler):
    script = """
        cmake -B b > /dev/null; make -sC b > /dev/null; b/demo
        $CXX -fopenmp main.cpp -lfmt -lz; ./a.out
        echo 'int main() {}' | $CC -xc -static -; ./a.out
    """
    recipe = lab.recipe(script, f"{LIBRARIES}[toolchain]\n{compiler}\ncmake = '3.29'\nninja = '*'")
    assert log_of(lab.json("run", recipe)) == OF_DEBIAN_12 * 2


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["gcc = '7'", "gcc = '9'", "gcc = '16'", "clang = '19'", "gcc.apt = 'g++'"])
def test_meson_and_pkg_config_find_them_too_with_any_compiler(lab, project, compiler):
    script = "cmake -B c > /dev/null; meson setup b > /dev/null; ninja -C b > /dev/null; b/demo"
    tools = f"{compiler}\ncmake = '3.29'\nmeson = '*'\nninja = '*'\npkg-config = '*'"
    assert log_of(lab.json("run", lab.recipe(script, f"{LIBRARIES}[toolchain]\n{tools}"))) == OF_DEBIAN_12


@pytest.mark.slow
@pytest.mark.parametrize(("distro", "glibc"), [("11", "31"), ("13", "41"), ("sid", "")])
def test_each_debian_has_its_own_glibc(lab, project, distro, glibc):
    recipe = lab.recipe("$CXX main.cpp -lfmt -lz; ./a.out", f"{LIBRARIES}[toolchain]\ngcc = '11.4'")
    header, library, minor = log_of(lab.json("run", recipe, "--set", f"distro=debian:{distro}")).split()
    assert header == library and (minor == glibc if glibc else int(minor) >= 41)


@pytest.mark.slow
def test_a_package_that_asks_debconf_is_added_to_debian_13(lab):
    head = "[container]\ndistro = 'debian:13'\napt = ['ca-certificates']"
    lab("run", lab.recipe("test -s /etc/ssl/certs/ca-certificates.crt", head))


@pytest.mark.slow
def test_llvms_own_zlib_gives_way_to_the_roots(lab, project):
    script = "cmake -B b > /dev/null; make -sC b > /dev/null; b/demo; llvm-config --libs > /dev/null"
    recipe = lab.recipe(script, f"{LIBRARIES}[toolchain]\ngcc = '11.4'\ncmake = '3.29'\nllvm = '14'")
    assert log_of(lab.json("run", recipe)) == OF_DEBIAN_12


def test_a_distro_is_one_of_those_listed(cold_lab):
    said = cold_lab("run", cold_lab.recipe("true"), "--set", "distro=fedora:40", status=2).stderr
    assert "debian:12" in said and "`image`" in said
