import json
import os

import pytest

from labs.store import runs
from labs.store.home import Store
from support.cli import log_of
from support.git import Repo

pytestmark = pytest.mark.container

FAILS = 'echo "LINK : fatal error LNK1104: cannot open file ‘a.lib’"; exit 2'
JUNIT = "[collect]\njunit = ['j.xml']\n"
FAILED_TEST = "echo '<testsuite><testcase name=\"t\"><failure/></testcase></testsuite>' > j.xml"


@pytest.mark.parametrize(
    ("script", "head", "status", "verdict", "exit_status", "for_git"),
    [
        ("true", "", "passed", None, 0, 0),
        (FAILS, "", "failed", None, 1, 1),
        (FAILS, "[expect]\nstep = 'main'\nerror = \"cannot open file 'a.lib'\"", "failed", "reproduced", 0, 1),
        (FAILS, "[expect]\nerror = \"cannot open file 'b.lib'\"", "failed", "different-failure", 1, 125),
        (FAILS, "[expect]\nstatus = 'timeout'", "failed", "different-failure", 1, 125),
        (FAILS, "[expect]\nstep = 'a'\n[[step]]\nname = 'a'\nrun = 'true'", "failed", "different-failure", 1, 125),
        ("echo boom", "[expect]\nerror = 'boom'", "passed", "not-reproduced", 1, 0),
        ("true", JUNIT, "failed", None, 1, 1),
        (FAILED_TEST, JUNIT + "[expect]\ntest = 't'", "failed", "reproduced", 0, 1),
        (FAILED_TEST, JUNIT + "[expect]\ntest = 'u'", "failed", "different-failure", 1, 125),
        ("false", "[toolchain]\ngcc = '2.95'\n[expect]", "error", None, 125, 125),
    ],
)
def test_verdicts_and_exit_statuses(lab, script, head, status, verdict, exit_status, for_git):
    found = lab.json("run", lab.recipe(script, head), status=exit_status)
    assert (found["status"], found["verdict"]) == (status, verdict)
    lab("run", "recipe.toml", "--git-bisect", status=for_git)


def test_stopping_early_gives_no_verdict_on_later_steps(lab):
    recipe = lab.recipe("false", JUNIT + "[expect]\nstep = 'main'\n[[step]]\nname = 'a'\nrun = 'true'")
    found = lab.json("run", recipe, "--until", "a")
    assert (found["status"], found["verdict"], len(found["steps"])) == ("passed", None, 1)


def test_a_snapshot_outlives_edits_and_gc(lab):
    lab.write("p/a.txt", "as it was")
    lab.write("extra/b.txt", "an input")
    head = "[source]\npath = 'p'\n[[input]]\npath = 'extra'\ndest = 'deps/x'\n[collect]\nartifacts = ['out']"
    found = lab.json("run", lab.recipe("cat a.txt deps/x/b.txt > out; false", head), status=1)
    lab.write("p/a.txt", "edited")
    lab.recipe("true")
    lab("gc")
    assert lab.json("show", found["id"][:8]) == found
    assert found["id"] in [run["id"] for run in lab.json("runs")["runs"]]
    lab("show", found["id"], "--extract", "copy")
    assert (lab.folder / "copy/source/a.txt").read_text() == "as it was"
    assert (lab.folder / "copy/artifacts/out").read_text() == "as it wasan input"
    for again in (found["id"], "copy"):
        assert lab.json("run", again, "--offline", status=1)["artifacts"] == found["artifacts"]


def test_a_failed_run_ends_with_its_cause_a_hint_and_the_next_command(lab):
    library, project = Repo(lab.folder / "library"), Repo(lab.folder / "project")
    library.commit()
    project("submodule", "add", "../library", "library")
    project.commit()
    project("-C", "library", "commit", "--allow-empty", "-m", "moved")
    script = r"printf '\e]0;title\a\e[2J'; echo 'a.c:1:2: error: it broke'; false"
    done = lab("run", lab.recipe(script, "[source]\npath = 'project'"), status=1)
    assert "it broke" in done.stdout and "The submodule library is not at" in done.stdout
    assert "lab shell" in done.stdout.splitlines()[-2]
    assert "\x1b" not in done.stdout + done.stderr


