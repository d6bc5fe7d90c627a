"""`lab init` and `lab deps`, with real containers and Debian's packages."""

import pytest
import tomli

from support.cli import log_of
from support.projects import MAIN, RINGS, write_files

EXPAT = "#include <expat.h>\nint main(void) { return !XML_ExpatVersion(); }\n"
HEAD = """\
# My own words.
[source]
path = "."

[container]
distro = "debian:12"  # as on the server

[toolchain]
gcc = "12"

[[step]]
name = "build"
"""


def written(lab):
    return tomli.loads((lab.folder / "lab.toml").read_text())


def test_a_recipe_is_replaced_only_by_force(cold_lab):
    write_files(
        cold_lab.folder, {"CMakeLists.txt": "project(a)\nfind_package(ZLIB REQUIRED)\n", "lab.toml": "mine"}
    )
    assert "--force" in cold_lab("init", "--no-run", status=2).stderr
    assert (cold_lab.folder / "lab.toml").read_text() == "mine"
    done = cold_lab.json("init", "--no-run", "--force", "--offline")
    assert (done["recipe"], done["builds"], done["added"], done["run"]) == (
        "lab.toml",
        False,
        ["zlib1g-dev"],
        None,
    )
    assert written(cold_lab)["container"]["apt"] == ["zlib1g-dev"]


def test_a_folder_without_a_project_is_refused(cold_lab):
    assert "has no build file" in cold_lab("init", status=2).stderr
    cold_lab.write("wscript", "")
    said = " ".join(cold_lab("init", status=2).stderr.split())
    assert "built with Waf" in said and "lab capture" in said


def test_the_labs_own_trouble_leaves_a_recipe_and_does_not_blame_the_project(cold_lab):
    write_files(cold_lab.folder, RINGS["Make"])
    done = cold_lab.json("init", "--offline")
    assert (done["builds"], done["run"]["status"]) == (False, "error")
    assert "project" not in done["reason"]
    assert written(cold_lab)["step"][0]["name"] == "build"


@pytest.mark.container
def test_init_adds_what_is_required_and_not_what_is_optional(lab):
    lists = RINGS["CMake"]["CMakeLists.txt"] + (
        "find_package(PNG)\nfind_package(EXPAT)\nif(NOT EXPAT_FOUND)\n  message(FATAL_ERROR cannot)\nendif()\n"
        "target_link_libraries(ring EXPAT::EXPAT)\n"
    )
    write_files(lab.folder, {"main.c": EXPAT, "CMakeLists.txt": lists})
    done = lab.json("init")
    assert (done["builds"], done["added"], done["system"]) == (True, ["libexpat1-dev"], "CMake")
    assert '"libexpat1-dev",  # for ' in (lab.folder / "lab.toml").read_text()
    run = lab.json("run", "--locked")
    assert (run["status"], run["name"], run["tests"]["passed"]) == ("passed", "ring", 1)
    assert [artifact["path"] for artifact in run["artifacts"]] == ["build/ring"]


@pytest.mark.container
def test_a_file_that_no_log_mentions_is_found_by_the_look_up(lab, engine):
    lab.write("lab.toml", HEAD + "run = 'test -f /usr/include/expat.h || { echo configure: error: no; false; }'\n")
    done = lab.json("deps", "lab.toml", "--engine", engine)
    assert (done["builds"], done["reasons"]) == (True, {"libexpat1-dev": "for /usr/include/expat.h"})


@pytest.mark.container
def test_a_failed_run_says_the_line_and_deps_adds_it_but_not_what_is_expected(lab):
    write_files(lab.folder, {"a.c": EXPAT, "b.c": "#include <zlib.h>\n", "Makefile": "all: a.o b.o\n"})
    text = HEAD + "run = 'make'\n\n[expect]\nerror = 'zlib.h: No such file'\n"
    lab.write("lab.toml", text)
    assert 'apt = ["libexpat1-dev"]' in lab.json("run")["hints"][0]["advice"]
    done = lab.json("deps", "lab.toml")
    assert (done["builds"], done["added"], done["run"]["verdict"]) == (False, ["libexpat1-dev"], "reproduced")
    lines = (lab.folder / "lab.toml").read_text().splitlines()
    assert [line for line in lines if line in text.splitlines()] == text.splitlines()


@pytest.mark.container
def test_a_broken_build_system_gives_way_to_the_other(lab):
    write_files(lab.folder, {"main.c": MAIN, "CMakeLists.txt": "no_such_command()\n", **RINGS["Make"]})
    done = lab.json("init")
    assert (done["builds"], done["system"], done["added"]) == (True, "Make", [])


