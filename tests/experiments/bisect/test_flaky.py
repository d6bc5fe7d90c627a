"""Searches for a failure that shows only at times. The luck is scripted, so that the tests are not flaky."""

import os
from types import SimpleNamespace

import pytest

from labs.experiments.bisect import workbench
from labs.experiments.bisect.axis import Ends
from labs.experiments.bisect.command import bisect
from labs.jobs.job import RunOptions
from labs.jobs.loading import load_job, with_overrides
from labs.runner.run import run
from labs.store import runs
from labs.store.home import Store
from labs.trials.repeated_step import repeated_step, step_counts

pytestmark = pytest.mark.container

FAIL = '{ echo "FAIL: lost wakeup"; exit 1; }'


def two_steps(lab, head, build, test):
    steps = f"[[step]]\nname = 'build'\nrun = '{build}'\n[[step]]\nname = 'test'\nrun = '{test}'\n"
    return lab.write("recipe.toml", head + steps)


def test_a_pass_by_luck_is_overturned_and_a_bad_end_that_passes_is_tried_again(warm, lab, unique, monkeypatch):
    job, turns = load_job(str(lab.recipe(f"if [ $N -ge 2 -a $TURN = 1 ]; then {FAIL}; fi", unique))), {}

    def every_second_time(job, options):
        turn = turns[job.recipe.env["N"]] = turns.get(job.recipe.env["N"], -1) + 1
        return run(warm, with_overrides(job, [f"env.TURN={turn % 2}"]), options)

    monkeypatch.setattr(workbench, "executor_for", lambda *_: SimpleNamespace(run=every_second_time, workers=1))
    found = bisect(warm, job, "env.N", Ends(), ["0", "1", "2", "3", "4"], workbench.BisectOptions())
    assert (found.boundary.good.version, found.boundary.bad.version) == ("1", "2")
    assert found.boundary.good.runs > 10
    assert "is flaky" in found.warnings[0]


def test_only_the_failing_step_is_repeated_after_a_long_build(lab, unique):
    two_steps(lab, unique, "sleep 2.1", f"[ $N = 1 ] || {FAIL}")
    done = lab("bisect", "recipe.toml", "env.N", "--versions", "1,2", "--json")
    assert done.stderr.count("Testing for chance: 4 more") == 2
    found = lab.json("bisect", "recipe.toml", "env.N", "--versions", "1,2")
    assert [(probe["runs"], probe["cached"]) for probe in found["probes"]] == [(5, True), (5, True)]
    mine = [
        each for each in runs.readable_runs(Store(lab.home)) if unique.split("'")[1] in each.recipe.env.values()
    ]
    assert len(mine) == 4


def test_each_repeat_of_a_step_finds_the_files_as_the_build_left_them(warm, lab, unique, engine):
    places = "made /tmp/made ~/made $LAB_PREFIX/made"
    recipe = two_steps(lab, unique, "touch .built /tmp/built", f"rm .built /tmp/built; mkdir {places}")
    options = RunOptions(engine=engine, extensions=(repeated_step("test", 3, until_failure=True),))
    snapshot = run(warm, load_job(str(recipe)), options)
    assert (snapshot.status, step_counts(snapshot)) == ("passed", (0, 3))


def test_a_repeated_step_that_crashes_gets_its_backtrace(warm, lab, unique):
    build = 'echo "int main(void) { return *(volatile int *)0; }" | cc -g -xc - -o ring'
    recipe = two_steps(lab, f"{unique}[toolchain]\ngcc = '13.4'\n", build, "./ring")
    options = RunOptions(extensions=(repeated_step("test", 3, until_failure=False),))
    snapshot = run(warm, load_job(str(recipe)), options)
    assert step_counts(snapshot) == (3, 0) and snapshot.crashes[0].site.function == "main"


def test_a_probe_is_reused_only_on_the_same_processors(lab, unique):
    cpus = os.sched_getaffinity(0)
    if len(cpus) < 2:
        pytest.skip("needs two processors")
    lab.recipe('if [ $N = 2 ]; then echo "a.c:1:1: error: no"; exit 1; fi', unique)
    words = ["bisect", "recipe.toml", "env.N", "--versions", "1,2", "--engine", "sandbox"]
    lab(*words, preexec_fn=lambda: os.sched_setaffinity(0, [min(cpus)]))
    assert [probe["cached"] for probe in lab.json(*words)["probes"]] == [False, False]
    assert [probe["cached"] for probe in lab.json(*words)["probes"]] == [True, True]
