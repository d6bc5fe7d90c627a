"""What is proposed for a failure, and what a project's own files state."""

import json
import os
from types import SimpleNamespace

import pytest

from labs.authoring.init.pins import Pins
from labs.authoring.init.progress import ProjectOutline
from labs.authoring.init.proposers import other_settings
from labs.authoring.init.statements import ci_options, ci_packages
from labs.authoring.projects import read_projects
from labs.authoring.search.candidates import Candidate, Tried
from labs.authoring.search.tools import last_resorts, other_tools
from labs.authoring.search.tries import Try
from labs.buildsystems.files import Files
from labs.buildsystems.known import system_named
from labs.buildsystems.make import tests_of as target_in
from labs.dependencies.evidence import read_evidence
from labs.dependencies.remedies import Addition
from labs.diagnostics.signature import signature_of
from labs.model.needs import Need
from labs.model.plan import SOURCE_DATE_EPOCH
from labs.model.recipe_file import build_recipe, parse_toml
from support.projects import RINGS, write_files

CMAKE_ERROR = "CMake Error at CMakeLists.txt:1 (message):\n  {}\n\n\n-- Configuring incomplete, errors occurred!\n"


def proposed(folder, proposer, log, system="CMake"):
    """The recipe of the project, and those that are proposed once its build has written `log`."""
    write_files(folder, {**RINGS[system], ".git/HEAD": "", "log": log})
    os.utime(folder / "log", (SOURCE_DATE_EPOCH, SOURCE_DATE_EPOCH))
    candidate = Candidate(ProjectOutline(read_projects(folder)[0]))
    recipe = build_recipe(parse_toml(candidate.text(), "init"), "init")
    run = SimpleNamespace(
        recipe=recipe, errors=signature_of("build", "failed", 1, folder / "log").errors, unrecorded=()
    )
    tried = Tried(candidate, Try(run, read_evidence([folder / "log"], folder), None, folder))
    return candidate.text(), [each.candidate.text() for each in proposer(tried)]


@pytest.mark.parametrize(
    ("log", "line"),
    [
        ("make: /usr/bin/gcc: No such file or directory\n", 'apt = "g++"'),
        (CMAKE_ERROR.format("CMake 4.1 or higher is required.  You are running version 3.31.8"), 'cmake = "4"'),
        ("meson.build:1:0: ERROR: Meson version is 1.0.1 but project requires >=1.3\n", 'meson = "*"'),
        ("gcc: error: unrecognized command-line option '-std=c23'\n", 'gcc = "14"'),
        ("a.cc:3:1: error: 'array' is not a member of 'std'\n", 'gcc = "9"'),
        (CMAKE_ERROR.format('Could NOT find ZLIB: Found unsuitable version "1.2.13"'), 'distro = "debian:13"'),
    ],
)
def test_the_tool_that_the_error_suggests_comes_first(tmp_path, log, line):
    before, after = proposed(tmp_path, other_tools, log)
    assert line in after[0] and line not in before


@pytest.mark.parametrize(
    ("log", "text"),
    [
        ("fatal: not a git repository (or any of the parent directories): .git\n", "git_metadata"),
        ("ninja: error: build.ninja:9: bad $-escape\n", "-G Ninja"),
        ("a.c:3:1: error: unused variable 'n' [-Werror=unused-variable]\n", "Release"),
        ("a.c:1:10: fatal error: gen/made.h: No such file or directory\n", "--parallel"),
    ],
)
def test_a_choice_of_labs_is_taken_back(tmp_path, log, text):
    write_files(tmp_path, {"gen/made.h": ""})
    before, (after,) = proposed(tmp_path, other_settings, log)
    assert (text in before) != (text in after)


def test_a_plain_mistake_gets_only_the_last_resorts(tmp_path):
    log = "a.c:3:1: error: expected expression before ';' token\n"
    assert not proposed(tmp_path, other_tools, log)[1] + proposed(tmp_path, other_settings, log)[1]
    older = proposed(tmp_path, last_resorts, log)[1][-1]
    assert 'gcc = "9"' in older and 'distro = "debian:11"' in older


