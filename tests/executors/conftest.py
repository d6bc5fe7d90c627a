import contextlib
import subprocess
import tempfile
from pathlib import Path

import pytest
import tomli_w
from executors.servers import Dockerd, Slurm, Sshd, certificates

from labs.model.settings import settings_path
from labs.store.folders import remove_tree
from support.needs import need_root


@pytest.fixture(autouse=True)
def _own_docker_settings(monkeypatch, tmp_path_factory):
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path_factory.mktemp("docker-config")))


@pytest.fixture
def site():
    """A folder for servers, with a path short enough for their sockets."""
    need_root()
    folder = Path(tempfile.mkdtemp(prefix="lab-", dir="/tmp"))
    yield folder
    mounts = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()]
    for mount in reversed([mount for mount in mounts if mount.startswith(f"{folder}/")]):
        subprocess.run(["umount", "--lazy", mount], check=False)
    remove_tree(folder)


@pytest.fixture
def tls(site):
    return certificates(site / "tls")


@pytest.fixture
def dockerd(site, tls):
    with contextlib.closing(Dockerd(site / "a", tls)) as daemon:
        yield daemon.start()


@pytest.fixture
def other_dockerd(site, tls):
    with contextlib.closing(Dockerd(site / "b", tls)) as daemon:
        yield daemon.start()


@pytest.fixture
def sshd(site, dockerd, lab):
    with contextlib.closing(Sshd(site / "ssh", dockerd)) as server:
        lab.env |= server.env
        yield server


@pytest.fixture
def slurm(site, lab):
    with contextlib.closing(Slurm(site / "slurm")) as cluster:
        lab.env |= cluster.env
        yield cluster.start()


@pytest.fixture
def settings(lab, monkeypatch):
    """Call it with the tables that the test's `lab` is to find in its settings."""

    def write(**tables):
        monkeypatch.setenv("LAB_SETTINGS", str(lab.write("settings.toml", tomli_w.dumps(tables))))
        return settings_path()

    return write
