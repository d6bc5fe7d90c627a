import json
import os
import subprocess
import sys
import threading

import pytest

from labs import Cancelled, Lab, Observer, UsageError
from labs.model.snapshot import Snapshot

BOOL = '[source]\npath = "project"\n[toolchain]\ngcc = "13"'


def test_a_wrong_recipe_or_option_raises(cold_lab):
    lab = Lab(cold_lab.home)
    with pytest.raises(UsageError, match="no recipe"):
        lab.run(cold_lab.folder / "absent.toml")
    with pytest.raises(TypeError, match="enigne"):
        lab.run("zfp", enigne="docker")


def test_settings_come_from_tables_a_file_or_the_store(cold_lab):
    (cold_lab.home / "settings.toml").write_text("[limits]\nwork_trees = 1\n")
    file = cold_lab.write("mine.toml", "[limits]\nwork_trees = 2\n")
    given = (None, file, {"limits": {"work_trees": 3}})
    assert [Lab(cold_lab.home, settings=each).settings.limits.work_trees for each in given] == [1, 2, 3]


def test_a_usage_error_under_json_is_json(cold_lab):
    assert "--no-such-option" in cold_lab.json("run", "zfp", "--no-such-option", status=2)["error"]
    assert "RECIPE" in cold_lab.json("bisect", status=2)["error"]


@pytest.mark.container
def test_a_result_has_the_keys_of_json_as_attributes(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)
    lab.write("project/main.c", "int main(void) { return thing; }\n")
    api = Lab(lab.home)
    run = api.run(lab.recipe("$CC main.c", BOOL), set={"gcc": "11.4", "env.UNUSED": 1})
    assert (run.status, run.verdict, run.exit_status, run.tools["gcc"]) == ("failed", None, 1, "11.4.0")
    assert run.errors[0].file == "project/main.c" and api.explain(run).errors == run.errors
    printed = lab.json("show", run.id)
    assert printed == json.loads(json.dumps(run.to_json()))
    assert all(hasattr(run, key) for key in printed)
    assert {*Snapshot.__struct_fields__} - printed.keys() == {"lock", "recipe_text"}


@pytest.mark.container
def test_cancelling_leaves_the_lab_usable(lab):
    class Canceller(Observer):
        def output(self, chunk):
            threading.Thread(target=api.cancel).start()

    api = Lab(lab.home, observer=Canceller())
    with pytest.raises(Cancelled) as caught:
        api.run(lab.recipe("echo started; sleep 60"))
    assert (caught.value.result.status, caught.value.result.exit_status) == ("interrupted", 130)
    assert api.run(lab.recipe("true")).status == "passed"


@pytest.mark.container
def test_the_fixture_drives_a_matrix(lab):
    lab.recipe('test "$COLOUR" = red')
    test = """
        def test_colours(lab):
            found = lab.matrix("recipe.toml", {"env.COLOUR": ["red", "green"]})
            assert [(run.cell, run.status) for run in found.runs] == [
                ({"env.COLOUR": "red"}, "passed"),
                ({"env.COLOUR": "green"}, "failed"),
            ]
            assert found.exit_status == 1
    """
    lab.write("test_colours.py", test)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"],
        cwd=lab.folder,
        env={**os.environ, "LAB_HOME": str(lab.home)},
        capture_output=True,
        text=True,
    )
    assert "1 passed" in done.stdout, done.stdout
