"""Reading a project's build files."""

import os

import pytest

from labs.authoring.init.products import artifact_patterns, read_products
from labs.authoring.layout import recipe_text
from labs.authoring.projects import read_projects
from labs.model.plan import SOURCE_DATE_EPOCH
from labs.model.recipe_file import build_recipe, parse_toml
from labs.runner.junit import read_results
from support.projects import RINGS, write_files


def read(folder, files):
    write_files(folder, files)
    return read_projects(folder)


def recipe_of(project):
    return build_recipe(parse_toml(recipe_text(project), "init"), "init")


@pytest.mark.parametrize("system", RINGS)
def test_each_build_system_comes_before_a_makefile_that_wraps_it(tmp_path, system):
    recipe = recipe_of(read(tmp_path / "ring-1.2", {"Makefile": "all:\n", **RINGS[system]})[0])
    assert (recipe.name, recipe.description) == ("ring", f"ring builds with {system}")
    assert recipe.steps[-1].name == "test"


@pytest.mark.parametrize(("asked", "version"), [("2.8", "3"), ("3.0...4.1", "3"), ("4.0", "4")])
def test_cmake_is_one_that_accepts_the_project(tmp_path, asked, version):
    (project,) = read(tmp_path, {"CMakeLists.txt": f"\ufeffcmake_minimum_required(VERSION {asked})\r\n"})
    assert recipe_of(project).toolchain["cmake"] == version


def test_languages_bring_their_compilers(tmp_path):
    (project,) = read(tmp_path, {"CMakeLists.txt": "project(ring LANGUAGES Fortran CUDA)\n# enable_testing()\n"})
    recipe = recipe_of(project)
    assert "cuda" in recipe.toolchain
    assert recipe.tools["gcc"].components == ("gfortran",)
    assert [step.name for step in recipe.steps] == ["configure", "build"]


@pytest.mark.parametrize(
    ("files", "needs"),
    [
        (
            {
                "CMakeLists.txt": "find_package(ZLIB REQUIRED)\nfind_package(PNG)\nif(WIN32)\n"
                "find_package(WTL REQUIRED)\nendif()\n"
                "#[[\nfind_package(Old REQUIRED)\n]]\nadd_subdirectory(src)\n",
                "src/CMakeLists.txt": "pkg_check_modules(X REQUIRED IMPORTED_TARGET\n  x11>=1.2 # why\n xcb)\n",
            },
            ["find_package(ZLIB)", "x11.pc", "xcb.pc"],
        ),
        (
            {
                "meson.build": "project('a')\nd = [dependency('zlib', version: '>=1'), "
                "dependency('png', required: false)]\n"
                "if get_option('gui')\n  dependency('gtk4')\nendif\ncc.find_library('acl')\n"
                "dependency('gio-2.0', fallback: ['glib', 'gio'])\ndependency('lz4', fallback: ['lz4', 'it'])\n",
                "subprojects/glib.wrap": "",
                "subprojects/lz4-1.9/meson.build": "",
            },
            ["zlib.pc", "-lacl", "gio-2.0.pc"],
        ),
        (
            {
                "configure.ac": "PKG_CHECK_MODULES([A], [ogg >= 1.3 opus])\n"
                "PKG_CHECK_MODULES(B, flac, [], [no=1])\n"
                "AS_IF([test x], [PKG_CHECK_MODULES(C, gtk4)])\nif test y; then\nPKG_CHECK_MODULES(D, x11)\nfi\n"
                "AC_CHECK_LIB(z, deflate,, AC_MSG_ERROR([no zlib, if (you) please]))\nAC_CHECK_LIB(bz2, f)\n"
            },
            ["ogg.pc", "opus.pc", "-lz"],
        ),
    ],
    ids=["cmake", "meson", "autoconf"],
)
def test_only_what_is_always_required_is_read_as_a_need(tmp_path, files, needs):
    assert list(map(str, read(tmp_path, files)[0].needs)) == needs


@pytest.mark.parametrize(("before", "options"), [("", ("-DBUILD_TESTING=ON",)), ("include(CTest)\n", ())])
def test_the_first_try_has_the_tests_on_and_their_library(tmp_path, before, options):
    lists = f"project(a)\n{before}if(BUILD_TESTING)\nfind_package(CMocka)\nadd_test(a b)\nendif()\n"
    (project,) = read(tmp_path, {"CMakeLists.txt": lists})
    assert (project.test_options, list(map(str, project.needs))) == (options, ["find_package(CMocka)"])
    assert not read(tmp_path, {"vendor/cmocka.h": ""})[0].needs


