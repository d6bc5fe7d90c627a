"""Reaching a Docker daemon, here or elsewhere."""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import requests
import urllib3
from docker.errors import DockerException, NotFound

from labs.engines.docker.address import address_of
from labs.engines.docker.client import Client
from labs.engines.docker.limits import is_rootless
from labs.inputs.download import without_credentials
from labs.model.errors import LabError, trouble_in
from labs.model.settings import Host
from labs.store.context import Context
from labs.store.home import digest

STORE_LABEL, _LEASE_LABEL = "lab.store", "lab.lease"
KEPT_LABEL = "lab.kept"
"""On the images and volumes that outlast a run."""
_TROUBLE: tuple[type[Exception], ...] = (
    DockerException,
    requests.RequestException,
    urllib3.exceptions.HTTPError,
    ConnectionError,
    TimeoutError,
)
if sys.platform == "win32":
    import pywintypes  # type: ignore[import-untyped]

    _TROUBLE += (pywintypes.error,)  # a named pipe's, which is no OSError
_HOW_TO_REACH = {
    "ssh": "`ssh HOST docker version` must work, and ask nothing: use a key or an agent, and a known host key.",
    "tcp": "For TLS, `tls` in the settings or DOCKER_CERT_PATH names a folder with ca.pem, cert.pem, key.pem.",
}
_NO_PIPE, _ACCESS_DENIED = 2, 5


@contextlib.contextmanager
def docker_errors(doing: str, fix: str = "") -> Iterator[None]:
    """Whatever goes wrong between lab and the daemon is the lab's trouble."""
    try:
        yield
    except _TROUBLE as error:
        cause = without_credentials(f"Docker could not {doing}: {_cause(error)}")
        raise LabError(cause, fix or _local_fix(error), trouble_in(cause) or "machine") from error


def _local_fix(error: BaseException) -> str:
    """Advice for a socket or a named pipe that is not there, or is closed to this user."""
    error = _innermost(error)
    code = getattr(error, "winerror", None)
    if code == _NO_PIPE or isinstance(error, FileNotFoundError | ConnectionRefusedError):
        return "Start Docker."
    if code == _ACCESS_DENIED:
        return "Your user may not use Docker: join the group docker-users, or use an administrator's prompt."
    if isinstance(error, PermissionError):
        return "Your user may not use Docker: join the group that owns its socket."
    return ""


def _innermost(error: BaseException) -> BaseException:
    wrappers = (requests.ConnectionError, requests.Timeout, urllib3.exceptions.HTTPError)
    while isinstance(error, wrappers) and (inner := error.__cause__ or error.__context__):
        error = inner
    return error


def _cause(error: BaseException) -> str:
    """The daemon's own words, or the system's from under the HTTP libraries' wrappers."""
    error = _innermost(error)
    return str(getattr(error, "explanation", None) or getattr(error, "strerror", None) or error).strip()


class Daemon:
    def __init__(self, ctx: Context, host: Host | None = None) -> None:
        """With no `host`, the one that the `docker` command would use."""
        self.ctx = ctx
        address = address_of(host)
        self.url, self.tls = address.url, address.tls
        scheme = (self.url or "unix:").partition(":")[0]
        with docker_errors(f"be reached at {address}", _HOW_TO_REACH.get(scheme, "")):
            self.api: Any = Client(address)
            self.info: dict[str, Any] = self.api.info()
        self.os: str = self.info.get("OSType", "linux")
        self.is_podman = "BuildahVersion" in self.info
        self.shares_files = host is None and scheme == "unix" and self._can_bind()
        # Podman makes up a new ID for every answer.
        names = ("Name", "DockerRootDir") if self.is_podman else ("ID", "Name", "DockerRootDir")
        self.key = digest([self.info.get(name) for name in names])[:16]
        """The same by whichever address it is reached."""

    def _can_bind(self) -> bool:
        """Whether containers can read our files, given that the daemon's socket is here.

        They cannot if it is in a virtual machine, outside our container or another user's. Under SELinux the
        store would have to be relabelled.
        """
        if sys.platform != "linux" or self.info.get("Name") != platform.node():
            return False
        if "name=selinux" in (self.info.get("SecurityOptions") or ()):
            return False
        socket = self.url and self.url.removeprefix("unix://")
        return not (socket and is_rootless(self.info)) or os.stat(socket).st_uid == os.geteuid()

    def facts(self) -> dict[str, str]:
        names = {
            "os": "OSType",
            "kernel": "KernelVersion",
            "arch": "Architecture",
            "cpus": "NCPU",
            "memory": "MemTotal",
        }
        found = {name: str(self.info[key]) for name, key in names.items() if key in self.info}
        name = "podman" if self.is_podman else "docker"
        return {"engine": f"{name} {self.info.get('ServerVersion', '')}".strip(), **found}

    def labels(self) -> dict[str, str]:
        """They mark a container as this process's, for `sweep`."""
        store = digest(platform.node(), str(self.ctx.store.home))[:16]
        return {STORE_LABEL: store, _LEASE_LABEL: self.ctx.store.lease().name}

    def sweep(self) -> None:
        """Remove the containers that killed runs of this store left, and the volumes that a killed daemon did."""
        ours = {"label": f"{STORE_LABEL}={self.labels()[STORE_LABEL]}"}
        with docker_errors("list containers"):
            for container in self.api.containers(all=True, filters=ours):
                if self._is_abandoned(container["Labels"]):
                    self.remove(container["Id"])
        with contextlib.suppress(*_TROUBLE):  # the next sweep takes it
            for volume in self.api.volumes({**ours, "dangling": True})["Volumes"] or ():
                if KEPT_LABEL not in volume["Labels"] and self._is_abandoned(volume["Labels"]):
                    self.api.remove_volume(volume["Name"])

    def _is_abandoned(self, labels: dict[str, str]) -> bool:
        return not (self.ctx.store.live / labels[_LEASE_LABEL]).exists()

    def remove(self, container: str) -> None:
        """If this fails the container is going already, or the next sweep takes it."""
        with contextlib.suppress(*_TROUBLE):
            self.api.remove_container(container, v=True, force=True)

    def has_image(self, name: str) -> bool:
        try:
            self.api.inspect_image(name)
        except NotFound:
            return False
        return True

    def client_options(self) -> list[str]:
        """What makes the `docker` command talk to this daemon."""
        options = ["--host", self.url] if self.url else []
        if self.tls:
            files = {"--tlscacert": self.tls.ca_cert}
            files |= dict(zip(("--tlscert", "--tlskey"), self.tls.cert or (), strict=False))
            options.append("--tlsverify" if self.tls.verify else "--tls")
            options += [word for option, path in files.items() if path for word in (option, path)]
        return options

    def attach_terminal(self, container: str, argv: list[str]) -> int:
        """Run a command in a container on this process's own streams."""
        program = shutil.which("docker")
        if not program:
            raise LabError("A shell on the docker engine needs the `docker` command.", "Install Docker's client.")
        mode = "-it" if os.isatty(0) and os.isatty(1) else "-i"
        return subprocess.call([program, *self.client_options(), "exec", mode, container, *argv])
