"""Kills at seeded moments, and runs that share a cold store with each other and with gc."""

import json
import random
import shutil
import time

import pytest

from support.cli import wait_for
from support.leftovers import marker, processes_with
from support.needs import need_docker

pytestmark = pytest.mark.container

HEAD = "[source]\npath = 'p'\n[toolchain]\nninja = '*'\n[collect]\nartifacts = ['out']"


@pytest.fixture
def recipe(cold_lab):
    for number in range(200):
        cold_lab.write(f"p/{number}.txt", f"{number}\n")
    cold_lab.sleep = f"0.2{marker()[5:]}"
    return cold_lab.recipe(f"cat *.txt > out; ninja --version; sleep {cold_lab.sleep}", HEAD)


def timed(lab, *arguments):
    began = time.monotonic()
    return lab.json(*arguments), time.monotonic() - began


@pytest.mark.parametrize("kills", [6, pytest.param(50, marks=pytest.mark.slow)])
def test_kill_9_at_any_moment_loses_nothing_and_leaves_nothing(cold_lab, recipe, engine, kills):
    lab, chance, command = cold_lab, random.Random(engine), ("run", recipe, "--engine", engine)
    first, cold = timed(lab, *command)
    warm = timed(lab, *command)[1]
    finished = {run["id"] for run in lab.json("runs")["runs"]}
    for number in range(kills):
        # In turn: in the download or the install, in the install, and in the run or the snapshot.
        for folder in (("downloads", "layers", "cache"), ("layers", "cache/packages"), ())[number % 3]:
            shutil.rmtree(lab.home / folder, ignore_errors=True)
        with lab.start(*command) as process:
            time.sleep(chance.uniform(0, warm if number % 3 == 2 else cold))
            process.kill()
        wait_for(lambda: not processes_with(lab.sleep), 30)
        after = lab.json(*command)
        assert after["artifacts"] == first["artifacts"]
        runs = lab.json("runs")["runs"]
        assert {run["status"] for run in runs} == {"passed"}
        assert finished <= {run["id"] for run in runs}
        finished.add(after["id"])
        assert list((lab.home / "live").iterdir()) == []
    assert "none is damaged" in lab("doctor", "--store", "--offline").stdout
    if engine == "docker":
        label = f"lab.store={store_label(lab.home)}"
        wait_for(
            lambda: not need_docker().containers.list(all=True, filters={"label": label}, ignore_removed=True)
        )


def store_label(home):
    from labs.engines.docker.daemon import Daemon
    from labs.store.context import Context
    from labs.store.home import Store

    return Daemon(Context(store=Store(home))).labels()["lab.store"]


def test_eight_runs_on_a_cold_store_with_gc_beside_them(cold_lab, recipe):
    lab = cold_lab
    processes = [lab.start("run", recipe, "--json", "-q") for _ in range(8)]
    collections = 0
    while any(process.poll() is None for process in processes):
        lab("gc", "--all")
        collections += 1
    runs = [json.loads(process.communicate()[0]) for process in processes]
    assert [(run["status"], run["reason"]) for run in runs] == [("passed", "")] * 8
    assert collections > 1 and len({run["artifacts"][0]["sha256"] for run in runs}) == 1
    lab("gc", "--all")
    assert list((lab.home / "layers").iterdir()) == []
    lab("show", runs[0]["id"], "--extract", "copy")
    assert len(list((lab.folder / "copy/source").iterdir())) == 200
