"""Reaching a Docker daemon, here or elsewhere."""

from __future__ import annotations

import contextlib
import os
import platform
import shutil
import subprocess
from collections.abc import Iterator
from typing import Any

import docker
import paramiko
import requests
import urllib3
from docker.context import ContextAPI
from docker.errors import DockerException, NotFound
from docker.tls import TLSConfig
from docker.utils import kwargs_from_env

from labs.inputs.download import without_credentials
from labs.model.errors import LabError, UsageError
from labs.model.settings import Host
from labs.store.context import Context
from labs.store.home import digest

_STORE_LABEL, _LEASE_LABEL = "lab.store", "lab.lease"
_TROUBLE = (
    DockerException,
    requests.RequestException,
    urllib3.exceptions.HTTPError,
    paramiko.SSHException,
    ConnectionError,
    TimeoutError,
)
_CONNECT_SECONDS, _REQUEST_SECONDS = 10, 600


@contextlib.contextmanager
def docker_errors(doing: str) -> Iterator[None]:
    """Whatever goes wrong between lab and the daemon is the lab's trouble."""
    try:
        yield
    except _TROUBLE as error:
        cause = getattr(error, "explanation", None) or error
        raise LabError(
            without_credentials(f"Docker could not {doing}: {cause}"), "`lab doctor` checks it."
        ) from error


class Daemon:
    def __init__(self, ctx: Context, host: Host | None = None) -> None:
        """With no `host`, the one that the `docker` command would use."""
        self.ctx = ctx
        self.url, self.tls = _address(host)
        with docker_errors(f"be reached at {self.url or 'its usual socket'}"):
            self.api: Any = docker.APIClient(
                self.url, tls=self.tls or False, timeout=_CONNECT_SECONDS, use_ssh_client=True
            )
            self.info: dict[str, Any] = self.api.info()
        self.api.timeout = _REQUEST_SECONDS
        self.os: str = self.info.get("OSType", "linux")
        is_socket = host is None and (self.url or "unix:").startswith("unix:")
        self.shares_files = is_socket and platform.system() == "Linux" and self.info.get("Name") == platform.node()
        """False for a daemon in a virtual machine or outside our container, though its socket is here."""

    def facts(self) -> dict[str, str]:
        names = {
            "os": "OSType",
            "kernel": "KernelVersion",
            "arch": "Architecture",
            "cpus": "NCPU",
            "memory": "MemTotal",
        }
        found = {name: str(self.info[key]) for name, key in names.items() if key in self.info}
        return {"engine": f"docker {self.info.get('ServerVersion', '')}".strip(), **found}

    def labels(self) -> dict[str, str]:
        """They mark a container as this process's, for `sweep`."""
        store = digest(platform.node(), str(self.ctx.store.home))[:16]
        return {_STORE_LABEL: store, _LEASE_LABEL: self.ctx.store.lease().name}

    def sweep(self) -> None:
        """Remove the containers that killed runs of this store left."""
        ours = {"label": f"{_STORE_LABEL}={self.labels()[_STORE_LABEL]}"}
        with docker_errors("list containers"):
            for container in self.api.containers(all=True, filters=ours):
                if not (self.ctx.store.live / container["Labels"][_LEASE_LABEL]).exists():
                    self.remove(container["Id"])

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


def _address(host: Host | None) -> tuple[str | None, TLSConfig | None]:
    with docker_errors("read its settings"):
        if host is None and os.environ.get("DOCKER_HOST"):
            found = kwargs_from_env()
            return found["base_url"], found.get("tls")
        if host is None or "://" not in host.url:
            name = host.url if host else os.environ.get("DOCKER_CONTEXT")
            context = ContextAPI.get_context(name)
            if context is None:
                raise UsageError(
                    f"{name!r} is not a host in the settings, a Docker context or a URL.",
                    "A URL starts with ssh://, tcp://, unix:// or npipe://.",
                )
            return (None, None) if context.Name == "default" else (context.Host, context.TLSConfig)
        folder = host.tls or os.environ.get("DOCKER_CERT_PATH")
        if not (folder and host.url.startswith("tcp://")):
            return host.url, None
        ca, cert, key = (os.path.join(os.path.expanduser(folder), f"{name}.pem") for name in ("ca", "cert", "key"))
        return host.url, TLSConfig(client_cert=(cert, key), ca_cert=ca, verify=True)