def files_of(folder, texts):
    write_files(folder, texts)
    return Files(folder, frozenset(texts))


def test_ci_files_give_packages_and_options(tmp_path):
    workflow = """
      - run: |
          sudo apt-get -y install libcmocka-dev \\
            clang-15 ${{ matrix.more }} zlib1g-dev && echo done
          # apt install libold-dev
      - run: >
          cmake -B out -D WITH_TESTS=ON
          -DCMAKE_C_COMPILER=clang -DLEVEL=${{ matrix.level }} -DWIDE=1
      - run: cmake --build out -DNOT=this
    """
    travis = "addons:\n  apt:\n    packages:\n      - check\n      - valgrind\nscript: make\n"
    files = files_of(tmp_path, {".github/workflows/ci.yml": workflow, ".travis.yml": travis})
    assert {"libcmocka-dev", "zlib1g-dev", "check"} <= set(ci_packages(files))
    assert not {"clang-15", "libold-dev", "valgrind", "done", "make"} & set(ci_packages(files))
    assert ci_options(files, system_named("cmake")) == [
        (".github/workflows/ci.yml", ("-DWITH_TESTS=ON", "-DWIDE=1"))
    ]


FMT = Addition.meeting(Need("cmake", "fmt"), "libfmt-dev")
SUBMODULE = '[submodule "a"]\n\tpath = deps/format\n\turl = https://example.org/fmt.git\n'


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        ({"vcpkg.json": json.dumps({"overrides": [{"name": "fmt", "version": "11.0.2#1"}]})}, "pins fmt 11.0.2."),
        (
            {"vcpkg.json": json.dumps({"dependencies": [{"name": "fmt"}], "builtin-baseline": "a"})},
            "through vcpkg",
        ),
        ({"conanfile.py": 'def requirements(self):\n    self.requires("fmt/10.1.0")\n'}, "through Conan"),
        ({".gitmodules": SUBMODULE}, "submodule deps/format is empty"),
        ({".gitmodules": SUBMODULE, "deps/format/a.h": ""}, ""),
        ({"vcpkg.json": json.dumps({"dependencies": ["fmt"]})}, ""),
        ({"vcpkg.json": "[1"}, ""),
        ({"conanfile.txt": "[requires]\nfmt/[>=9]\nzlib/1.3\n"}, ""),
    ],
)
def test_a_package_never_stands_in_for_a_pin(tmp_path, texts, said):
    source = SimpleNamespace(recorded_submodules={"deps/format": "a" * 40})
    pins = Pins(None, files_of(tmp_path, texts), [source], "ring")
    assert pins.vet(FMT) == (None if said else FMT)
    assert said in pins.refusal() and bool(said) == bool(pins.refusal())


def test_a_package_that_the_build_prefers_says_what_it_replaces(tmp_path):
    pins = Pins(None, files_of(tmp_path, {"subprojects/fmt.wrap": ""}), [], "ring")
    assert "in the place of subprojects/fmt.wrap" in pins.vet(FMT).why


def test_the_projects_own_package_is_never_added(tmp_path):
    pins = Pins(None, files_of(tmp_path, {"include/road/version.h.in": ""}), [], "libring")
    assert pins.vet(Addition.meeting(Need("header", "ring/config.h"), "libring2-dev")) is None
    assert pins.vet(Addition.meeting(Need("header", "road/version.h"), "libroad-dev")) is None
    assert pins.vet(Addition.meeting(Need("header", "zlib.h"), "zlib1g-dev"))


@pytest.mark.parametrize(
    ("rule", "program"),
    [
        ("test: a.o\n\t$(CC) -o $@ $^\n", "test"),
        ("test: test.o a.o\n", "test"),
        ("test: a.o\n\t$(CC) -o $@ $^\n\t./$@\n", ""),
        ("test: test_a\n\t./test_a\n", ""),
    ],
)
def test_a_target_that_only_links_the_tests_is_followed_by_their_program(rule, program):
    assert target_in(rule).program == program
