import itertools
import json
import re
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labs.diagnostics.signature import same_failure
from labs.experiments.matrix.cells import Cell
from labs.experiments.matrix.groups import CellOutcome, group_results
from labs.model.findings import Diagnostic, Signature
from labs.model.lock import read_lock
from support.cli import log_of, wait_for


def failing(names):
    errors = tuple(Diagnostic(message=f"'{name}' was not declared in this scope") for name in names)
    return CellOutcome(
        Cell((names,), None), failure=Signature(step="b", status="failed", exit_code=1, errors=errors)
    )


def grouped(*names):
    return [[r.cell.values[0] for r in group.results] for group in group_results([*map(failing, names)])]


def test_a_failure_with_two_errors_does_not_join_two_groups():
    assert grouped("x", "y", "xy", "yx") == [["x", "xy"], ["y", "yx"]]
    assert grouped("xy", "x", "y") == [["xy", "x"], ["y"]]


@given(st.lists(st.text("wxyz", min_size=1, max_size=3), max_size=8))
def test_every_two_failures_in_a_group_are_the_same(names):
    groups = group_results([*map(failing, names)])
    assert sum(len(group.results) for group in groups) == len(names)
    assert all(same_failure(*pair) for group in groups for pair in itertools.combinations(group.failures, 2))


def test_a_group_is_named_by_what_its_cells_share():
    assert group_results([failing("xy"), failing("y")])[0].headline.startswith("'y'")


def test_silent_failures_are_not_called_one_and_cells_that_did_not_run_are_no_group():
    groups = group_results([failing(""), failing(""), CellOutcome(Cell(("9",), None), problem="No such version.")])
    assert [(group.kind, len(group.results)) for group in groups] == [("unreadable", 2)]


@pytest.mark.container
def test_cells_are_grouped_and_one_that_cannot_run_stops_no_other(lab):
    lab.write("src/a.c", "#if __GNUC__ > 11\nint a = modern;\n#endif\nint b = VALUE;")
    lab.recipe("$CC -c a.c -DVALUE=$V", 'source.path = "src"')
    done = lab("matrix", "recipe.toml", "gcc=99,11.4,13", "env.V=1,absent", "-j2", "--json", status=1)
    found = json.loads(done.stdout)
    assert [(run["status"], run["group"]) for run in found["runs"]] == [
        *[("error", None)] * 2,
        *[("passed", "pass"), ("failed", "A"), ("failed", "B"), ("failed", "B")],
    ]
    assert [group["headline"].split()[0] for group in found["groups"]] == ["passed", "'absent'", "'modern'"]
    assert "main: a.c:2: 'modern' undeclared" in done.stderr
    assert "no gcc 99" in found["not_run"][0]["reason"]
    assert "1 passed, 3 failed in 2 distinct ways, 2 could not run" in done.stderr
    assert not (lab.folder / "recipe.lock").exists()


@pytest.mark.container
def test_the_grid_shows_the_version_that_a_star_came_to(lab):
    said = lab("matrix", lab.recipe("ninja --version"), "ninja=*").stdout
    assert re.search(r"(?m)^\d+\.\d+\.\d+ +pass", said) and "*" not in said


@pytest.mark.container
def test_exit_statuses(lab):
    lab.recipe("echo boom; exit $S", "[variant.bug]\nexpect.error = 'boom'")
    lab("matrix", "recipe.toml", "env.S=0,00")
    lab("matrix", "recipe.toml:bug", "env.S=1,3")
    assert "1 not as expected" in lab("matrix", "recipe.toml:bug", "env.S=0,1", status=1).stdout
    runs = lab.json("matrix", "recipe.toml", "memory=1G,lots", status=125)["runs"]
    assert [(run["status"], bool(run["id"])) for run in runs] == [("passed", True), ("error", False)]
    assert "no step named" in lab("matrix", "recipe.toml", "env.S=0,1", "--until", "x", status=2).stderr


@pytest.mark.container
def test_the_lock_covers_the_recipe_s_matrix(lab):
    lab.recipe("gcc --version", "[matrix]\ngcc = [11.4, 13]")
    lock = lab.folder / "recipe.lock"
    lab("matrix", "recipe.toml")
    saved = read_lock(lock)
    assert {"linux-64 gcc=11.4", "linux-64 gcc=13"} <= saved.entries.keys()
    lock.unlink()
    lab("lock", "recipe.toml")
    assert read_lock(lock).entries.keys() == saved.entries.keys()
    lab("matrix", "recipe.toml", "--locked", "--offline")


def start_sweep(lab, *arguments):
    """Gives the process once its first cell is done."""
    process = lab.start("matrix", "recipe.toml", *arguments, "--json")
    wait_for(lambda: process.stderr.readline().startswith("[1/"))
    return process


@pytest.mark.container
def test_an_edit_during_the_sweep_changes_no_cell(lab):
    lab.write("src/text", "before")
    lab.recipe("sleep $S; cat text", 'source.path = "src"')
    with start_sweep(lab, "env.S=0,2,0.0") as process:
        lab.write("src/text", "after")
        runs = json.loads(process.communicate()[0])["runs"]
    assert [log_of(run) for run in runs] == ["before"] * 3


@pytest.mark.container
def test_ctrl_c_reports_what_was_finished(lab):
    lab.recipe("sleep $S")
    with start_sweep(lab, "env.S=0,300,301,302", "-j2") as process:
        process.send_signal(signal.SIGINT)
        found = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 130
    assert [run["status"] for run in found["runs"]] == ["passed", *["interrupted"] * 3]


@pytest.mark.container
def test_a_cell_whose_tool_never_ran_is_no_pass(lab):
    lab.write("src/a.c", "int a;")
    lab.recipe("gcc -c a.c", "source.path = 'src'\ntoolchain.gcc = '11.4'")
    found = lab.json("matrix", "recipe.toml", "gcc=11.4", "cmake=3.20", status=125)
    assert found["runs"][0]["status"] == "error" and "cmake was not used" in found["not_run"][0]["reason"]
