"""The edit-and-try loop: edited files are newer, incremental runs, and shells that follow a checkout."""

import os
import subprocess

import pytest

from support.cli import log_of, wait_for
from support.git import Repo

container = pytest.mark.container
SOURCE = "source.path = 'p'\n"
TABLE = {"Makefile": "all: t.h\n\tgrep -x 4 t.h\nt.h: t.txt\n\tcp t.txt t.h\n", "t.txt": "4\n", "t.h": "4\n"}
COPIES = "all: a.out b.out\n\t! grep wrong *.out\n%.out: %.c\n\t@echo made $@; cp $< $@\n"


@container
def test_make_sees_an_edit_a_patch_and_a_bundle_of_either(lab):
    repo = Repo(lab.folder / "p")
    repo.commit(TABLE)
    recipe = lab.recipe("make", SOURCE)
    lab("run", recipe)
    lab.write("p/t.txt", "5\n")
    edited = lab.json("run", recipe, status=1)
    assert edited["sources"][0]["edited"] == {"t.txt": 1}
    lab("share", edited["id"], "-o", "bug.lab")
    assert lab.json("run", "bug.lab", status=None)["status"] == "failed"
    lab("show", edited["id"], "--extract", "copy")
    lab("run", "copy", status=1)
    lab.write("fix.patch", repo("diff") + "\n")
    repo("checkout", "t.txt")
    lab("run", recipe, "--set", "source.patches=fix.patch", status=1)


@container
def test_make_sees_an_edit_to_an_unpacked_release(lab):
    for name, text in TABLE.items():
        os.utime(lab.write(f"p/{name}", text), (10**9, 10**9))
    lab.write("p/t.txt", "5\n")
    lab("run", lab.recipe("make", SOURCE), status=1)


@container
def test_an_incremental_run_builds_only_what_was_edited(lab, engine):
    for name, text in {"Makefile": COPIES, "a.c": "a", "b.c": "b", "d/gone": "", "configure": "echo ran"}.items():
        lab.write(f"p/{name}", text)
    recipe = lab.recipe("mkdir made\nmake\nls d", SOURCE + "[[step]]\nname = 'configure'\nrun = 'sh ./configure'")

    def run(*more, status=0):
        found = lab.json("run", recipe, "--incremental", "--engine", engine, *more, status=status)
        assert found["incremental"]
        return found, [line[5:] for line in log_of(found).splitlines() if line.startswith("made ")]

    assert run()[1] == ["a.out", "b.out"]
    lab.write("p/b.c", "wrong")
    failed, made = run(status=1)
    assert made == ["b.out"] and log_of(failed, 0) == "ran\n"
    assert "afresh" in lab("share", failed["id"], status=2).stderr
    assert lab("shell", failed["id"], "--engine", engine, "-c", "cat b.out; echo wrong >a.out").stdout == "wrong"
    lab.write("p/b.c", "b")
    (lab.folder / "p/d/gone").rename(lab.folder / "p/d/new")
    passed, made = run()
    assert made == ["b.out"] and log_of(passed).split()[-1:] == ["new"] and "gone" not in log_of(passed)
    assert log_of(passed, 0) == "ran\n"
    assert run("--set", "env.CFLAGS=-O3")[1] == ["a.out", "b.out"]
    plain = lab.json("run", recipe, "--engine", engine)
    assert not plain["incremental"] and plain["inputs"] != passed["inputs"] and "made a.out" in log_of(plain)


@container
def test_an_incremental_run_does_not_take_old_junit_results_for_its_own(lab):
    lab.write("p/t.sh", "echo '<testsuite><testcase name=\"t\"/></testsuite>' >j.xml")
    recipe = lab.recipe("bash t.sh", SOURCE + "collect.junit = ['j.xml']")
    lab("run", recipe, "--incremental")
    lab.write("p/t.sh", "true")
    assert "no step wrote" in lab.json("run", recipe, "--incremental", status=1)["reason"]


@container
def test_a_shell_follows_the_checkout_and_hands_its_own_edits_back(lab, engine):
    repo = Repo(lab.folder / "p")
    repo.commit({"a.c": "one\n", "b.c": "old\n", "gone.c": "\n", "by-step.c": "\n"})
    failed = lab.json("run", lab.recipe("echo x >by-step.c; touch made.c; false", SOURCE), status=1)
    lab.write("p/a.c", "two\n")
    script = """
        cat a.c; until grep -q three a.c; do sleep 0.05; done
        echo new >b.c; rm gone.c; echo added >c.h; cp /bin/bash a.out; echo log >test.log
    """
    options = ("--watch", "--patch", "out.patch", "--engine", engine, "-c", script)
    with lab.start("shell", failed["id"], *options) as process:
        try:
            assert process.stdout.readline() == "two\n"
            lab.write("p/a.c", "three\n")
            wait_for(lambda: process.poll() is not None)
        finally:
            process.kill()
    assert process.returncode == 0
    subprocess.run(["git", "apply", "../out.patch"], cwd=lab.folder / "p", check=True)
    assert repo("status", "--short").split() == ["M", "a.c", "M", "b.c", "D", "gone.c", "??", "c.h"]


@container
def test_an_incremental_run_runs_every_step_whatever_it_is_called(lab):
    lab.write("p/configure", "cp api.h copy.h")
    lab.write("p/api.h", "right")
    recipe = lab.recipe("grep right copy.h", SOURCE + "[[step]]\nname = 'configure'\nrun = 'sh ./configure'")
    lab("run", recipe, "--incremental")
    lab.write("p/api.h", "wrong")
    lab("run", recipe, "--incremental", status=1)


@container
def test_an_edit_is_newer_than_the_last_build_even_in_whole_seconds(lab):
    lab.write("p/a.h", "0")
    recipe = lab.recipe(
        'test ! -e built || test "$(stat -c %Y a.h)" -gt "$(stat -c %Y built)"\ntouch built', SOURCE
    )
    for text in "123":
        lab("run", recipe, "--incremental")
        lab.write("p/a.h", text)
