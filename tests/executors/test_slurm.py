"""`lab matrix` and `lab bisect` on a real Slurm, whose nodes have no network."""

import contextlib
import json
import os
import re
import signal
from pathlib import Path

import pytest
from executors.history import history

from support.cli import log_of, wait_for

pytestmark = pytest.mark.container

SLURM = ("--executor", "slurm")
WAITS = "sleep 600 || [ $? = 138 ]"
"""Passes after SIGUSR1, and fails after any other signal."""


def sleepers(slurm):
    """The steps that wait in this cluster's jobs, as {process id: job id}."""
    found, network = {}, os.readlink(f"/proc/{slurm.processes[0].pid}/ns/net")
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            step = os.readlink(process / "ns/net") == network and re.match(
                r"slurmstepd: \[(\d+)", _words(process.name)
            )
            if step:
                found |= {pid: step[1] for pid in _below(process.name) if _words(pid) == "sleep 600 "}
    return found


def _words(pid):
    return Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")


def _above(pid):
    """Its ancestors, up to the job's slurmstepd."""
    while not _words(pid).startswith("slurmstepd"):
        pid = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])
        yield pid


def _below(pid):
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in map(int, file.read_text().split()):
            yield child
            yield from _below(child)


def test_a_cold_matrix_on_offline_nodes_and_gc_beside_it(lab, cold_lab, slurm):
    cold_lab.env = lab.env
    cold_lab.write("src/file", "text")
    head = "source.path = 'src'\ntoolchain.ninja = '*'\ncollect.artifacts = ['out']"
    recipe = cold_lab.recipe("ninja --version; cp file out; [ $N = 1 ] || { echo 'error: no' >&2; exit 4; }", head)
    good, bad = cold_lab.json("matrix", recipe, "env.N=1,2", *SLURM, status=1)["runs"]
    assert (good["status"], bad["status"], bad["steps"][0]["exit_code"]) == ("passed", "failed", 4)
    assert log_of(good).strip() == good["tools"]["ninja"]
    assert slurm.jobs("%T", "all") == ["COMPLETED", "COMPLETED"]
    assert all(Path(folder).is_relative_to(cold_lab.home) for folder in slurm.jobs("%Z", "all"))
    assert cold_lab.json("show", bad["id"], status=None).items() <= bad.items()
    assert cold_lab("shell", bad["id"], "-c", "cat out").stdout == "text"
    assert not list((cold_lab.home / "live").iterdir())

    # In the same test, to spare a second cold store: gc leaves a job alone only while its submitter lives.
    with cold_lab.start("matrix", cold_lab.recipe(WAITS, "toolchain.ninja = '*'"), "env.N=1", *SLURM) as process:
        wait_for(lambda: sleepers(slurm), 300)
        layers = sorted((cold_lab.home / "layers").iterdir())
        assert len(list((cold_lab.home / "live").iterdir())) == 1
        cold_lab("gc", "--all")
        assert sorted((cold_lab.home / "layers").iterdir()) == layers
        process.kill()
        process.communicate()
    cold_lab("gc", "--all")
    wait_for(lambda: not slurm.jobs())
    assert len(cold_lab.json("runs")["runs"]) == 2


def test_a_bisect(lab, slurm):
    recipe, commits = history(lab, count=6, first_bad=2)
    found = lab.json("bisect", recipe, "source", "--good", commits[0], "--bad", commits[-1], "-j2", *SLURM)
    assert (found["last_good"], found["first_bad"]) == (commits[1], commits[2])
    jobs = slurm.jobs(states="COMPLETED")
    assert len(jobs) >= len(found["probes"])
    again = lab.json("bisect", recipe, "source", "--good", commits[0], "--bad", commits[-1], "-j2", *SLURM)
    assert all(probe["cached"] for probe in again["probes"])
    assert slurm.jobs(states="all") == jobs


