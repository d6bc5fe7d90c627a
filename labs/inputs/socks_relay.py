"""A way through a SOCKS proxy for py-rattler, which speaks only to HTTP proxies."""

from __future__ import annotations

import functools
import secrets
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import httpx

from labs.inputs.http_client import client
from labs.model.settings import Network

_OWN_HEADERS = ("host", "connection", "transfer-encoding")


@functools.cache
def relay_url(network: Network) -> str:
    """Start a server on loopback that answers RELAY/BASE/PATH, with BASE quoted, from BASE/PATH."""
    token = secrets.token_hex(16)  # since other users of the machine can reach it too

    class Relay(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            given, base, path = [*self.path[1:].split("/", 2), "", ""][:3]
            if not secrets.compare_digest(given.encode(), token.encode()):
                self.send_error(403)
                return
            headers = {name: value for name, value in self.headers.items() if name.lower() not in _OWN_HEADERS}
            try:
                with client(network).stream(self.command, unquote(base) + path, headers=headers) as reply:
                    self.send_response_only(reply.status_code)
                    for name, value in reply.headers.items():
                        if name not in _OWN_HEADERS:
                            self.send_header(name, value)
                    self.end_headers()
                    self.wfile.writelines(reply.iter_raw())
            except (httpx.HTTPError, OSError):
                self.close_connection = True

        do_HEAD = do_GET

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Relay)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}/{token}"
