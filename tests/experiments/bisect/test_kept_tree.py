"""Searches over commits that are steered by incremental builds."""

import pytest

from labs.store import runs
from labs.store.home import Store
from support.git import Repo

pytestmark = pytest.mark.container

STEPS = """
[[step]]
name = "configure"
run = "./configure"
[[step]]
name = "build"
run = "make"
[[step]]
name = "test"
run = "grep -qx right program || { echo 'FAIL: wrong value'; exit 1; }"
"""


def bisect(lab, unique, rule):
    """The value goes wrong with the sixth of nine commits. Only a clean build takes two seconds."""
    repo = Repo(lab.folder / "p")
    lab.write("p/configure", "#!/bin/sh\n").chmod(0o755)
    makefile = f"{rule}\n\tcp value.h program\nslow:\n\tsleep 2.1; touch slow\n"
    commits = [
        repo.commit(
            {"Makefile": makefile, "value.h": "wrong\n" if n > 4 else "right\n", "main.c": str(n > 1), "n": str(n)}
        )
        for n in range(9)
    ]
    lab.write("recipe.toml", f"source.path = 'p'\n{unique}{STEPS}")
    lab("run", "recipe.toml", status=1)
    found = lab.json("bisect", "recipe.toml", "source", "--good", commits[0])
    assert (found["last_good"], found["first_bad"]) == (commits[4], commits[5])
    own = [run for run in runs.readable_runs(Store(lab.home)) if run.recipe.env.get("UNIQUE", "?") in unique]
    return found, commits, own


def test_only_the_two_sides_are_built_whole_and_their_builds_serve_for_the_repeats(lab, unique):
    found, commits, own = bisect(lab, unique, "program: value.h main.c slow")
    assert {probe["version"]: probe["runs"] for probe in found["probes"]} == {
        commits[8]: 1,
        commits[4]: 5,
        commits[5]: 5,
    }
    assert sum(any(step.name == "configure" for step in run.steps) for run in own) == 3
    again = lab.json("bisect", "recipe.toml", "source", "--good", commits[0])
    assert all(probe["cached"] for probe in again["probes"])


def test_a_build_that_goes_stale_misleads_the_guesses_and_not_the_answer(lab, unique):
    found, commits, _ = bisect(lab, unique, "program: main.c slow")
    assert found["guesses"][commits[4]] == "bad"


@pytest.mark.slow
def test_a_build_that_cannot_run_twice_in_one_tree_is_searched_all_the_same(lab, unique):
    bisect(lab, unique, "program: value.h n slow\n\tln -s n link")