@pytest.mark.slow
@pytest.mark.container
def test_a_broken_project_is_said_to_be_so(lab):
    write_files(lab.folder, {**RINGS["Make"], "main.c": EXPAT + "int broken = ;\n"})
    done = lab.json("init")
    assert (done["builds"], done["added"]) == (False, ["libexpat1-dev"])
    assert "in the project itself" in done["reason"]
    assert "expected expression" in done["run"]["errors"][0]["message"]


FORTRAN = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(ring NONE)\n"
    "if(UNIX)\nenable_language(Fortran)\nendif()\nfind_package(BLAS REQUIRED)\n"
    "add_executable(ring main.f90)\ntarget_link_libraries(ring BLAS::BLAS)\n"
    "enable_testing()\nadd_test(NAME runs COMMAND ring)\n",
    "main.f90": "real, external :: sasum\nif (sasum(2, [1., 2.], 1) /= 3.) error stop\nend\n",
}
EXTENSION = {
    "ring.c": "#include <Python.h>\n#include <expat.h>\n"
    'static PyModuleDef ring = {PyModuleDef_HEAD_INIT, "ring"};\n'
    "PyMODINIT_FUNC PyInit_ring(void) { return PyModule_Create(&ring); }\n",
    "tests/test_ring.py": "def test_it():\n    import ring\n",
}
PYPROJECT = '[project]\nname = "ring"\nversion = "1"\n[build-system]\nrequires = ["{}"]\nbuild-backend = "{}"\n'
OTHERS = {
    "a download that a package makes needless": (
        {
            "meson.build": "project('ring', 'c')\nif true\n  expat = dependency('expat')\nendif\n"
            "test('runs', executable('ring', 'main.c', dependencies: expat))\n",
            "subprojects/expat.wrap": "[wrap-file]\nsource_url = https://example.invalid/a.tar\n"
            f"source_filename = a.tar\nsource_hash = {'0' * 64}\n[provide]\nexpat = expat_dep\n",
        },
        "runs OK",
    ),
    "fortran": (FORTRAN, "100% tests passed"),
    "make's own rule for Fortran": (
        {
            "Makefile": "ring: a.f\n\t$(FC) -o $@ $<\ncheck:\n\tgfortran -print-prog-name=f951\n",
            "a.f": "      end\n",
        },
        "/opt/lab/gcc/",
    ),
    "common symbols": (
        {
            "Makefile": "ring: main.o a.o b.o\n\t$(CC) -o $@ $^\ncheck:\n\t./ring\n",
            "a.c": "int n;",
            "b.c": "int n;",
        },
        "./ring ring",
    ),
    "compiler by its path": (
        {"Makefile": "CC = /usr/bin/gcc\nring: main.o\n\t$(CC) -o $@ $^\ncheck:\n\t./ring\n"},
        "./ring ring",
    ),
    "racing jobs": (
        {
            "Makefile": "all: made.h ring\nmade.h:\n\tsleep 3; touch $@\n"
            "ring: main.c\n\t$(CC) -include made.h -o $@ $<\n"
            "check:\n\t./ring\n"
        },
        "./ring ring",
    ),
    "setuptools": (
        {
            **EXTENSION,
            "setup.py": "import setuptools as s\n"
            "s.setup(name='ring', ext_modules=[s.Extension('ring', ['ring.c'])])",
        },
        "1 passed",
    ),
    "scikit-build-core": (
        {
            **EXTENSION,
            "pyproject.toml": PYPROJECT.format("scikit-build-core", "scikit_build_core.build"),
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nproject(ring C)\n"
            "find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)\n"
            "python_add_library(ring MODULE ring.c WITH_SOABI)\ninstall(TARGETS ring DESTINATION .)\n",
        },
        "1 passed",
    ),
    "meson-python": (
        {
            **EXTENSION,
            "pyproject.toml": PYPROJECT.format("meson-python", "mesonpy"),
            "meson.build": "project('ring', 'c')\npy = import('python').find_installation(pure: false)\n"
            "py.extension_module('ring', 'ring.c', dependencies: dependency('expat'), install: true)\n",
        },
        "1 passed",
    ),
}


@pytest.mark.slow
@pytest.mark.container
@pytest.mark.parametrize("kind", OTHERS)
def test_the_recipe_builds_and_tests_the_project(lab, kind):
    files, said = OTHERS[kind]
    write_files(lab.folder, {"main.c": MAIN, **files})
    assert lab.json("init")["builds"]
    run = lab.json("run", "--locked")
    assert run["artifacts"]
    assert said in " ".join(log_of(run).split())
