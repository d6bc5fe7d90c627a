"""`lab doctor --try` on Linux. tests/platforms/windows tries it against the Windows double."""

import socket

import pytest

from support.needs import need_docker

pytestmark = pytest.mark.container


def results(found):
    return {(stage["target"], stage["name"]): stage["status"] for stage in found["stages"]}


def test_every_stage_passes_on_both_engines(lab):
    need_docker()
    found = lab.json("doctor", "--try")
    stages = ("container", "failure", "memory", "compiler")
    assert results(found).items() >= {((e, s), "passed") for e in ("sandbox", "docker") for s in stages}
    assert "| compiler | GCC builds a program, which runs | passed in" in found["report"]


def test_the_report_names_the_stage_that_failed_and_why(lab):
    report = lab("doctor", "--try", "--engine", "sandbox", "--set", "env.GCC_EXEC_PREFIX=/x/", status=125).stdout
    assert "3 of 4 stages passed" in report
    assert "cc1" in report.partition("### Failed: sandbox, compiler")[2]


def test_a_host_that_does_not_answer_fails_and_is_not_named(lab):
    with socket.socket() as silent:  # bound, and not listening
        silent.bind(("127.0.0.1", 0))
        url = f"tcp://localhost:{silent.getsockname()[1]}"
        lab.env = {"LAB_SETTINGS": str(lab.write("settings.toml", f'[hosts.builder]\nurl = "{url}"'))}
        found = lab.json("doctor", "--try", "--host", "builder", "--offline", status=125)
    assert results(found) == {("host builder", "connect"): "failed"}
    assert "tcp://HOST:" in found["report"]
    assert "localhost" not in found["report"]
