"""The docker SDK's client, mended for daemons that are far away."""

from __future__ import annotations

import socket
import struct
from collections.abc import Iterator
from typing import IO, Any

import docker
import requests
import urllib3
from docker.errors import DockerException, create_api_error_from_http_exception

from labs.engines.docker.address import Address
from labs.engines.docker.ssh import ssh_adapter

_CONNECT_SECONDS, _REQUEST_SECONDS = 20, 600

# A host that loses power says nothing. Probes also keep a firewall from dropping the idle connection by which
# the container knows that lab is still there.
_PROBES = {"TCP_NODELAY": 1, "TCP_KEEPIDLE": 15, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4, "TCP_USER_TIMEOUT": 90_000}


class _TcpAdapter(requests.adapters.HTTPAdapter):
    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        probes = [
            (socket.IPPROTO_TCP, getattr(socket, name), n) for name, n in _PROBES.items() if hasattr(socket, name)
        ]
        options["socket_options"] = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1), *probes]
        super().init_poolmanager(*arguments, **options)


class Client(docker.APIClient):
    def __init__(self, address: Address) -> None:
        self.ssh = ssh_adapter(address.url) if address.url and address.url.startswith("ssh://") else None
        url = "tcp://localhost:80" if self.ssh else address.url  # only a name for requests: ssh carries them
        super().__init__(url, tls=address.tls or False, timeout=_CONNECT_SECONDS)

    def import_root(self, archive: IO[bytes], name: str, platform: str, changes: list[str]) -> str:
        """The SDK's import takes no platform, and sends the tag apart from the name, where Podman 4 ignores it."""
        query = {"fromSrc": "-", "repo": name, "platform": platform, "changes": changes}
        url, headers = f"{self.base_url}/v{self.api_version}/images/create", {"Content-Type": "application/tar"}
        return self.post(url, params=query, data=archive, headers=headers, timeout=None).text

    def _retrieve_server_version(self) -> str:
        """The SDK makes this first request from its constructor."""
        # Else REQUESTS_CA_BUNDLE takes the place of the daemon's own CA, and a web proxy gets the traffic.
        self.trust_env = False
        if self.base_url.startswith(("http://", "https://")):
            self.mount(self.base_url, self.ssh or _TcpAdapter())
        try:
            version = str(self.version(api_version=False)["ApiVersion"])
        except (KeyError, TypeError, requests.JSONDecodeError) as error:
            raise DockerException("what answers there is not a Docker daemon") from error
        except requests.ConnectionError as error:
            if self.ssh and self.ssh.complaint:
                raise DockerException(self.ssh.complaint) from error
            raise
        self.timeout = _REQUEST_SECONDS
        return version

    def exec_output(self, execution: str) -> Iterator[bytes]:
        """Start an exec, and give its output as it comes."""
        if "npipe" in self.base_url:
            return iter(self.exec_start(execution, stream=True))
        return self._output(f"exec/{execution}/start", json={"Detach": False, "Tty": False})

    def container_output(self, container: str) -> Iterator[bytes]:
        """What a container prints from now on."""
        if "npipe" in self.base_url:
            return iter(self.attach(container, stream=True))
        return self._output(f"containers/{container}/attach", params={"stdout": 1, "stderr": 1, "stream": 1})

    def _output(self, path: str, **request: Any) -> Iterator[bytes]:
        """The SDK asks for an upgrade and reads the bare socket, which loses output that came with the headers.

        With no upgrade, the output is the body of an ordinary response.
        """
        url = f"{self.base_url}/v{self.api_version}/{path}"
        response = self.post(url, stream=True, timeout=(_CONNECT_SECONDS, None), **request)
        try:
            response.raise_for_status()
        except requests.HTTPError as error:
            create_api_error_from_http_exception(error)
        return _frames(response)


def _frames(response: requests.Response) -> Iterator[bytes]:
    with response:
        try:
            while header := response.raw.read(8):
                size = struct.unpack(">4xL", header)[0]
                if len(frame := response.raw.read(size)) < size:
                    raise EOFError
                yield frame
        except (OSError, EOFError, struct.error, urllib3.exceptions.HTTPError) as error:
            raise DockerException("the output was cut off") from error
