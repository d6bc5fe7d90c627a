import shlex

import pytest

from support.git import Repo
from support.needs import need_docker

pytestmark = pytest.mark.container

FAIL = '{ echo "FAIL: it broke"; exit 1; }'


def ran(lab, *sets, recipe="recipe.toml", engine="auto"):
    return lab.json("run", recipe, "--engine", engine, *(f"--set={each}" for each in sets), status=None)["id"]


@pytest.fixture
def five_differences(lab, unique):
    """Two runs that differ in a tool, a variable, the source, a patch and a step."""

    def make(code):
        lab.write("code/main.cpp", code)
        lab.write("code/notes", "one\n")
        lab.write("extra.patch", "--- /dev/null\n+++ b/extra\n@@ -0,0 +1 @@\n+text\n")
        lab.recipe("$CXX $FLAGS -c main.cpp", f"[source]\npath = 'code'\n[toolchain]\ngcc = '11.4'\n{unique}")
        good = ran(lab)
        lab.write("code/notes", "two\n")
        sets = [
            "gcc=13",
            "env.FLAGS=-DFAST",
            "source.patches=extra.patch",
            "step.main.run=$CXX -g $FLAGS -c main.cpp",
        ]
        return good, ran(lab, *sets)

    return make


def test_picks_the_one_cause_out_of_five(lab, five_differences):
    runs = five_differences("#if __GNUC__ > 12\nint broken = missing;\n#endif\n")
    found = lab.json("why", *runs)
    keys = [each["key"] for each in found["differences"]]
    assert keys == ["toolchain.gcc", "env.FLAGS", "source", "source.patches", "step.main"]
    assert found["cause"] == ["toolchain.gcc"]
    assert found["notes"] == ["With just this undone, the bad run passes."]
    assert all(probe["cached"] for probe in lab.json("why", *runs)["probes"])
    assert "The cause is toolchain.gcc (11.4.0 -> 13." in lab("why", *runs).stdout
    assert "| `toolchain.gcc` | `11.4.0` |" in lab("why", *runs, "--markdown").stdout
    assert lab.json(*shlex.split(found["next"])[1:], "--versions", "11.4")["last_good"] == "11.4.0"


def test_picks_a_pair_of_which_both_are_needed(lab, five_differences):
    runs = five_differences('#if defined FAST && __has_include("extra")\nint broken = missing;\n#endif\n')
    found = lab.json("why", *runs, "-j", "2")
    assert (found["cause"], found["warnings"]) == (["env.FLAGS", "source.patches"], [])


def test_another_failure_is_not_taken_for_the_cause(lab, unique):
    lab.recipe(f'[ -z "$B" ] || {FAIL}\n[ -z "$A" ] || nonesuch', unique)
    found = lab.json("why", ran(lab), ran(lab, "env.A=1", "env.B=1"))
    assert found["cause"] == ["env.B"]
    assert "fails in another way" in found["notes"][0]


def test_says_when_undoing_the_cause_is_not_enough(lab, unique):
    lab.recipe(f'[ -z "$A$B" ] || {FAIL}', unique)
    found = lab.json("why", ran(lab), ran(lab, "env.A=1", "env.B=1"))
    assert found["cause"] == ["env.A"]
    assert "give the failure too" in found["warnings"][0]


def test_a_renamed_step_is_no_cause_and_an_added_one_runs_in_its_place(lab, unique):
    def recipe(name, *steps):
        return lab.write(name, unique + "".join(f"[[step]]\nname = '{n}'\nrun = '{run}'\n" for n, run in steps))

    check = f'[ ! -e marker -a -z "$A" ] || {FAIL}'
    good = ran(lab, recipe=recipe("good.toml", ("test", check)))
    renamed = ran(lab, "env.A=1", recipe=recipe("renamed.toml", ("check", check)))
    assert lab.json("why", good, renamed)["cause"] == ["env.A"]
    added = ran(lab, "env.B=1", recipe=recipe("added.toml", ("prepare", "touch marker"), ("test", check)))
    assert lab.json("why", good, added)["cause"] == ["step.prepare"]