def test_what_a_run_needs_is_asked_of_slurm(lab, slurm, settings):
    settings(slurm={"partition": "main", "time": "90m", "options": {"comment": "two words"}})
    recipe = lab.write("gpu.toml", "container.memory = '1G'\n[[step]]\nname = 'k'\nrun = 'true'\ngpu = true\n")
    (run,) = lab.json("matrix", recipe, "env.N=1", *SLURM, status=None)["runs"]
    assert run["status"] == "error" or os.path.exists("/dev/nvidiactl")  # the node's GPU is only a claim
    assert slurm.jobs("%N %b %m %l %k", "all") == ["n2 gres:gpu:1 1.50G 1:30:00 two words"]
    settings(slurm={"partition": "wrong"})
    assert "invalid partition" in lab("matrix", recipe, "env.N=1", *SLURM, status=2).stderr


def test_a_job_that_is_taken_away_is_run_again(lab, slurm):
    with lab.start("matrix", lab.recipe(WAITS), "env.N=1", *SLURM, "--json") as process:
        (first,) = wait_for(lambda: sleepers(slurm), 300).values()
        slurm("scancel", first)
        (pid,) = wait_for(lambda: [pid for pid, job in sleepers(slurm).items() if job != first], 300)
        os.kill(pid, signal.SIGUSR1)
        stdout, stderr = process.communicate(timeout=120)
    assert [run["status"] for run in json.loads(stdout)["runs"]] == ["passed"]
    assert "ended as CANCELLED" in stderr


def test_a_step_that_dies_before_its_job_does_is_no_failure(lab, slurm):
    """As when Slurm's signal reaches the compiler first: the node has recorded a failure when the job is ended."""
    with lab.start("matrix", lab.recipe(WAITS), "env.N=1", *SLURM, "--json") as process:
        ((pid, first),) = wait_for(lambda: sleepers(slurm), 300).items()
        stepd = list(_above(pid))[-1]
        os.kill(stepd, signal.SIGSTOP)  # so that the job's end is not reported yet
        try:
            os.kill(pid, signal.SIGTERM)
            (folder,) = slurm.jobs("%Z")
            wait_for(lambda: list(Path(folder).glob("*_result.pkl")))
            slurm("scontrol", "update", f"NodeName={slurm.jobs('%N')[0]}", "State=DOWN", "Reason=test")
        finally:
            os.kill(stepd, signal.SIGCONT)
        os.kill(*wait_for(lambda: sleepers(slurm), 300), signal.SIGUSR1)
        stdout, stderr = process.communicate(timeout=120)
    assert [run["status"] for run in json.loads(stdout)["runs"]] == ["passed"]
    lost = re.search(f"run (\\w+) is tried again: The Slurm job {first} ended as NODE_FAIL", stderr)
    shown = lab.json("show", lost[1], status=None)
    assert (shown["status"], [step["status"] for step in shown["steps"]]) == ("error", ["error"])
    assert len(set(slurm.jobs("%N", "all"))) == 2


@pytest.mark.slow
def test_a_job_out_of_time_is_an_error_and_keeps_its_log(lab, slurm, settings):
    settings(slurm={"time": "1m"})
    done = lab("matrix", lab.recipe(f"echo begun; {WAITS}"), "env.N=1", *SLURM, "--json", status=125)
    (run,) = json.loads(done.stdout)["runs"]
    assert (run["status"], log_of(run).split()[0], slurm.jobs("%T", "all")) == ("error", "begun", ["TIMEOUT"])
    assert "Raise `time`" in done.stderr


def test_ctrl_c_cancels_running_and_queued_jobs(lab, slurm):
    with lab.start("matrix", lab.recipe(WAITS), "env.N=1,2,3", *SLURM, start_new_session=True) as process:
        wait_for(lambda: len(sleepers(slurm)) == 2 and len(slurm.jobs()) == 3, 300)
        pids = list(sleepers(slurm))
        os.killpg(process.pid, signal.SIGINT)
        process.communicate(timeout=120)
    assert process.returncode == 130
    wait_for(lambda: slurm.jobs("%T", "all") == ["CANCELLED"] * 3)
    wait_for(lambda: not any(os.path.exists(f"/proc/{pid}") for pid in pids))
