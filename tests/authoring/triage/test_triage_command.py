"""`lab triage` as a whole: what it takes, refuses and reports."""

import pytest

from support.cli import log_of
from support.triage import IMPLICIT, MAKEFILE, OLD_C, project, recipe, released, triage


@pytest.mark.parametrize(
    ("report", "files", "words"),
    [
        ("It does not build.\n", {"Makefile": MAKEFILE}, "finds no error in the report"),
        (IMPLICIT, {"ring.c": OLD_C}, "shows a build system"),
    ],
)
def test_a_report_that_cannot_be_tried_is_refused(cold_lab, report, files, words):
    project(cold_lab, files)
    assert words in triage(cold_lab, report, "--offline", status=2)["error"]
    assert not (cold_lab.folder / "bug.toml").exists()


def test_a_misspelt_name_is_not_taken_for_a_recipes(cold_lab):
    assert "There is no report" in cold_lab("triage", "reprot", status=2).stderr


def test_a_strangers_host_is_not_contacted(cold_lab):
    done = cold_lab("triage", "-", input=f"git clone https://git.example.org/ring.git\n{IMPLICIT}", status=2)
    assert "--source DIR" in done.stderr


def test_a_pipe_with_a_name_is_a_report(cold_lab):
    project(cold_lab, {"Makefile": MAKEFILE})
    done = cold_lab("triage", "/dev/stdin", "--source", "ring", input="It does not build.\n", status=2)
    assert "finds no error in the report" in done.stderr


def test_a_file_of_the_users_is_not_replaced(cold_lab):
    project(cold_lab, {"Makefile": MAKEFILE})
    cold_lab.write("bug.toml", "# Written by `lab triage`. And edited.\n")
    assert "not replaced" in triage(cold_lab, IMPLICIT, "--offline", status=2)["error"]


def test_the_labs_own_trouble_is_no_verdict(cold_lab):
    project(cold_lab, {"Makefile": MAKEFILE, "ring.c": OLD_C})
    found = triage(cold_lab, f"gcc 14\n{IMPLICIT}", "--offline", status=125)
    assert (found["verdict"], found["run"]["status"]) == (None, "error")


@pytest.mark.container
def test_from_a_report_to_its_cause_its_fix_and_a_way_round(lab, unique):
    repo = released(lab, unique)
    repo.commit({"NEWS": "a"})
    fix = repo.commit({"ring.c": f"int count(void);\n{OLD_C}"})
    repo.commit({"NEWS": "b"})
    lab.write("ring/NEWS", "not committed")
    report = f"ring 1.0 fails with gcc 14.1, and gcc 13.4 is fine\n{IMPLICIT}\nI use CFLAGS=-w for now.\n"

    found = triage(lab, report)
    assert found["verdict"] == "reproduced" and "implicit declaration" in log_of(found["run"])
    assert [(each["axis"], each["good"], each["bad"]) for each in found["cause"]] == [("gcc", "13.4.0", "14.1.0")]
    assert found["fixed_by"] == fix and "hidden" not in " ".join(found["notes"])
    flags = found["workarounds"][0]["set"]
    assert flags == ["env.CFLAGS=-Wno-error=implicit-function-declaration"]
    assert {lab.json("show", each["run"])["status"] for each in found["workarounds"]} == {"passed"}
    assert lab.json("run", "bug.toml", "--set", *flags, status=1)["status"] == "passed"
    assert "env" not in recipe(lab) and recipe(lab)["expect"]["step"] == "build"
    assert repo("status", "--short") == "M NEWS"

    reply = lab("triage", "report.txt", "--source", "ring", "--markdown").stdout
    assert found["tried"][0]["run"] == triage(lab, report, "--until", "reproduce")["tried"][0]["run"]
    assert "GCC 14 made errors of" in reply and fix[:12] in reply and "[expect]" in reply


@pytest.mark.container
def test_the_budget_keeps_what_is_known(lab, unique):
    project(lab, {"Makefile": f"all:\n\tsleep 600\n{MAKEFILE}", "ring.c": OLD_C, "README": unique})
    found = triage(lab, f"gcc 14.1\n{IMPLICIT}", "--budget", "3s", status=1)
    assert (found["verdict"], found["stopped_by"]) == (None, "the budget of 3s")
    assert recipe(lab)["toolchain"]["gcc"] == "14.1"


@pytest.mark.container
def test_a_run_and_its_bundle_are_triaged_too(lab):
    project(lab, {"Makefile": MAKEFILE, "ring.c": OLD_C})
    run = lab.json("run", lab.recipe("make", '[source]\npath = "ring"\n[toolchain]\ngcc = "14.1"'), status=1)
    lab("share", run["id"], "-o", "bug.lab")
    for reference in ("recipe.toml", run["id"], "bug.lab"):
        found = lab.json("triage", reference, "--until", "cause")
        assert (found["verdict"], found["cause"][0]["bad"]) == ("reproduced", "14.1.0")
    lab.write("ring/ring.c", "int main(void) {}\n")
    assert lab.json("triage", "recipe.toml", status=1)["verdict"] == "not-reproduced"
