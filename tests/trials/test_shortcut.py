"""Steering by the failing command, on real compiles."""

import pytest

from labs.model.evidence import FailedCommand
from labs.model.recipe import Recipe, Step
from labs.trials.rerun import adapted
from support.git import Repo

BROKEN = "int broken = missing;\n"


@pytest.fixture
def history(lab, unique):
    """Twelve commits, each with the files that `files` gives for its number."""

    def make(script, files):
        repo = Repo(lab.folder / "project")
        commits = [repo.commit({"n": str(number), **files(number)}) for number in range(12)]
        lab.recipe(script, f"[source]\npath = 'project'\n[toolchain]\ngcc = '11.4'\n{unique}")
        return commits, lab.json("bisect", "recipe.toml", "source", "--good", commits[0])

    return make


@pytest.mark.container
def test_only_the_two_sides_of_the_answer_are_run_whole(history):
    commits, found = history(
        "mkdir build; cd build; touch made.h; $CC -I. -c ../a.c",
        lambda number: {"a.c": '#include "made.h"\n' + BROKEN * (number >= 4)},
    )
    assert (found["last_good"], found["first_bad"]) == (commits[3], commits[4])
    assert [probe["version"] for probe in found["probes"]] == [commits[11], commits[3], commits[4]]
    assert [probe["runs"] for probe in found["probes"]] == [1, 1, 1]
    assert found["guesses"][commits[0]] == "good"


@pytest.mark.container
def test_whole_runs_correct_a_shortcut_that_misleads(history):
    """The code is there from the second commit on, but only from the eighth does the build turn it on."""
    commits, found = history(
        "$CC $(cat flags) -c a.c",
        lambda number: {"a.c": f"#ifdef NEW\n{BROKEN}#endif\n" * (number >= 2), "flags": "-DNEW" * (number >= 8)},
    )
    assert found["guesses"][commits[2]] == "bad"
    assert (found["last_good"], found["first_bad"]) == (commits[7], commits[8])


def test_a_command_takes_the_other_recipes_compiler_and_flags():
    def recipe(compiler, flags):
        return Recipe(toolchain={compiler: "*"}, env={"CFLAGS": flags}, steps=(Step(name="a", run="a"),))

    command = FailedCommand(argv=("g++", "-I.", "-O2", "-g", "-c", "a.cc"), folder="/src", exit_code=1)
    moved = adapted(command, recipe("gcc", "-O2 -g"), recipe("clang", "-O0"))
    assert moved.argv == ("clang++", "-I.", "-O0", "-c", "a.cc")
    assert adapted(command, recipe("gcc", "-Os"), recipe("gcc", "")) == command


@pytest.mark.container
def test_a_compile_error_that_a_race_can_cause_is_tested_for_chance(lab, unique):
    lab.write("code/a.c", '#include "made.h"\n')
    script = "[ $N = 2 ] || touch made.h\ntrap 'touch made.h' EXIT\n$CC -c a.c"
    lab.recipe(script, f"[source]\npath = 'code'\n[toolchain]\ngcc = '11.4'\n{unique}")
    found = lab.json("bisect", "recipe.toml", "env.N", "--versions", "1,2")
    assert [probe["runs"] for probe in found["probes"]] == [5, 5]
