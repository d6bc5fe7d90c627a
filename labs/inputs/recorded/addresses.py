"""Which servers a step's URL may lead lab to: public ones, and those that the settings name."""

from __future__ import annotations

import ipaddress
import socket
from collections.abc import Sequence

import httpx
from msgspec import Struct

from labs.inputs.http_client import proxy_for
from labs.model.errors import LabError
from labs.model.settings import Settings

_PORTS = {"http": 80, "https": 443}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_INSIDE_NAMES = (".localhost", ".local", ".internal", ".intranet", ".corp", ".lan", ".home.arpa")


def is_public(address: str) -> bool:
    """False for loopback, private, link-local and other special addresses, also when wrapped in IPv6."""
    ip = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(ip) & 0xFFFFFFFF) if ip in _NAT64 else None
        if wrapped := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(str(wrapped))
        if ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def port_of(url: httpx.URL) -> int | None:
    return url.port or _PORTS.get(url.scheme)


class AddressRule(Struct, frozen=True, eq=False):
    """A `labs.inputs.http_client.Guard`, which is asked before each request and each redirect."""

    settings: Settings
    asked: list[str] = []

    def __call__(self, url: httpx.URL) -> Sequence[str] | None:
        if url.scheme not in _PORTS:
            raise LabError(f"{url.scheme}: is not http or https")
        self.asked.append(str(url))
        if self.settings.names(str(url)):
            return None
        try:
            found = socket.getaddrinfo(url.raw_host.decode(), port_of(url), type=socket.SOCK_STREAM)
        except (OSError, UnicodeError) as error:
            # Behind a proxy, public names often resolve only there.
            name = url.host.rstrip(".")
            if proxy_for(self.settings.network, url) and "." in name and not name.endswith(_INSIDE_NAMES):
                return []
            raise LabError(f"the host {url.host} is not known") from error
        addresses = list(dict.fromkeys(str(row[4][0]) for row in found))
        if not all(map(is_public, addresses)):
            host = url.netloc.decode()
            raise LabError(
                f"{host} is a loopback or private address. To let steps download from it, add "
                f'private_hosts = ["{host}"] under [network] in the settings'
            )
        return addresses
