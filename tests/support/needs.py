"""What some tests need of the machine. In CI a lack fails the test; elsewhere it is skipped, with the reason."""

import functools
import os
import shutil

import docker
import pytest


def lacking(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs {what}")


def need(program) -> str:
    """The path of a program from one of the debian-packages.txt lists."""
    path = os.pathsep.join((os.environ["PATH"], "/usr/sbin", "/sbin"))
    return shutil.which(program, path=path) or lacking(program)


def need_root():
    if os.geteuid() != 0:
        lacking("root")


def need_docker():
    return _docker_client() or lacking("a Docker daemon")


@functools.cache
def _docker_client():
    try:
        return docker.from_env()
    except docker.errors.DockerException:
        return None
