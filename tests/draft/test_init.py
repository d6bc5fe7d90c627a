from __future__ import annotations

import pytest

from labs.authoring.init import init_recipe
from labs.model.errors import UsageError
from labs.model.recipe_file import build_recipe, parse_toml
from support.cli import log_of

MAIN = '#include <stdio.h>\nint main(void) { return puts("ring") < 0; }\n'
PROJECTS = {
    "CMake": {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(ring C)\nadd_executable(ring main.c)\n"
        "enable_testing()\nadd_test(NAME runs COMMAND ring)\n",
        "build/CMakeCache.txt": "CMAKE_HOME_DIRECTORY:INTERNAL=/elsewhere\n",
    },
    "Meson": {"meson.build": "project('ring', 'c')\ntest('runs', executable('ring', 'main.c'))\n"},
    "Autotools": {
        "configure.ac": "AC_INIT([ring], [1])\nAM_INIT_AUTOMAKE([foreign])\nAC_PROG_CC\nLT_INIT\n"
        "AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n",
        "Makefile.am": "bin_PROGRAMS = ring\nring_SOURCES = main.c\nTESTS = ring\n",
    },
    "Make": {"Makefile": "ring: main.o\n\t$(CC) -o $@ $^\ncheck: ring\n\t./ring\n", "main.o": "the host's own"},
}
SAID_BY_THE_TEST = {
    "CMake": "100% tests passed",
    "Meson": "runs OK",
    "Autotools": "PASS: ring",
    "Make": "./ring ring",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def initialised(folder, files):
    write(folder, files)
    return build_recipe(parse_toml(init_recipe(folder).path.read_text(), "init"), "init")


@pytest.mark.parametrize("system", PROJECTS)
def test_each_build_system_is_recognised_before_a_makefile(tmp_path, system):
    recipe = initialised(tmp_path, {"Makefile": "all:\n", **PROJECTS[system]})
    assert recipe.description.endswith(system)
    assert recipe.steps[-1].name == "test"


@pytest.mark.parametrize(("asked", "version"), [("2.8", "3"), ("3.10", "*"), ("3.0...3.25", "*")])
def test_an_old_project_gets_a_cmake_that_accepts_it(tmp_path, asked, version):
    recipe = initialised(tmp_path, {"CMakeLists.txt": f"cmake_minimum_required(VERSION {asked})\n"})
    assert recipe.toolchain["cmake"] == version


def test_a_project_without_tests_is_not_failed_for_that(tmp_path):
    recipe = initialised(tmp_path, {"CMakeLists.txt": "project(ring LANGUAGES CXX CUDA)\n# enable_testing()\n"})
    assert [step.name for step in recipe.steps] == ["configure", "build"]
    assert not recipe.collect.junit
    assert "cuda" in recipe.toolchain


def test_a_recipe_is_replaced_only_by_force(tmp_path):
    write(tmp_path, {"Makefile": "all:\n", "lab.toml": "mine"})
    with pytest.raises(UsageError, match="--force"):
        init_recipe(tmp_path)
    assert (tmp_path / "lab.toml").read_text() == "mine"
    assert "[[step]]" in init_recipe(tmp_path, force=True).path.read_text()


def test_a_folder_without_a_project_is_refused(cold_lab):
    assert "no CMakeLists.txt" in cold_lab("init", status=2).stderr


@pytest.mark.container
@pytest.mark.parametrize(
    "system", ["CMake", "Make", *(pytest.param(name, marks=pytest.mark.slow) for name in ("Meson", "Autotools"))]
)
def test_the_recipe_builds_and_tests_the_project(lab, system):
    write(lab.folder, {"main.c": MAIN, **PROJECTS[system]})
    assert lab.json("init")["system"] == system
    run = lab.json("run", "lab.toml")
    assert run["status"] == "passed"
    assert SAID_BY_THE_TEST[system] in " ".join(log_of(run).split())