def test_a_configure_script_that_git_ignores_is_made_again(tmp_path):
    write_files(tmp_path, {**RINGS["Autotools"], "configure": "#!/bin/sh\n"})
    assert "bootstrap" not in read_projects(tmp_path)[0].steps
    assert "bootstrap" in read_projects(tmp_path, RINGS["Autotools"])[0].steps


def test_a_python_package_comes_before_the_cmake_files_that_it_drives(tmp_path):
    pyproject = """
        [build-system]
        requires = ["scikit-build-core>=0.5", "Cython>=3,<4", "pywin32; sys_platform == 'win32'"]
        build-backend = "scikit_build_core.build"
        """
    first = read(tmp_path, {**RINGS["CMake"], "pyproject.toml": pyproject})[0]
    tools = recipe_of(first).toolchain
    assert first.system.title == "Python"
    assert (tools["scikit-build-core"], tools["cython"], tools["cmake"]) == ("*", "3", "3")
    assert "pywin32" not in tools


@pytest.mark.parametrize("below", ["src", "libring_road", "other", "tests"])
def test_build_files_are_found_in_a_usual_folder(tmp_path, below):
    (project,) = read(tmp_path / "ring-road-1.2", {"doc/Makefile": "", f"{below}/Makefile": "ring: main.o\n"})
    assert project.steps["build"].startswith(f"cd {below} && make")


def test_git_is_there_only_for_a_repository_whose_build_asks_it(tmp_path):
    write_files(tmp_path, {"Makefile": "V := $(shell git describe)\n"})
    assert not recipe_of(read_projects(tmp_path)[0]).source.git_metadata
    (tmp_path / ".git").mkdir()
    recipe = recipe_of(read_projects(tmp_path)[0])
    assert recipe.source.git_metadata
    assert "git" in recipe.container.apt


def test_artifacts_and_tests_are_those_that_the_build_made(tmp_path):
    (project,) = read(tmp_path, {"CMakeLists.txt": "project(ring)\n", "firmware": "\x7fELF"})
    os.utime(tmp_path / "firmware", (SOURCE_DATE_EPOCH, SOURCE_DATE_EPOCH))
    made = ("libring.so.1.2", "ring", "tests/unit", "ring_test", "CMakeFiles/a.out", "main.o", ".libs/libpart.a")
    write_files(tmp_path / "build", {**dict.fromkeys(made, "\x7fELF"), "t/CTestTestfile.cmake": "add_test(a b)\n"})
    products = read_products(project, tmp_path)
    assert artifact_patterns(products.binaries) == ("build/libring.so.*", "build/ring")
    assert products.tests.folder == "build/t"
    if os.name != "nt":  # Meson keeps its objects in libring.so.1.2.p, which the pattern would take too
        (tmp_path / "build/libring.so").symlink_to("libring.so.1.2")
        assert artifact_patterns(read_products(project, tmp_path).binaries) == ("build/libring.so", "build/ring")


@pytest.mark.parametrize("mark", ["", "#"])
def test_automake_tests_count_only_if_the_configuration_has_them(tmp_path, mark):
    (project,) = read(tmp_path, RINGS["Autotools"])
    write_files(tmp_path, {"Makefile": f"TESTS = $(am__EXEEXT_1)\n{mark}am__EXEEXT_1 = ring$(EXEEXT)\n"})
    products = read_products(project, tmp_path)
    assert (products.tests is None, products.has_results) == (bool(mark), False)
    write_files(tmp_path, {"ring.trs": ":test-result: PASS\n"})
    assert read_products(project, tmp_path).has_results


def test_automake_results_are_read_as_tests(tmp_path):
    write_files(
        tmp_path, {"t/a.trs": ":test-result: XFAIL\n", "b.trs": ":test-result: SKIP 1\n:test-result: XPASS 2\n"}
    )
    tests, problems = read_results(tmp_path, ["**/*.trs"])
    assert {test.name: test.status for test in tests} == {"t/a": "passed", "b 1": "skipped", "b 2": "failed"}
    assert not problems
