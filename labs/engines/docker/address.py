"""Where a Docker daemon is: from a URL, a context, or the variables that the `docker` command reads."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

from docker.context.config import get_current_context_name
from docker.tls import TLSConfig
from msgspec import Struct

from labs.model.errors import UsageError
from labs.model.settings import Host, shown_host

_FORMS = "A URL is ssh://[USER@]NAME[:PORT], tcp://NAME:PORT, unix://PATH or npipe://PATH."


class Address(Struct, frozen=True):
    url: str | None = None
    """None for the usual socket."""
    tls: TLSConfig | None = None

    def __str__(self) -> str:
        return shown_host(self.url) if self.url else "its usual socket"


def address_of(host: Host | None) -> Address:
    """The address of a host's daemon. With no `host`, of the one that the `docker` command would use."""
    if host is None:
        if url := os.environ.get("DOCKER_HOST"):
            return _of_url(url if "://" in url else f"tcp://{url}", None)
        return _of_context(os.environ.get("DOCKER_CONTEXT") or get_current_context_name())
    return _of_url(host.url, host.tls) if "://" in host.url else _of_context(host.url)


def _of_url(url: str, certificates: str | None) -> Address:
    _check(url)
    certificates = certificates or os.environ.get("DOCKER_CERT_PATH")
    if not certificates and os.environ.get("DOCKER_TLS_VERIFY"):
        certificates = os.environ.get("DOCKER_CONFIG") or "~/.docker"
    if not (certificates and url.startswith("tcp://")):
        return Address(url)
    folder = Path(certificates).expanduser()
    if missing := [name for name in ("ca.pem", "cert.pem", "key.pem") if not (folder / name).is_file()]:
        raise UsageError(f"TLS to {shown_host(url)} needs {', '.join(missing)} in {folder}.")
    return Address(url, _tls(folder, verify=True))


def _of_context(name: str) -> Address:
    """The SDK's own reader looks in the current folder when the user has no config.json."""
    if name == "default":
        return Address()
    program = shutil.which("docker")
    asked = program and subprocess.run([program, "context", "inspect", "--", name], capture_output=True)
    if not asked or asked.returncode:
        raise UsageError(f"{shown_host(name)!r} is not a host in the settings, a Docker context or a URL.", _FORMS)
    context = json.loads(asked.stdout)[0]
    endpoint = context["Endpoints"]["docker"]
    _check(endpoint["Host"])
    if not (context.get("TLSMaterial") or {}).get("docker"):
        return Address(endpoint["Host"])
    folder = Path(context["Storage"]["TLSPath"], "docker")
    return Address(endpoint["Host"], _tls(folder, verify=not endpoint.get("SkipTLSVerify")))


def _tls(folder: Path, *, verify: bool) -> TLSConfig:
    ca, cert, key = (str(folder / f"{name}.pem") for name in ("ca", "cert", "key"))
    return TLSConfig(
        client_cert=(cert, key) if os.path.exists(cert) else None,
        ca_cert=ca if os.path.exists(ca) else None,
        verify=verify,
    )


def _check(url: str) -> None:
    """Secrets are refused here, before a library or a program can repeat them."""
    scheme, _, rest = url.partition("://")
    if scheme in ("unix", "npipe"):
        return
    user = rest.rpartition("@")[0]
    if ":" in user or "/" in user or (user and scheme != "ssh") or "?" in rest or "#" in rest:
        raise UsageError(
            f"The URL of {shown_host(url)} holds a password or a token, which Docker does not take.",
            "ssh:// logs in with a key or an agent, and tcp:// with a TLS certificate.",
        )
    try:
        parts = urlsplit(url)
        is_whole = parts.port != 0 and parts.hostname and (scheme == "ssh" or (scheme == "tcp" and parts.port))
    except ValueError:
        is_whole = False
    if not is_whole:
        raise UsageError(f"{shown_host(url)!r} is not the URL of a Docker daemon.", _FORMS)
