"""Steps that misbehave, and disks and stores that do."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

from labs.model.plan import MAX_PROCESSES
from labs.store import trees
from labs.store.home import Store
from labs.store.objects import object_path
from support.cli import Lab, log_of, wait_for
from support.leftovers import marker, processes_with
from support.needs import need_root

pytestmark = pytest.mark.container


def test_a_step_that_forks_without_end_is_held_and_stopped(lab, engine):
    word = marker()
    # From one parent, and with no exec, so that the machine is not swamped on the way to the limit.
    recipe = lab.recipe(f"mkfifo never; exec bash -c 'while :; do read < never & done' {word}")
    with lab.start("run", recipe, "--engine", engine) as process:
        assert any("fork: retry" in line for line in process.stderr)
        assert MAX_PROCESSES - 50 < len(processes_with(word)) <= MAX_PROCESSES
        process.terminate()
        process.communicate()
    assert process.returncode == 130
    wait_for(lambda: not processes_with(word), 30)
    assert lab.json("run", lab.recipe("true"), "--engine", engine)["status"] == "passed"


def test_a_step_that_prints_without_end_is_stopped_without_a_verdict(lab, engine):
    lab.env = {"LAB_SETTINGS": str(lab.write("settings.toml", "[limits]\nlog = '1M'"))}
    word = marker()
    recipe = lab.recipe(f"yes {word}", f"[expect]\nerror = '{word}'")
    found = lab.json("run", recipe, "--engine", engine, "-q", status=125)
    assert (found["status"], found["verdict"], len(log_of(found))) == ("error", None, 2**20)
    wait_for(lambda: not processes_with(word), 30)


def test_binary_output_is_kept_whole_and_never_reaches_the_terminal(lab, engine):
    noise = random.Random(2).randbytes(300_000)
    lab.write("p/noise", "").write_bytes(noise)
    done = lab("run", lab.recipe("cat noise; false", "[source]\npath = 'p'"), "--engine", engine, status=1)
    with open(done.stdout.split("Log: ")[1].splitlines()[0], "rb") as log:
        assert log.read() == noise
    assert not {letter for letter in done.stdout + done.stderr if letter < " "} - {"\n", "\t"}


def test_damage_in_the_store_is_never_the_projects_failure(cold_lab):
    lab = cold_lab
    lab.write("p/a", "right")
    recipe = lab.recipe("grep -q right a", "[source]\npath = 'p'")
    first = lab.json("run", recipe)
    [grep] = lab.home.glob("layers/*/tree/bin/grep")
    grep.write_bytes(b"#!/bin/bash\nexit 1\n")
    assert "damaged" in lab.json("run", recipe, status=125)["reason"]
    store = Store(lab.home)
    [entry] = trees.load_tree(store, first["sources"][0]["tree"])
    object_path(store, entry.sha256).write_text("wrong")
    for small in filter(Path.is_file, lab.home.glob("cache/*/" + "[0-9a-f]" * 64)):
        small.write_bytes(b"\xc1")
    max(lab.home.glob("downloads/*"), key=lambda file: file.stat().st_size).write_bytes(b"cut")
    assert lab.json("run", recipe)["status"] == "passed"
    assert lab.json("show", first["id"]) == first
    object_path(store, entry.sha256).write_text("wrong")
    assert "removed the damaged file" in lab("doctor", "--store", "--offline", status=125).stdout


def test_an_unpacked_package_that_lost_a_file_is_unpacked_again(cold_lab):
    recipe = cold_lab.recipe("grep --version")
    cold_lab("run", recipe)
    shutil.rmtree(cold_lab.home / "layers")
    [grep] = cold_lab.home.glob("cache/packages/*/bin/grep")
    grep.unlink()
    cold_lab("run", recipe, status=125)
    assert cold_lab.json("run", recipe, "--offline")["status"] == "passed"


def test_a_full_disk_is_never_the_projects_failure(tmp_path):
    need_root()
    disk = tmp_path / "disk"
    disk.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100M", "tmpfs", disk], check=True)
    try:
        lab = Lab(disk, tmp_path)
        recipe = lab.recipe("echo fine")
        lab("run", recipe, "--engine", "sandbox", status=125)  # while it installs
        subprocess.run(["mount", "-o", "remount,size=800M", disk], check=True)
        first = lab.json("run", recipe)
        for script in (
            "cat /dev/zero > big",
            "cat /dev/zero > big 2>&- || exit 1",
            "cat /dev/zero >big || rm big; false",
        ):
            found = lab.json("run", lab.recipe(script, "[expect]", "fill.toml"), status=125)
            assert (found["status"], found["verdict"]) == ("error", None)
        assert lab.json("show", first["id"]) == first
        assert lab.json("run", recipe)["status"] == "passed"
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_step_that_sends_to_a_closed_udp_port_is_left_to_run(lab):
    """That looks like failed name look-ups, so lab repeats the steps. There, the first one would never end."""
    head = "[[step]]\nrun = '[ -z \"$https_proxy\" ] || sleep 9999'\n"
    script = "for i in {1..20}; do echo hit >/dev/udp/127.0.0.1/8125; seq 20000; sleep 0.1; done"
    run = lab.json("run", lab.recipe(script, head), "-q")
    assert log_of(run, 1).split() == [str(number) for number in range(1, 20001)] * 20
