"""Real git histories, by `lab bisect` and by `git bisect run lab run --git-bisect`."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support.cli import wait_for
from support.git import Repo

pytestmark = pytest.mark.container

GOOD = "sum() { echo $(($1 + $2)); }\n"
WRONG = "sum() { echo $(($1 - $2)); }\n"
CHECK = """
bash -n {0}util.sh
. {0}sum.sh
[ $(sum 2 3) = 5 ] || {{ echo "FAIL: the sum is wrong"; exit 1; }}
"""
EXPECT = "[expect]\nerror = 'the sum is wrong'\n"


def plant(folder):
    """The bug comes in on a branch, and the main line does not build for a stretch."""
    repo = Repo(folder)
    first = repo.commit({"sum.sh": GOOD, "util.sh": ":\n"}, "first")
    repo.commit({"a": "1"})
    repo("checkout", "--quiet", "-b", "topic")
    before = repo.commit({"t": "1"})
    planted = repo.commit({"sum.sh": WRONG}, "Speed up the sum")
    repo.commit({"t": "2"})
    repo("checkout", "--quiet", "main")
    broken = [repo.commit({"util.sh": f"if {number}\n"}) for number in range(4)]
    mended = repo.commit({"util.sh": ":\n"})
    repo("merge", "--no-edit", "topic")
    merge = repo("rev-parse", "HEAD")
    last = repo.commit({"a": "2"}, "last")
    return SimpleNamespace(**locals())


def git_bisect(lab, history, *words):
    history.repo("bisect", "start", history.last, history.first)
    command = ["git", "bisect", "run", sys.executable, "-m", "labs", "run", *map(str, words), "--git-bisect"]
    env = {**os.environ, "LAB_HOME": str(lab.home), "LC_ALL": "C"}
    return subprocess.run(command, cwd=history.folder, env=env, capture_output=True, text=True, check=False)


def boundary(found):
    return found["last_good"], found["untested"], found["first_bad"]


def test_a_source_bisect_finds_the_planted_commit_and_git_agrees(lab, unique):
    history = plant(lab.folder / "project")
    recipe = lab.recipe(CHECK.format(""), f"[source]\npath = 'project'\n{unique}")
    (history.folder / "notes").write_text("work in progress")
    state = {path: path.read_bytes() for path in history.folder.rglob("*") if path.is_file()}
    words = ["bisect", "recipe.toml", "source", "--good", history.first[:8], "--bad", "HEAD"]
    found = lab.json(*words)
    assert boundary(found) == (history.before, [], history.planted)
    assert "Speed up the sum" in found["answer"]
    assert {probe["version"] for probe in found["probes"] if probe["outcome"] == "other"} & set(history.broken)
    assert {path: path.read_bytes() for path in history.folder.rglob("*") if path.is_file()} == state
    assert all(probe["cached"] for probe in lab.json(*words)["probes"])
    assert boundary(lab.json(*words, "-j", "3")) == boundary(found)
    assert boundary(lab.json(*words, "--first-parent")) == (history.mended, [], history.merge)

    done = git_bisect(lab, history, recipe, "--set", "expect.error=the sum is wrong")
    assert f"{history.planted} is the first bad commit" in done.stdout
    assert "# skip:" in history.repo("bisect", "log")


@pytest.mark.parametrize("check", ["new.sh", "test.sh"])
def test_a_test_that_is_not_committed_is_taken_along(lab, unique, check):
    repo = Repo(lab.folder / "project")
    commits = [
        repo.commit({"sum.sh": WRONG if n > 2 else GOOD, "test.sh": "".join(f": {i}\n" for i in range(n + 1))})
        for n in range(5)
    ]
    with open(repo.folder / check, "a") as file:
        file.write('. sum.sh; [ $(sum 2 3) = 5 ] || { echo "a.c:1:1: error: wrong sum"; exit 1; }\n')
    lab.recipe(f"bash {check}", f"[source]\npath = 'project'\n{unique}")
    own = lab.json("run", "recipe.toml", status=1)
    found = lab.json("bisect", "recipe.toml", "source", "--good", commits[0])
    assert (boundary(found), found["probes"][0]["run"]) == ((commits[2], [], commits[3]), own["id"])
    assert f"uncommitted changes to {check}" in found["notes"][0]


def test_an_untracked_file_that_make_made_is_made_again_at_each_commit(lab, unique):
    repo = Repo(lab.folder / "project")
    commits = [repo.commit({"Makefile": "sum.sh: sum.in\n\tcp $< $@\n", "sum.in": GOOD, "util.sh": ":\n"})]
    commits += [repo.commit({"sum.in": text}) for text in (f"{GOOD}\n", WRONG, f"{WRONG}\n")]
    lab.write("project/sum.sh", f"{WRONG}\n")
    lab.recipe(f"make{CHECK.format('')}", f"[source]\npath = 'project'\n{unique}")
    assert lab.json("bisect", "recipe.toml", "source", "--good", commits[0])["first_bad"] == commits[2]


def test_a_submodule_bisect_finds_the_planted_commit_and_git_agrees(lab, unique):
    history, parent = plant(lab.folder / "library"), Repo(lab.folder / "project")
    parent("submodule", "add", "../library", "deps/lib")
    parent.commit()
    recipe = lab.recipe(CHECK.format("deps/lib/"), f"[source]\npath = 'project'\n{EXPECT}{unique}")
    found = lab.json("bisect", "recipe.toml", "deps/lib/", "--good", history.first, "--bad", history.last)
    assert boundary(found) == (history.before, [], history.planted)
    assert found["diff"]["files"]["changed"] == ["deps/lib/sum.sh"]
    assert parent("status", "--porcelain") == ""

    lab.recipe(CHECK.format("deps/lib/"), f"[source]\ngit = 'project'\nrev = 'main'\n{unique}", "cloned.toml")
    cloned = lab.json("bisect", "cloned.toml", "deps/lib", "--good", history.first, "--bad", history.last)
    assert boundary(cloned) == boundary(found)

    history.folder = parent.folder / "deps/lib"
    history.repo = Repo(history.folder)
    assert f"{history.planted} is the first bad commit" in git_bisect(lab, history, recipe).stdout


def test_git_bisect_run_leaves_the_tree_clean_and_aborts_on_wrong_usage(lab, unique):
    history = plant(lab.folder / "project")
    lab.recipe(CHECK.format(""), f"[source]\npath = '.'\n{EXPECT}{unique}", "project/lab.toml")
    done = git_bisect(lab, history, "lab.toml", "--no-such-option")
    assert done.returncode != 0
    assert "exit code 128" in done.stderr
    assert history.repo("bisect", "log").count("git bisect ") == 1
    history.repo("bisect", "reset")
    for commit, status in ((history.first, 0), (history.planted, 1), (history.broken[0], 125)):
        history.repo("checkout", "--quiet", commit)
        lab("run", "project/lab.toml", "--git-bisect", status=status)
    assert history.repo("status", "--porcelain") == "?? lab.toml"


def test_ends_on_two_branches_are_searched_from_where_they_part(lab, unique):
    repo = Repo(lab.folder / "project")
    lab.recipe(CHECK.format(""), f"[source]\ngit = 'project'\nrev = 'main'\n{unique}")
    fork = repo.commit({"sum.sh": WRONG, "util.sh": ":\n"})
    repo("branch", "release")
    before, fix, _ = repo.commit({"a": "1"}), repo.commit({"sum.sh": GOOD}), repo.commit({"a": "2"})
    repo("checkout", "--quiet", "release")
    repo.commit({"b": "1"})
    found = lab.json("bisect", "recipe.toml", "source", "--good", "main", "--bad", "release")
    assert (boundary(found), found["direction"]) == ((fix, [], before), "fix")
    assert found["probes"][2]["version"] == fork


def test_a_commit_that_the_patch_does_not_fit_is_untested_and_tags_can_be_listed(lab, unique):
    repo = Repo(lab.folder / "project")
    first = repo.commit({"sum.sh": GOOD, "util.sh": "if\n"})
    unfit = repo.commit({"util.sh": "fi\n"})
    last = repo.commit({"sum.sh": WRONG, "util.sh": "if\n"})
    repo("tag", "v1", first)
    repo("tag", "v2", last)
    lab.write("mend.patch", "--- a/util.sh\n+++ b/util.sh\n@@ -1 +1 @@\n-if\n+:\n")
    lab.recipe(CHECK.format(""), f"[source]\npath = 'project'\npatches = ['mend.patch']\n{unique}")
    found = lab.json("bisect", "recipe.toml", "source", "--good", "v1", "--bad", "v2")
    assert boundary(found) == (first, [unfit], last)
    assert "mend.patch does not apply" in found["probes"][2]["reason"]
    listed = lab.json("bisect", "recipe.toml", "source", "--versions", "v1,v2")
    assert "starts with source v2" in listed["answer"]
    assert "2 commits" in listed["notes"][0]


@pytest.mark.parametrize("axis", [["env.N", "--versions", "1,2,3"], ["lib", "--good", "HEAD~2", "--bad", "HEAD"]])
def test_an_edit_during_the_bisect_reaches_no_probe(lab, unique, axis):
    library, parent = Repo(lab.folder / "library"), Repo(lab.folder / "project")
    for number in "123":
        library.commit({"n": number})
    parent("submodule", "add", "../library", "lib")
    parent.commit({"limit": "2"})
    script = 'sleep 0.5; [ ${N:-$(cat lib/n)} -le $(cat limit) ] || { echo "FAIL: over the limit"; exit 1; }'
    lab.recipe(script, f"[source]\npath = 'project'\n{unique}")
    log = lab.folder / "progress"
    with open(log, "w") as progress, lab.start("bisect", "recipe.toml", *axis, stderr=progress) as process:
        wait_for(lambda: "Trying the bad end" in log.read_text(), 120)
        (parent.folder / "limit").write_text("1")
        said = process.communicate(timeout=600)[0]
    first_bad = "3" if axis[0] == "env.N" else library("rev-parse", "HEAD")[:12]
    assert f"starts with {axis[0]} {first_bad}" in said