def test_a_stale_submodule_is_told_from_the_rest_of_the_source(lab, unique):
    library, parent = Repo(lab.folder / "library"), Repo(lab.folder / "project")
    stale = library.commit({"api": "old"})
    library.commit({"api": "new"})
    parent("submodule", "add", "../library", "lib")
    parent.commit({"notes": "one"})
    lab.recipe(f"grep -q new lib/api || {FAIL}", f"[source]\npath = 'project'\n{unique}")
    good = ran(lab)
    parent("-C", "lib", "checkout", stale)
    lab.write("project/notes", "two")
    found = lab.json("why", good, ran(lab))
    assert [each["key"] for each in found["differences"]] == ["source", "source.submodules.lib"]
    assert found["cause"] == ["source.submodules.lib"]


def test_one_request_that_two_locks_answer_differently_is_a_difference(lab, unique):
    lab.recipe(f"[[ $(ninja --version) = 1.11* ]] || {FAIL}", f"[toolchain]\nninja = '1.11'\n{unique}")
    lab("lock", "recipe.toml")
    for name, old, new in (("recipe.lock", "ninja=1.11", "ninja=1"), ("recipe.toml", "'1.11'", "'1'")):
        lab.write(name, (lab.folder / name).read_text().replace(old, new))
    good = ran(lab)
    lab("lock", "recipe.toml", "--update", "ninja")
    assert lab.json("why", good, ran(lab, "env.A=1"))["cause"] == ["toolchain.ninja"]


def test_the_engine_can_be_the_cause(lab, unique):
    need_docker()
    lab.recipe(f"[ ! -e /.dockerenv ] || {FAIL}", unique)
    runs = ran(lab, engine="sandbox"), ran(lab, "env.A=1", engine="docker")
    assert lab.json("why", *runs)["cause"] == ["engine"]
    found = lab.json("why", *runs, "--engine", "sandbox", status=1)
    assert found["cause"] == []
    assert "the bad run passes" in found["answer"]
    assert "-> docker" in found["answer"]


def test_runs_that_give_nothing_to_explain(lab, unique):
    lab.recipe(f'[ -z "$A" ] || {FAIL}', unique)
    good, bad = ran(lab), ran(lab, "env.A=1")
    assert "The good run comes first" in lab("why", bad, good, status=2).stderr
    assert "same inputs" in lab.json("why", bad, bad, status=1)["answer"]
    assert "same failure" in lab.json("why", ran(lab, "env.A=2"), bad, status=1)["answer"]
    assert "same failure" in lab.json("why", bad, bad, status=1)["answer"]


def test_a_bundle_serves_as_a_run_and_as_a_recipe(lab, unique):
    lab.write("code/limit", "2")
    lab.recipe(f"[ $N -le $(cat limit) ] || {FAIL}\n[ $N != 2 ] || nonesuch", f"[source]\npath = 'code'\n{unique}")
    good = ran(lab, "env.N=1")
    lab("share", ran(lab, "env.N=3", "env.A=1"), "-o", "bug.lab")
    assert lab.json("why", good, "bug.lab")["cause"] == ["env.N"]
    found = lab.json("bisect", "bug.lab", "env.N", "--versions", "1,2,3")
    assert (found["last_good"], found["untested"], found["first_bad"]) == ("1", ["2"], "3")
    assert "than expected" in lab.json("bisect", "bug.lab", "env.N", "--versions", "1,2", status=1)["answer"]


def test_the_commit_is_a_difference_where_the_build_can_ask_git(lab, unique):
    repo = Repo(lab.folder / "project")
    first = repo.commit({"a": "1"})
    head = f"[source]\npath = 'project'\ngit_metadata = true\n{unique}"
    lab.recipe(f"grep -rq {first} .git || {FAIL}", head)
    good = ran(lab)
    repo.commit(message="the same files")
    bad = ran(lab)
    assert lab.json("why", good, bad)["cause"] == ["source"]
    assert "git metadata" in lab.json("diff", good, bad, status=1)["source"]
