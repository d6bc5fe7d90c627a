"""Daemons unlike the tests' own. Each is the real Docker, with its `info` changed to what the other one says."""

import contextlib
import os
import time

import pytest
from docker.errors import APIError

from labs import Lab
from labs.engines.docker import limits
from labs.engines.docker.client import Client
from labs.engines.docker.daemon import Daemon
from labs.engines.docker.engine import DockerSession
from labs.engines.docker.transfer import root_image
from labs.model.errors import LabError
from labs.model.plan import Layer, Plan
from support.cli import wait_for
from support.needs import need_docker

ROOTLESS = {"SecurityOptions": ["name=rootless"], "NCPU": 8, "CPUSet": True}


@pytest.mark.parametrize("info", [{**ROOTLESS, "CgroupVersion": "2"}, {"NCPU": 8, "CPUSet": False}])
def test_without_cpuset_the_limit_is_a_quota(info):
    options = limits.limit_options(Plan(root="", cpus=2), info)
    assert "cpuset_cpus" not in options
    assert options["cpu_quota"] == 2 * options["cpu_period"]


@pytest.mark.parametrize("limit", [{"cpus": 2}, {"memory": 2**30}])
def test_a_limit_that_would_be_passed_over_is_refused(limit):
    with pytest.raises(LabError, match="no cgroup"):
        limits.limit_options(Plan(root="", **limit), {**ROOTLESS, "CgroupVersion": "1"})


@pytest.mark.parametrize(
    ("answer", "ran_out"),
    [
        ("oom 0\noom_kill 0\nbefore\n", None),
        ("oom 1\noom_kill 1\nbefore\n", "limit"),
        ("oom 0\noom_kill 1\nbefore\n", "machine"),
        ("oom 1\noom_kill 1\nbefore\noom 1\noom_kill 1\n", None),
        ("oom_kill_disable 0\nunder_oom 0\noom_kill 2\nbefore\noom_kill 1\n", "limit"),
        ("before\n", None),
    ],
)
def test_the_cgroups_counts_say_what_ran_out(answer, ran_out):
    assert limits.killed_for_memory(answer) == ran_out


@pytest.fixture
def requests(monkeypatch):
    """What is sent to the daemon from this process."""
    need_docker()
    sent, send = [], Client.send
    monkeypatch.setattr(Client, "send", lambda self, r, **more: (sent.append(r), send(self, r, **more))[1])
    return sent


def saying(monkeypatch, **changes):
    info = Client.info
    monkeypatch.setattr(Client, "info", lambda self: info(self) | changes)


@pytest.mark.container
def test_under_selinux_nothing_is_bound(lab, requests, monkeypatch):
    saying(monkeypatch, SecurityOptions=["name=seccomp,profile=default", "name=selinux"])
    assert Lab(lab.home, engine="docker").run(lab.recipe("ls /opt/lab/base/bin/bash")).status == "passed"
    created = [request.body for request in requests if "/containers/create" in request.url]
    assert created
    assert not any('"bind"' in body for body in created)


@pytest.mark.container
def test_the_root_is_imported_with_its_platform_and_with_its_tag_in_its_name(ctx, requests, tmp_path):
    (tmp_path / "file").write_text("")
    daemon = Daemon(ctx)
    name = root_image(daemon, Layer(key=f"test{time.time_ns()}", path=tmp_path, mount_point="/"))
    daemon.api.remove_image(name)
    [url] = [request.url for request in requests if "/images/create" in request.url]
    assert "platform=linux%2Famd64" in url
    assert f"repo={name.replace(':', '%3A')}" in url


@pytest.mark.container
def test_the_container_goes_while_the_program_that_ran_it_lives_on(lab, requests):
    assert Lab(lab.home, engine="docker").run(lab.recipe("true")).status == "passed"
    [container] = {r.url.split("/")[-2] for r in requests if r.url.endswith("/start") and "/containers/" in r.url}
    wait_for(lambda: not need_docker().api.containers(all=True, filters={"id": container}))


def test_when_cdi_fails_the_device_request_is_tried():
    asked = []

    class Session(DockerSession):
        def __init__(self):
            self.plan, self.daemon = Plan(root=""), Daemon.__new__(Daemon)
            self.daemon.is_podman, self.daemon.info = False, {"DiscoveredDevices": [{"ID": "nvidia.com/gpu=0"}]}

        def _start_with(self, request):
            asked.append(request.driver or request.capabilities)
            raise APIError("error running createContainer hook")

    with contextlib.suppress(APIError):
        Session()._requested_gpu()
    assert asked == ["cdi", [["gpu"]]]


def test_a_socket_that_is_not_there_is_told_as_docker_not_running(ctx, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", "npipe:////./pipe/lab-none" if os.name == "nt" else f"unix://{tmp_path}/s")
    with pytest.raises(LabError) as raised:
        Daemon(ctx)
    assert raised.value.fix == "Start Docker."
