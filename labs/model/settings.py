"""This machine's settings: mirrors, proxies, limits and hosts. Recipes and locks never hold these."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec.structs import replace

from labs.model.errors import UsageError, did_you_mean
from labs.model.recipe import Table
from labs.model.recipe_file import parse_toml, read_text
from labs.model.units import parse_duration, parse_size

Count = Annotated[int, msgspec.Meta(ge=1)]
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")


class Mirrors(Table, frozen=True, kw_only=True):
    conda: str | None = None
    """The URL of a conda-forge mirror."""
    pypi: str | None = None
    """The URL of a simple index."""
    debian: str | None = None
    ubuntu: str | None = None
    keyring: str | None = None
    """A file of OpenPGP keys that sign those two mirrors, in the place of the distributions' own."""
    registries: dict[str, str] = {}
    """For an image registry, the mirror to ask in its place."""
    urls: dict[str, str] = {}
    """For the start of a URL (archives, installers, git, apt), what replaces it."""


class Network(Table, frozen=True, kw_only=True):
    proxy: str | None = None
    no_proxy: str | None = None
    ca_file: str | None = None
    private_hosts: tuple[str, ...] = ()
    """Each HOST or HOST:PORT at a loopback or private address from which steps' downloads may be recorded."""
    timeout: Annotated[float, msgspec.Meta(gt=0)] = 30
    """Seconds of silence after which a transfer is tried again."""
    attempts: Count = 5
    patience: Annotated[float, msgspec.Meta(ge=0)] = 180
    """Seconds to wait for a server that says that it is busy."""


class Limits(Table, frozen=True, kw_only=True):
    store: str | None = None
    """The cap on what can be fetched again, or "none"."""
    log: str = "1G"
    work_trees: Annotated[int, msgspec.Meta(ge=0)] = 10
    """How many failed runs keep their work tree for `lab shell`."""
    install: str = "2h"
    """How long one installer may run while a Windows image is built."""
    allow_syscalls: tuple[str, ...] = ()
    """System calls that the sandbox's filter lets through, though it would refuse them."""

    def __post_init__(self) -> None:
        parse_duration(self.install)
        for size in (self.log, None if self.store == "none" else self.store):
            if size is not None:
                parse_size(size)


class Host(Table, frozen=True, kw_only=True):
    """A Docker daemon that runs can be sent to."""

    url: str
    """ssh://, tcp://, unix:// or npipe://, or the name of a Docker context."""
    os: Literal["linux", "windows"] = "linux"
    gpu: bool = False
    tls: str | None = None
    """A folder with ca.pem, cert.pem and key.pem."""
    jobs: Count = 1
    """How many runs of a matrix or a bisect it takes at once."""


def shown_host(host: str) -> str:
    """A host's URL or name for a message: without its user, password or query, however they are spelt."""
    scheme = re.match(r"([\w+]+://)?", host)
    assert scheme
    rest = host[scheme.end() :]
    if re.search(r"[?#].*@", rest, re.DOTALL):  # a password with a "?", or a query with an "@"
        return f"{scheme[0]}..."
    return scheme[0] + re.split(r"[?#]", rest.rpartition("@")[2])[0]


class Slurm(Table, frozen=True, kw_only=True):
    partition: str | None = None
    account: str | None = None
    time: str = "2h"
    cpus: Count = 1
    memory: str | None = None
    """Like `cpus`, for a recipe that does not say."""
    gres: str = "gpu:1"
    """What a run with a GPU step asks for."""
    jobs: Count = 8
    """How many runs are in the queue at once."""
    options: dict[str, str | int] = {}
    """Further options of sbatch, by their long names."""


class Settings(Table, frozen=True, kw_only=True):
    engine: str = "auto"
    mirrors: Mirrors = Mirrors()
    network: Network = Network()
    limits: Limits = Limits()
    hosts: dict[str, Host] = {}
    slurm: Slurm = Slurm()

    def mirrored(self, url: str) -> str:
        # A start that ends in a host must match all of it, or what follows could make the mirror another server.
        origin = re.match(r"(\w+://[^/?#]*)?", url)
        starts = (start for start in self.mirrors.urls if url.startswith(start))
        whole = (
            start for start in starts if start.endswith("/") or len(start) >= len(origin[0] if origin else "")
        )
        start = max(whole, key=len, default=None)
        return url if start is None else self.mirrors.urls[start] + url[len(start) :]

    def names(self, url: str) -> bool:
        """Whether the user has named the URL's server. A mirror's URL names one port of its host, not all."""
        host, port = _server(url)
        return bool({(host, port), (host, None)} & self._named_servers())

    @property
    def names_loopback(self) -> bool:
        return any(_LOOPBACK.fullmatch(host) for host, _ in self._named_servers())

    def _named_servers(self) -> set[tuple[str, int | None]]:
        mirrors = self.mirrors
        urls = (mirrors.conda, mirrors.pypi, mirrors.debian, mirrors.ubuntu, *mirrors.urls.values())
        hosts = (host if "://" in host else f"//{host}" for host in self.network.private_hosts)
        return {server for url in (*urls, *hosts) if url and (server := _server(url))[0]}

    def network_env(self) -> dict[str, str]:
        """The variables through which the programs that lab starts learn of the proxy and the CA file."""
        values = {
            ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy"): self.network.proxy,
            ("NO_PROXY", "no_proxy"): self.network.no_proxy,
            ("SSL_CERT_FILE", "GIT_SSL_CAINFO"): self.network.ca_file,
        }
        return {name: value for names, value in values.items() if value for name in names}


def _server(url: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    except ValueError:
        return "", None


def is_loopback(url: str) -> bool:
    """Whether a URL's host is spelled as a loopback address. No name is looked up."""
    return bool(_LOOPBACK.fullmatch(_server(url)[0]))


def settings_path(home: Path | None = None) -> Path:
    if chosen := os.environ.get("LAB_SETTINGS"):
        return Path(chosen).expanduser()
    if folder := home or os.environ.get("LAB_HOME"):
        return Path(folder, "settings.toml").expanduser()
    import platformdirs

    return platformdirs.user_config_path("lab", appauthor=False) / "settings.toml"


def load_settings(given: Path | Mapping[str, object] | None = None, home: Path | None = None) -> Settings:
    """Read the settings from a file, from tables like a file's, or else from their usual place."""
    path = given if isinstance(given, Path) else settings_path(home) if given is None else Path("settings")
    if given is None and not path.exists() and not os.environ.get("LAB_SETTINGS"):
        return Settings()
    data = given if isinstance(given, Mapping) else parse_toml(read_text(path), str(path))
    try:
        settings = msgspec.convert(data, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}", _nearest_key(str(error))) from error
    except UsageError as error:
        raise UsageError(f"{path}: {error.cause}", error.fix) from error

    def beside(written: str | None) -> str | None:
        return written and os.path.abspath(path.parent / os.path.expanduser(written))

    hosts = {name: replace(host, tls=beside(host.tls)) for name, host in settings.hosts.items()}
    network = replace(settings.network, ca_file=beside(settings.network.ca_file))
    mirrors = replace(settings.mirrors, keyring=beside(settings.mirrors.keyring))
    return replace(settings, hosts=hosts, mirrors=mirrors, network=network)


def _nearest_key(complaint: str) -> str:
    unknown = re.search(r"unknown field `(.*?)`(?: - at `\$\.(\w+))?", complaint)
    if not unknown:
        return ""
    tables = {"mirrors": Mirrors, "network": Network, "limits": Limits, "hosts": Host, "slurm": Slurm}
    return did_you_mean(unknown[1], tables.get(unknown[2], Settings).__struct_fields__)
