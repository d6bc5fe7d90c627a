"""lab reaches into two libraries. Their versions are capped, and this says what to check before raising a cap."""

import docker
import pytest
import tomli
from packaging.requirements import Requirement

from support import CHECKOUT

PROJECT = tomli.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize("name", ["docker", "submitit"])
def test_the_version_is_capped(name):
    wanted = map(Requirement, [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["slurm"]])
    [found] = [requirement for requirement in wanted if requirement.name == name]
    assert "<" in {clause.operator for clause in found.specifier}


def test_the_private_methods_are_still_there():
    from submitit import Job

    overridden = ("_retrieve_server_version", "_read_from_socket", "_disable_socket_timeout")
    assert all(hasattr(docker.APIClient, name) for name in (*overridden, "_get_raw_response_socket"))
    assert hasattr(Job, "_get_outcome_and_result")
