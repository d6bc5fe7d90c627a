import os
from pathlib import Path

import pytest
from engines.podman import podman_service

from labs.inputs.conda import host_program
from labs.store.context import Context
from labs.store.home import Store
from support.needs import need_docker


@pytest.fixture(scope="session")
def podman_program(warm_home):
    """conda-forge's, unless LAB_TEST_PODMAN names another that has conmon beside it."""
    return Path(
        os.environ.get("LAB_TEST_PODMAN") or host_program(Context(store=Store(warm_home)), "podman", "podman")
    )


@pytest.fixture(scope="session")
def podman(podman_program):
    with podman_service(podman_program, rootless=False) as url:
        yield url


@pytest.fixture(scope="session")
def rootless(podman_program):
    with podman_service(podman_program, rootless=True) as url:
        yield url


@pytest.fixture(
    params=["sandbox", "docker", *(pytest.param(name, marks=pytest.mark.slow) for name in ("podman", "rootless"))]
)
def engine(request, monkeypatch):
    """Here also Podman, as root and rootless, which lab reaches as it does Docker."""
    if request.param == "docker":
        need_docker()
    elif request.param != "sandbox":
        monkeypatch.setenv("DOCKER_HOST", request.getfixturevalue(request.param))
        return "docker"
    return request.param
