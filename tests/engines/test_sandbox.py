import os
import pty
import subprocess
import sys
import time

import pytest

from labs.engines.sandbox import memory
from labs.jobs.job import RunOptions
from labs.jobs.loading import load_job
from labs.runner.run import run
from labs.store.context import Context
from labs.store.home import Store
from support.needs import need_docker, need_root

pytestmark = pytest.mark.container


@pytest.mark.parametrize(
    ("script", "status"),
    [
        ("head -c 2G /dev/zero | tail | wc -c", "out-of-memory"),
        # Eight forks share these pages, which must be counted once.
        ("big=$(head -c 30M /dev/zero | tr '\\0' x); for i in {1..8}; do (sleep 1; :) & done; wait", "passed"),
    ],
)
def test_without_a_cgroup_the_watchdog_keeps_the_limit(lab, monkeypatch, script, status):
    monkeypatch.setattr(memory, "_CGROUPS", lab.folder)
    job = load_job(str(lab.recipe(script, "[container]\nmemory = '200M'")))
    assert run(Context(store=Store(lab.home)), job, RunOptions(engine="sandbox")).status == status


def test_auto_takes_docker_where_user_namespaces_are_blocked(lab):
    need_docker()
    # A stand-in for a machine that forbids them, which this one does not.
    blocked = """
        #!/bin/sh
        [ "$1" = --version ] && echo bubblewrap 0.9.0 && exit
        echo "bwrap: No permissions" >&2; exit 1
    """
    lab.write("bin/bwrap", blocked).chmod(0o755)
    lab.env = {"PATH": f"{lab.folder / 'bin'}:{os.environ['PATH']}"}
    done = lab("run", lab.recipe("true"))
    assert "Using Docker (The sandbox does not work here: bwrap: No permissions)" in done.stderr
    assert "user namespaces" in lab.json("run", "recipe.toml", "--engine", "sandbox", status=125)["reason"]


def test_ctrl_c_in_an_interactive_shell_stops_only_its_job(lab):
    ours, theirs = pty.openpty()
    process = lab.start(
        "shell", lab.recipe("true"), "--engine", "sandbox", stdin=theirs, stdout=theirs, stderr=theirs
    )
    os.close(theirs)

    def expect(text):
        seen = b""
        while text not in seen:
            seen += os.read(ours, 1000)

    expect(b"$ ")
    os.write(ours, b"echo $((6 * 7)); sleep 90\n")
    expect(b"42")
    time.sleep(1)
    os.write(ours, b"\x03")
    expect(b"$ ")
    os.write(ours, b"exit $?\n")
    assert process.wait(60) == 130


def test_the_machines_own_lack_of_memory_is_not_the_projects_failure(lab):
    recipe = lab.recipe("head -c 2G /dev/zero | tail | wc -c")
    lab("run", lab.recipe("true", name="warm.toml"), "--engine", "sandbox")
    with memory.memory_cgroup(300 * 2**20) as machine:
        if machine is None:
            pytest.skip("no cgroup can be made here to stand for a small machine")
        found = lab.json("run", recipe, "--engine", "sandbox", status=125, preexec_fn=lambda: machine.add(0))
    assert found["status"] == "error"
    assert "ran out of memory" in found["reason"]


# Without a process for each, so that some go in the moment that a sandbox takes to start.
CHURN = """
import ctypes, os
libc, names = ctypes.CDLL(None), [b"m%d" % number for number in range(20)]
while not os.path.exists("stop"):
    for name in names:
        os.mkdir(name)
        assert libc.mount(b"tmpfs", name, b"tmpfs", 0, None) == 0
    for name in names:
        libc.umount(name)
        os.rmdir(name)
"""


def test_mounts_that_come_and_go_on_the_host_do_not_stop_a_sandbox(lab):
    need_root()
    job, ctx = load_job(str(lab.recipe("true"))), Context(store=Store(lab.home))
    with subprocess.Popen([sys.executable, "-c", CHURN], cwd=lab.folder) as churn:
        try:
            reasons = {run(ctx, job, RunOptions(engine="sandbox")).reason for _ in range(60)}
        finally:
            lab.write("stop", "")
    assert (reasons, churn.returncode) == ({""}, 0)
