"""What is edited in a shell is never lost, and its patch replaces nothing of the user's."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support.cli import wait_for
from support.git import Repo

pytestmark = pytest.mark.container
SOURCE = "source.path = 'p'\n"


def test_every_change_is_in_a_patch_or_is_named(lab, engine):
    repo = Repo(lab.folder / "p")
    repo.commit({"a.c": "aaa\n", "b.c": "bbb\n", "run.sh": "true\n", "icon.png": "\0one", "same.c": "x\n"})
    lab.write("dep/dep.h", "old\n")
    recipe = lab.recipe("true", SOURCE + "[[input]]\npath = 'dep'\ndest = 'dep'\n")
    script = """
        mv a.c t; mv b.c a.c; mv t b.c; chmod +x run.sh; printf '\\0two' >icon.png; touch same.c
        echo FROM >Dockerfile; echo new >dep/dep.h; cp /bin/bash a.out; mkdir b; touch b/build.ninja b/x.c
    """
    said = lab("shell", recipe, "--patch", "out.patch", "--engine", engine, "-c", script).stderr
    subprocess.run(["git", "apply", "../out.patch"], cwd=lab.folder / "p", check=True)
    assert repo("diff", "--name-only").split() == ["a.c", "b.c", "icon.png", "run.sh"]
    assert (lab.folder / "p/icon.png").read_bytes() == b"\0two"
    assert "Dockerfile, dep/dep.h." in said and "a.out, b/build.ninja, b/x.c" in said
    rest = Path(re.search(r"kept in (\S+)", said)[1]).read_text()
    assert "+FROM" in rest and "-old\n+new" in rest


def test_only_an_earlier_shells_patch_is_replaced_and_that_is_kept(lab):
    source, patch = lab.write("p/m.c", "1\n"), lab.folder / "fix.patch"
    shell = ("shell", lab.recipe("true", SOURCE), "--patch")
    assert "not replaced" in lab(*shell, source, "-c", "true", status=2).stderr
    lab(*shell, patch, "-c", "echo 2 >m.c")
    first = patch.read_text()
    lab(*shell, patch, "-c", "cat m.c")
    assert (source.read_text(), patch.read_text()) == ("1\n", first)
    said = lab(*shell, patch, "-c", "echo 3 >m.c").stderr
    assert "+3" in patch.read_text() and Path(re.search(r"kept in (\S+)", said)[1]).read_text() == first


def test_edits_survive_a_closed_terminal(lab, engine):
    import fcntl
    import termios

    lab.write("p/a.c", "one\n")
    ours, theirs = os.openpty()
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs, "start_new_session": True}
    arguments = ("shell", lab.recipe("true", SOURCE), "--patch", "fix.patch", "--engine", engine)
    with lab.start(*arguments, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0), **terminal) as process:
        os.close(theirs)
        seen = b""
        while b"$ " not in seen:
            seen += os.read(ours, 999)
        os.write(ours, b"echo two >>a.c; echo SAV''ED\n")
        while b"SAVED" not in seen:
            seen += os.read(ours, 999)
        os.close(ours)
        assert process.wait(60) == 130
    assert "+two" in (lab.folder / "fix.patch").read_text()


def test_a_large_tree_is_removed_after_the_shell_has_ended(lab):
    mark = f"mark-{os.urandom(4).hex()}"
    lab("shell", lab.recipe("true"), "-c", f"touch {mark} {{1..5001}}")
    wait_for(lambda: not [*lab.home.glob(f"live/*/*/src/{mark}"), *lab.home.glob(f"live/*/*/*/src/{mark}")])
