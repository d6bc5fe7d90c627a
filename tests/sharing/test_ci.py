"""What a CI service and an editor are told of a run."""

from xml.etree import ElementTree

import pytest

from labs import Lab
from labs.model.findings import Diagnostic
from labs.model.snapshot import TestCase
from support.git import Repo

SOURCE = '[source]\npath = ".."\n[env]\nAPI_TOKEN = "planted"\n'


@pytest.fixture
def shown(cold_lab, record, monkeypatch):
    """The result of a stored run of a repository, as seen from its folder `lib`."""
    Repo(cold_lab.folder).commit({"lib/a, b.c": "", "lib/util.c": "", "app/util.c": "", "app/main.c": ""})
    monkeypatch.chdir(cold_lab.folder / "lib")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(cold_lab.folder))

    def show(file, message="no", head="", **fields):
        recipe = cold_lab.recipe("make", SOURCE + head, name="ci/lab.toml")
        errors = (Diagnostic(message=message, file=file, line=3),)
        return Lab(cold_lab.home).show(record(recipe, f"{file}:3:1: error: {message}\n", errors=errors, **fields))

    return show


@pytest.mark.parametrize(
    ("written", "placed"),
    [
        ("/src/lib/util.c", "util.c"),
        ("/src/build/../app/main.c", "../app/main.c"),
        ("C:\\src\\app\\main.c", "../app/main.c"),
        ("../../app/util.c", "../app/util.c"),
        ("main.c", "../app/main.c"),
        ("./util.c", "./util.c"),
        ("/src/build/generated.c", "/src/build/generated.c"),
        ("/usr/include/main.c", "/usr/include/main.c"),
    ],
)
def test_an_error_names_the_users_file_where_there_is_exactly_one(shown, written, placed):
    assert shown(written).errors[0].file == placed


def test_what_is_published_names_files_from_the_top_and_holds_no_secret(shown):
    run = shown("/src/lib/a, b.c", "50% of planted")
    assert run.annotations() == ["::error file=lib/a%2C b.c,line=3,title=lab::50%25 of REDACTED"]
    run = shown("/src/lib/util.c", "planted <&>")
    assert "    util.c:3" in run.text() and "`lib/util.c:3`" in run.markdown()
    assert ElementTree.fromstring(run.junit()).find(".//failure").get("message") == "REDACTED <&>"


@pytest.mark.parametrize(
    ("head", "status", "failures", "errors"),
    [
        ("", "failed", 2, 0),
        ('[expect]\nerror = "boom"', "failed", 0, 0),
        ('[expect]\nerror = "other"', "failed", 3, 0),
        ('[expect]\nerror = "boom"', "passed", 1, 0),
        ("", "passed", 0, 0),
        ("", "error", 0, 1),
    ],
)
def test_junit_and_annotations_agree_with_the_exit_status(shown, head, status, failures, errors):
    test = TestCase(name="odd\x01<name>", status="failed" if status == "failed" else "passed")
    run = shown("main.c", "boom", head, status=status, tests=(test,))
    top = ElementTree.fromstring(run.junit())
    assert (int(top.get("failures")), int(top.get("errors"))) == (failures, errors)
    assert bool(run.annotations()) == bool(run.exit_status) == bool(failures + errors)


@pytest.mark.container
def test_under_github_actions(lab):
    lab.write("code/a.c", "")
    script = 'echo "/src/a.c:$N:1: error: no" >&2; test $N = 0'
    recipe = lab.recipe(script, '[source]\npath = "code"\n[env]\nN = "7"')
    lab.env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md", "GITHUB_WORKSPACE": str(lab.folder)}
    done = lab("run", recipe, "--junit", "out/run.xml", status=1)
    assert "::error file=code/a.c,line=7," in done.stdout and "\ncode/a.c:7:1: error: no" in done.stderr
    assert lab.json("matrix", recipe, "env.N=0,1", "--junit", "out/run.xml", status=1)
    suites = ElementTree.parse(lab.folder / "out/run.xml").getroot()
    assert [(suite.get("name"), suite.get("failures")) for suite in suites] == [
        ("recipe env.N=0", "0"),
        ("recipe env.N=1", "1"),
    ]
    assert (lab.folder / "summary.md").read_text().count("### ") == 2
    assert "not replaced" in lab("run", recipe, "--junit", recipe, status=2).stderr


@pytest.mark.container
def test_a_job_whose_swept_tool_never_ran_is_no_pass(lab):
    recipe = lab.recipe("true", '[matrix]\ncmake = ["3.29"]')
    assert "--must-use=cmake" in lab("export", "github", recipe).stdout
    assert "cmake was not used" in lab("run", recipe, "--set=cmake=3.29", "--must-use=cmake", status=125).stderr
