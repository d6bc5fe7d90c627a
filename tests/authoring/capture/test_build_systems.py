"""`lab capture` of a program that an earlier build made, for which the recipe needs the build system's steps."""

import subprocess
import sys

import pytest

from support.needs import need
from support.projects import RINGS, write_files

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="captures a Linux machine"),
    pytest.mark.container,
    pytest.mark.slow,
]

FAILS = "#include <assert.h>\nint main(void) { assert(!WIDE); }\n"


@pytest.mark.parametrize(
    ("system", "build", "program"),
    [
        ("SCons", "echo '#define WIDE 1' | cat - a > main.c; scons", "./ring"),
        ("qmake", "cp a main.c; mkdir out; cd out; qmake -qt5 .. DEFINES+=WIDE=1; make", "out/ring"),
    ],
    ids=["scons", "qmake"],
)
def test_the_recipe_builds_it_as_the_user_did(lab, system, build, program):
    need(system.lower())
    write_files(lab.folder, {**RINGS[system], "a": FAILS})
    subprocess.run(["sh", "-ec", build], cwd=lab.folder, check=True)
    lab("capture", "--", program)
    run = lab.json("run", "bug.toml")
    assert run["verdict"] == "reproduced"
    assert system.lower() in (lab.folder / "bug.toml").read_text()
