"""`lab matrix` and `lab bisect` over two Docker daemons."""

import json

import pytest
from executors.history import history

from support.cli import log_of, wait_for

pytestmark = pytest.mark.container


@pytest.fixture
def pair(dockerd, other_dockerd, tls, settings):
    settings(hosts={"a": {"url": dockerd.url, "tls": str(tls)}, "b": {"url": other_dockerd.socket, "gpu": True}})
    return dockerd, other_dockerd


def test_a_bisect_probes_on_both_hosts(lab, pair):
    recipe, commits = history(lab, count=6, first_bad=4)
    found = lab.json("bisect", recipe, "source", "--good", commits[0], "--bad", commits[-1])
    assert (found["last_good"], found["first_bad"]) == (commits[3], commits[4])
    assert {lab.json("show", probe["run"], status=None)["engine"] for probe in found["probes"][:2]} == {"docker"}
    assert all(daemon.api.images() for daemon in pair)


def test_the_run_of_a_lost_host_is_made_on_the_other(lab, pair):
    lost, other = pair
    recipe = lab.recipe("sleep 600 || true; echo done $N")
    with lab.start("matrix", recipe, "env.N=1,2", "--json") as process:
        wait_for(lambda: all(daemon.process_ids("sleep 600") for daemon in pair), 300)
        lost.kill()
        wait_for(lambda: other.end_process("sleep 600") or process.poll() is not None, 300)
        stdout, stderr = process.communicate()
    assert process.returncode == 0, stderr
    assert [log_of(run).split()[-2:] for run in json.loads(stdout)["runs"]] == [["done", "1"], ["done", "2"]]
    assert "Going on without the host a" in stderr


def test_runs_go_by_what_they_need(lab, pair):
    plain, card = pair
    recipe = lab.write("gpu.toml", "[[step]]\nname = 'kernel'\nrun = 'true'\ngpu = true\n")
    # The host's claim to a GPU is false, so the run cannot happen; it must still go nowhere else.
    (run,) = lab.json("matrix", recipe, "env.N=1", status=125)["runs"]
    assert (run["status"], run["engine"]) == ("error", "docker")
    assert card.api.images() and not plain.api.images()


def test_what_no_host_serves_runs_here_unless_hosts_were_asked_for(lab, settings, tmp_path):
    recipe, gone = lab.recipe("true"), f"unix://{tmp_path}/gone"

    def engines(*arguments, status=0):
        done = lab("matrix", recipe, "env.N=1,2", *arguments, "--json", status=status)
        return [run["engine"] for run in json.loads(done.stdout).get("runs", ())], done.stderr

    settings(hosts={"win": {"url": gone, "os": "windows"}})
    assert engines()[0] == ["sandbox", "sandbox"]
    assert 'needs a host with os = "linux"' in engines("--executor", "hosts", status=2)[1]
    settings(hosts={"gone": {"url": gone}})
    ran, said = engines()
    assert (ran, said.count("Going on without the host gone")) == (["sandbox", "sandbox"], 1)
    assert "gone" not in engines("--engine", "sandbox")[1]
    assert "No host that can run it answers" in engines("--executor", "hosts", status=125)[1]
