"""Real runs, shared and replayed."""

import os
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import labs
from labs.engines.sandbox.bubblewrap import NOBODY
from labs.inputs.conda import host_program
from labs.store.context import Context
from labs.store.folders import remove_tree
from labs.store.home import Store
from support.cli import Lab
from support.git import Repo
from support.needs import need_docker, need_root
from support.server import serving

pytestmark = pytest.mark.container

LOCAL = '[source]\npath = "project"\n'
BROKEN = "echo \"a.c:1:1: error: 'thing' undeclared\"; exit 1\n"


@pytest.fixture
def open_folder():
    """One that another user can reach, as pytest's own are not."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o777)
    yield folder
    remove_tree(folder)


def reachable(path, folder, *left_out):
    """The path or, where another user cannot reach it, a copy in `folder`."""
    path = Path(path).resolve()
    if all(place.stat().st_mode & 0o001 for place in (path, *path.parents)):
        return path
    return shutil.copytree(path, folder / path.name, ignore=shutil.ignore_patterns("__pycache__", *left_out))


@pytest.mark.parametrize(
    ("tools", "script"),
    [
        ("", "! grep thing main.c || make thing"),
        pytest.param('gcc = "11.4"', "gcc main.c", marks=pytest.mark.slow),
    ],
)
def test_offline_from_an_empty_home_by_another_user_on_the_other_engine(
    lab, open_folder, monkeypatch, tools, script
):
    need_root(), need_docker()
    lab.write("project/main.c", "int main(void) { return thing; }\n")
    recipe = lab.recipe(script, f"{LOCAL}[toolchain]\n{tools}")
    sent = lab.json("run", recipe, "--engine", "docker", status=1)
    lab("share", sent["id"], "--with-tools", "-o", open_folder / "bug.zip", umask=0o022)
    receiver = Lab(open_folder / "home", open_folder)
    receiver.write("fixed/main.c", "int main(void) { return 0; }\n")
    # The receiver's own bubblewrap: a program that runs outside the container never comes from a bundle.
    bwrap = Path(host_program(Context(store=Store(lab.home)), "bubblewrap", "bwrap"))
    shutil.copytree(bwrap.parent.parent, open_folder / "host", symlinks=True)
    python = reachable(sys.base_prefix, open_folder, "site-packages", "test", "*.a")
    modules = [
        reachable(labs.__path__[0], open_folder).parent,
        reachable(sysconfig.get_path("purelib"), open_folder),
    ]
    monkeypatch.setattr(sys, "executable", str(python / f"bin/python{sysconfig.get_python_version()}"))
    receiver.env = {
        "HOME": str(open_folder),
        "PATH": f"{open_folder}/host/bin:{os.defpath}",
        "PYTHONPATH": os.pathsep.join(map(str, modules)),
        "LD_LIBRARY_PATH": str(python / "lib"),
    }
    replay = ("run", "bug.zip", "--offline", "--engine", "sandbox")
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    again = receiver.json(*replay, **user)
    assert (again["verdict"], again["engine"], again["tools"]) == ("reproduced", "sandbox", sent["tools"])
    assert again["diff"]["same"]
    fixed = receiver.json(*replay, "--source", "fixed", status=1, **user)
    assert (fixed["verdict"], fixed["diff"]["files"]["changed"]) == ("not-reproduced", ["main.c"])


def test_the_frozen_bundle_replays(lab, frozen):
    done = lab("run", frozen)
    assert "The sender's run" in done.stdout and ": reproduced" in done.stdout


def test_a_maintainer_tries_fixes(lab):
    lab.write("project/build.sh", BROKEN)
    lab.write("other/build.sh", BROKEN.replace("thing", "another"))
    lab.write("fix.patch", f"--- a/build.sh\n+++ b/build.sh\n@@ -1 +1 @@\n-{BROKEN}+true\n")
    sent = lab.json("run", lab.recipe('test -n "$SKIP" || bash build.sh', LOCAL), status=1)
    lab("share", sent["id"])
    shutil.rmtree(lab.folder / "project")

    def verdict(*options):
        return lab.json("run", "bug.lab", *options, status=1)["verdict"]

    assert verdict("--source", "other") == "different-failure"
    assert verdict("--set", "env.SKIP=1") == verdict("--set", "source.patches=fix.patch") == "not-reproduced"
    assert lab("shell", "bug.lab", "-c", "cat build.sh").stdout == BROKEN
    assert lab.json("diff", "bug.lab", sent["id"])["same"]
    assert "thing" in lab.json("explain", "bug.lab")["errors"][0]["message"]


def test_a_run_that_passed_up_to_a_step(lab):
    recipe = lab.write("recipe.toml", "[[step]]\nname = 'one'\nrun = 'true'\n[[step]]\nrun = 'false'\n")
    lab("share", lab.json("run", recipe, "--until", "one")["id"])
    replay = lab.json("run", "bug.lab")
    assert (replay["status"], replay["verdict"]) == ("passed", None)


def test_a_patched_remote_commit(lab, cold_lab):
    need_docker()
    repo = Repo(lab.folder / "served/repo")
    repo.commit({"build.sh": "true\n"})
    repo("update-server-info")
    lab.write("break.patch", f"--- a/build.sh\n+++ b/build.sh\n@@ -1 +1 @@\n-true\n+{BROKEN}")
    with serving(lab.folder / "served") as url:
        head = f'[source]\ngit = "{url}/repo/.git"\nrev = "main"\npatches = ["break.patch"]'
        sent = lab.json("run", lab.recipe("bash build.sh", head), "--engine", "sandbox", status=1)
        lab("share", sent["id"])
        lab("share", sent["id"], "--with-tools", "-o", "whole.lab")
        (lab.folder / "break.patch").unlink()
        repo.commit({"build.sh": "the branch has moved on\n"})
        repo("update-server-info")
        replay = lab.json("run", "bug.lab", "--trust")
        assert (replay["verdict"], replay["diff"]["same"]) == ("reproduced", True)
        lab("share", replay["id"], "-o", "again.lab")
        assert lab.json("run", "again.lab", "--trust")["verdict"] == "reproduced"
    assert cold_lab.json("run", "whole.lab", "--offline", "--engine", "docker")["verdict"] == "reproduced"


def test_links_in_a_bundle_reach_nothing_of_the_hosts(lab, forge, engine):
    outside = lab.write("outside/file", "untouched")
    forged = forge().put("source/out", bytes(outside.parent), kind="link")
    forged.edit_recipe("./check.sh", "cat out/file; echo changed > out/file; echo new > out/new; false")
    forged.edit_recipe("[toolchain]", '[collect]\nartifacts = ["out/*"]\n[toolchain]')
    replay = lab.json("run", forged.save(), "--engine", engine, status=1)
    assert (replay["status"], replay["artifacts"]) == ("failed", [])
    assert (os.listdir(outside.parent), outside.read_text()) == (["file"], "untouched")


def test_a_silent_failure_replays_with_no_verdict(lab):
    run = lab.json("run", lab.recipe("exit $CODE", '[env]\nCODE = "1"'), status=1)["id"]
    lab("share", run, "-o", "bug.lab")
    again = lab.json("run", "bug.lab", status=1)
    assert (again["status"], again["verdict"], again["diff"]["undecided"]) == ("failed", None, True)
    assert lab.json("run", "bug.lab", "--set", "env.CODE=2", status=1)["verdict"] == "different-failure"


@pytest.mark.container
@pytest.mark.parametrize("head", ["", '[expect]\nerror = "no such PASSWORD=wrong"'])
def test_a_failure_whose_message_was_redacted_is_still_reproduced(lab, head):
    recipe = lab.recipe("printf 'a.c:1:1: error: no such PASS%s=wrong\\n' WORD; false", head)
    assert "wrong`" not in lab("share", lab.json("run", recipe, status=None)["id"]).stdout
    assert lab.json("run", "bug.lab")["verdict"] == "reproduced"
