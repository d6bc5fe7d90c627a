"""lab's HTTP client: proxies, certificates and passwords, chosen afresh for each request and redirect."""

from __future__ import annotations

import base64
import functools
import netrc
import os
import ssl
import sys
import threading
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path

import certifi
import httpx

from labs.model.errors import UsageError
from labs.model.settings import Network

Guard = Callable[[httpx.URL], Sequence[str] | None]
"""Raises for a URL that must not be asked. It gives the addresses that it has checked, or None for a host that
the user trusts, which alone is sent a password."""

# A Python from conda or uv has an OpenSSL of its own, which does not look in these places.
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
)
_making = threading.Lock()  # or each of the first downloads would load the CA certificates for itself


def client(network: Network, guard: Guard | None = None) -> httpx.Client:
    """Connections are pooled for the whole process, so a client is cheap and needs no closing."""
    return httpx.Client(
        transport=_Router(network, guard),
        trust_env=False,
        timeout=network.timeout,
        follow_redirects=True,
        headers={"Accept-Encoding": "identity"},
    )


def proxy_for(network: Network, url: httpx.URL) -> str | None:
    """The proxy for a URL: from the settings, else from the environment or the system."""
    host, theirs = url.netloc.decode(), urllib.request.getproxies()
    exempt = network.no_proxy or ("" if network.proxy else theirs.get("no", ""))
    if urllib.request.proxy_bypass_environment(host, {"no": exempt}):  # type: ignore[attr-defined]
        return None
    proxy = network.proxy or theirs.get(url.scheme) or theirs.get("all")
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


class _Router(httpx.BaseTransport):
    def __init__(self, network: Network, guard: Guard | None) -> None:
        self.network, self.guard = network, guard

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        url, headers = request.url, request.headers.copy()
        addresses = self.guard(url) if self.guard else None
        if addresses is None and "Authorization" not in headers and (login := netrc_login(url.host)):
            headers["Authorization"] = f"Basic {base64.b64encode(':'.join(login).encode()).decode()}"
        proxy = proxy_for(self.network, url)
        with _making:
            transport = _transport(proxy, self.network.ca_file, url.host)
        # Connecting by address leaves no second look-up that could answer otherwise.
        *others, last = (
            [url.copy_with(host=address) for address in addresses] if addresses and not proxy else [url]
        )
        extensions = {**request.extensions, **({} if last is url else {"sni_hostname": url.host})}

        def send(to: httpx.URL) -> httpx.Response:
            return transport.handle_request(
                httpx.Request(request.method, to, headers=headers, stream=request.stream, extensions=extensions)
            )

        for other in others:
            try:
                return send(other)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return send(last)


@functools.cache
def _transport(proxy: str | None, ca_file: str | None, host: str) -> httpx.HTTPTransport:
    """A transport for one host, since a shared pool would mix up hosts that share an address."""
    trusted = _trusted(ca_file)
    try:
        is_encrypted = proxy and proxy.startswith("https:")
        through = httpx.Proxy(proxy, ssl_context=trusted if is_encrypted else None) if proxy else None
    except (ValueError, httpx.InvalidURL) as error:
        raise UsageError(
            "The proxy's URL must start with http://, https://, socks5:// or socks5h://.",
            "Check `proxy` under [network] in the settings, and HTTPS_PROXY and ALL_PROXY.",
        ) from error
    return httpx.HTTPTransport(verify=trusted, proxy=through)


@functools.cache
def _trusted(ca_file: str | None) -> ssl.SSLContext:
    """The system's certificate authorities, Mozilla's for a system that has none, and the settings' own."""
    context: ssl.SSLContext
    if sys.platform == "darwin":  # whose keychain OpenSSL cannot read
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    else:
        # Not truststore, which makes one handshake at a time, and so can deadlock with a simple server.
        context = ssl.create_default_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13's default, which many a company's CA fails
    system = next(filter(os.path.exists, _SYSTEM_BUNDLES), None)
    for file in filter(None, (certifi.where(), system, os.environ.get("SSL_CERT_FILE"), ca_file)):
        try:
            context.load_verify_locations(file)
        except OSError as error:
            raise UsageError(f"Cannot use the CA file {file}: {error}") from error
    return context


def netrc_login(host: str) -> tuple[str, str] | None:
    """A `default` entry is never used: it would go to any server that a stranger's recipe names."""
    path = Path(os.environ.get("NETRC") or Path.home() / ("_netrc" if os.name == "nt" else ".netrc"))
    try:
        entry = netrc.netrc(path).hosts.get(host) if host != "default" else None
    except OSError:
        return None
    except (netrc.NetrcParseError, UnicodeDecodeError):  # whose message may quote a password
        raise UsageError(f"{path} is not a valid netrc file.") from None
    return (entry[0], entry[2] or "") if entry else None
