"""What the build systems say of commands, options and steps."""

import pytest

from labs.authoring.draft.report import report_of_log
from labs.authoring.draft.writer import write_draft
from labs.buildsystems.known import SYSTEMS, action_of, configured_in, system_named
from labs.buildsystems.switches import TESTS, value_for
from labs.buildsystems.system import Build
from labs.model.recipe_file import build_recipe, parse_toml


@pytest.mark.parametrize(
    ("command", "action"),
    [
        ("cmake -S . -B out", "configure"),
        ("/usr/bin/cmake --build out", "build"),
        ("cmake -E touch a", "other"),
        ("ctest -j2", "test"),
        ("meson test -C out", "test"),
        ("../configure --enable-a", "configure"),
        ("qmake ring.pro", "configure"),
        ("scons -j2", "build"),
        ("./ring", None),
    ],
)
def test_a_call_is_read(command, action):
    assert action_of(command.split()) == action


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("BUILD_TESTING", True),
        ("RR_BUILD_TESTS", True),
        ("RING_ROAD_BuildUnitTests", True),
        ("ENABLE_RING_TEST", True),
        ("RR_DISABLE_TESTS", False),
        ("ENABLE_VALGRIND_TESTS", None),
        ("FUZZ_TESTS", None),
        ("RR_TEST_DATA", None),
        ("USE_LATEST", None),
    ],
)
def test_the_option_for_tests_is_told_from_others(option, value):
    assert value_for(TESTS, option, "ring-road") is value


@pytest.mark.parametrize("system", [each for each in SYSTEMS if each.option], ids=str)
def test_options_and_targets_reach_the_steps_as_single_words(system):
    steps = system.steps(Build(options=("A=b; c",), targets=("my target",)))
    assert "'A=b; c'" in steps.get("configure", steps["build"])
    assert "'my target'" in steps["build"]


@pytest.mark.parametrize(
    ("command", "package", "step"),
    [
        ("scons debug=1 CC=/opt/cc", "scons", "scons debug=1"),
        ("qmake CONFIG+=debug", "qt5-qmake", "mkdir -p build && cd build && qmake .. CONFIG+=debug"),
    ],
)
def test_a_draft_has_the_reporters_build_system(tmp_path, command, package, step):
    sign = "scons: Reading SConscript files ..." if package == "scons" else "Info: creating /b/.qmake.stash"
    (tmp_path / "log").write_text(f"$ {command}\n{sign}\na.c:3:5: error: 'slots' undeclared\n")
    recipe = build_recipe(parse_toml(write_draft(report_of_log(tmp_path / "log")).toml, "draft"), "draft")
    assert package in recipe.container.apt
    assert recipe.steps[0].run == step


def test_a_folder_that_qmake_configured_is_read(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/Makefile").write_text("# Command: /usr/bin/qmake -o Makefile ../ring.pro CONFIG+=debug\n")
    found = configured_in(tmp_path / "out")
    assert (found.system, found.source, found.options) == (system_named("qmake"), tmp_path, ["CONFIG+=debug"])