def test_the_lock_is_written_obeyed_and_changed_only_where_the_recipe_was(lab):
    repo, lock = Repo(lab.folder / "p"), lab.folder / "recipe.lock"
    repo.commit({"a": "locked"})
    head = "[source]\ngit = 'p'\nrev = 'main'\n"
    assert "no entry" in lab("run", lab.recipe("cat a", head), "--locked", status=2).stderr
    lab("run", "recipe.toml")
    written = lock.read_text()
    assert "://" not in written
    repo.commit({"a": "moved"})
    assert log_of(lab.json("run", "recipe.toml", "--locked", "--offline")) == "locked"
    lab("run", "recipe.toml", "--set", "ninja=*")
    assert lock.read_text() == written
    assert log_of(lab.json("run", lab.recipe("cat a", head + "[toolchain]\nninja = '*'"))) == "locked"
    assert set(written.splitlines()) < set(lock.read_text().splitlines())
    changes = lab.json("lock", "recipe.toml", "--update", "source")["changes"]
    assert [change.partition(":")[0] for change in changes] == ["changed git p main"]
    assert log_of(lab.json("run", "recipe.toml")) == "moved"


def test_a_source_that_holds_its_own_lock_is_the_same_on_the_first_run_and_the_second(lab):
    recipe = lab.recipe("true", "[source]\npath = '.'")
    assert lab.json("run", recipe)["inputs"] == lab.json("run", recipe)["inputs"]


def test_the_compiler_cache_hits_for_one_recipe_and_compiler_only(lab, engine):
    lab.write("p/a.c", "int version = __GNUC__;")
    script = "$CC -c a.c"
    head = "[source]\npath = 'p'\n[toolchain]\ngcc = '11.4'\n[container]\nccache = true"

    def misses(name, *sets):
        found = lab.json("run", lab.recipe(script, head, name), "--engine", engine, *sets)
        return 1 - sum(each.cached for each in runs.find_run(Store(lab.home), found["id"]).programs)

    assert [misses("a.toml"), misses("a.toml"), misses("a.toml", "--set", "gcc=13"), misses("b.toml")] == [
        1,
        0,
        1,
        1,
    ]
    assert sorted(os.listdir(lab.folder / "p")) == ["a.c"]


def test_what_the_host_built_is_not_taken_for_up_to_date(lab, engine):
    lab.write("project/Makefile", "all: kept.o stale.o\nstale.o: edited.c\n\tfalse\n")
    lab.write("project/edited.c", "no longer compiles")
    for name in ("kept.o", "stale.o"):
        (lab.folder / "project" / name).write_bytes(b"\x7fELF")
    found = lab.json("run", lab.recipe("make", "[source]\npath = 'project'"), "--engine", engine, status=1)
    assert "stale.o] Error 1" in log_of(found)


def test_a_reader_that_leaves_early_changes_no_result(lab):
    with lab.start("run", lab.recipe("seq 100000"), "--json") as process:
        process.stderr.close()
        assert json.load(process.stdout)["status"] == "passed"
    assert process.returncode == 0


def test_git_bisect_refuses_a_source_that_no_checkout_changes(lab):
    assert "--source ." in lab("run", "zfp", "--git-bisect", status=128).stderr


@pytest.mark.parametrize(("stream", "status"), [("stderr", 0), ("stdout", 125)])
def test_output_that_cannot_be_written_is_no_verdict(lab, stream, status):
    with open("/dev/full", "w") as full, lab.start("run", lab.recipe("echo a"), **{stream: full}) as process:
        process.communicate()
    assert process.returncode == status


@pytest.mark.parametrize(
    ("head", "more", "said"),
    [
        ("toolchain.gcc = 'latest'", [], 'Write "*"'),
        ("toolchain.'g++' = '11'", [], "neither a tool"),
        ("source = { path = '.', patches = ['.'] }", [], "not a file"),
        ("", ["--set", os.fsdecode(b"env.A=\xe9")], "not UTF-8"),
    ],
)
def test_a_slip_is_told_its_fault(lab, head, more, said):
    assert said in lab("run", lab.recipe("true", head), *more, status=2).stderr


def test_the_default_root_converts_character_sets_by_its_cache(lab):
    script = "test -s /usr/lib64/gconv/gconv-modules.cache; printf é | iconv -t IBM850 | od -An -tx1"
    assert log_of(lab.json("run", lab.recipe(script))).split() == ["82"]


def test_a_passing_run_loads_no_reader_of_errors(lab):
    """They would add a fifth to a warm run."""
    lab.env = {"PYTHONPROFILEIMPORTTIME": "1"}
    imported = lab("run", lab.recipe("true")).stderr
    assert "labs.runner.execute" in imported
    assert "labs.diagnostics.formats" not in imported
