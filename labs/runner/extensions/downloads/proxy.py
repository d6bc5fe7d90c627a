"""The proxy that answers a step's downloads. It runs in the container, with a Python of its own and no network.

It answers from a folder that lab has filled. When recording, it prints each request as a line of the step's
output, and waits for lab to put the answer there.

Usage: proxy.py FOLDER PORT CA_FILE replay|record
"""

from __future__ import annotations

import contextlib
import functools
import gzip
import hashlib
import itertools
import json
import os
import re
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, urlsplit

import h11
import trustme

assert sys.platform == "linux"

_PORTS = {"http": 80, "https": 443}
_ADVERTISEMENT, _UPLOAD = "/info/refs?service=git-upload-pack", "/git-upload-pack"
_LONGEST_URL = 3500  # a longer line could be mixed up with the step's own output
_LARGEST_BODY = 2**24
_LOOPBACK = re.compile(r"localhost|lab|127(\.\d+){3}|::1")


class Refusal(Exception):
    def __init__(self, status: int, reason: str) -> None:
        self.status, self.reason = status, reason


class Proxy(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 256

    def __init__(self, folder: Path, port: int, *, records: bool) -> None:
        super().__init__(("127.0.0.1", port), Client)
        self.folder, self.records = folder, records
        self.authority = trustme.CA(organization_name="lab")
        self.tls_for = functools.cache(self._tls_for)
        self.repositories: dict[str, Path] = {}

    def _tls_for(self, host: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.authority.issue_cert(host).configure_cert(context)
        return context

    def look_up(self, request: str) -> tuple[Path, dict[str, str]]:
        """The file or repository that answers a request such as "download URL", and the reply's headers."""
        place = self.folder / hashlib.sha256(request.encode()).hexdigest()
        note = place.with_suffix(".json")
        if not self.records and not note.exists():
            os.write(1, f"lab: not recorded: {request}\n".encode())
            raise Refusal(404, "Not recorded by lab")
        for turn in itertools.count():
            with contextlib.suppress(OSError, ValueError):  # it may be half written
                said = json.loads(note.read_bytes())
                break
            if turn % 3000 == 0:  # and again now and then, which is lab's chance to give up
                os.write(1, f"lab: recording: {request}\n".encode())
            time.sleep(0.01)
        if "refusal" in said:
            raise Refusal(403, "Refused by lab")
        if not place.exists():
            raise Refusal(404, "Not Found")
        return place, {"content-type": said["type"] or "application/octet-stream", **said["headers"]}


class Client(socketserver.BaseRequestHandler):
    server: Proxy

    def handle(self) -> None:
        self.origin = ""
        self.http = h11.Connection(h11.SERVER)
        with contextlib.suppress(OSError, ValueError, h11.ProtocolError):
            while self._serve_one():
                pass

    def _serve_one(self) -> bool:
        request = self._next()
        if not isinstance(request, h11.Request):
            return False
        target = quote(request.target, safe="".join(map(chr, range(33, 127))))
        is_tunnel = request.method == b"CONNECT"
        address = urlsplit(f"https://{target}" if is_tunnel else self.origin + target)
        host, port = address.hostname or "", address.port or _PORTS.get(address.scheme, 0)
        origin = f"{address.scheme}://{f'[{host}]' if ':' in host else host}"
        origin += "" if port == _PORTS.get(address.scheme) else f":{port}"
        path = (address.path or "/") + (f"?{address.query}" if address.query else "")
        own = _connect_to_own_server(host, port)
        if is_tunnel:
            self._next()
            self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
        if own:
            self._pass_on(own, None if is_tunnel else request, path)
            return False
        if is_tunnel:
            self.request = self.server.tls_for(host).wrap_socket(self.request, server_side=True)
            self.origin, self.http = origin, h11.Connection(h11.SERVER)
            return True
        self.method, self.headers = request.method, dict(request.headers)
        try:
            self._answer(origin + path, self._body())
        except Refusal as refusal:
            self._refuse(refusal)
        if self.http.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            return False
        self.http.start_next_cycle()
        return True

    def _answer(self, url: str, body: bytes) -> None:
        if len(url) > _LONGEST_URL:
            raise Refusal(414, "URL too long for lab")
        if self.method == b"GET" and url.endswith(_ADVERTISEMENT):
            repository = self.server.look_up(f"clone {url.removesuffix(_ADVERTISEMENT)}")[0]
            self._upload_pack(repository, "advertisement", b"")
        elif self.method == b"POST" and url.endswith(_UPLOAD):
            self._upload_pack(self._repository_with_wants(url.removesuffix(_UPLOAD), body), "result", body)
        elif self.method in (b"GET", b"HEAD") and "service=git-receive-pack" not in url:
            path, headers = self.server.look_up(f"download {url}")
            with open(path, "rb") as file:
                self._reply(200, "OK", headers, iter(lambda: file.read(2**18), b""), path.stat().st_size)
        else:
            raise Refusal(405, "lab lets only downloads through")

    def _repository_with_wants(self, url: str, body: bytes) -> Path:
        repository = self.server.repositories.get(url) or self.server.look_up(f"clone {url}")[0]
        wants = b"\n".join(re.findall(rb"want ([0-9a-f]{40})", body))
        said = _git(repository, "cat-file", "--batch-check").communicate(wants)[0].decode()
        for commit in re.findall(r"(\w+) missing", said):
            repository = self.server.repositories[url] = self.server.look_up(f"commit {url} {commit}")[0]
        return repository

    def _upload_pack(self, repository: Path, kind: str, body: bytes) -> None:
        options = ["--advertise-refs"] if kind == "advertisement" else []
        with _git(repository, "upload-pack", "--stateless-rpc", *options, ".") as process:
            assert process.stdin and process.stdout
            stdin, stdout = process.stdin, process.stdout.fileno()

            def feed() -> None:
                with contextlib.suppress(OSError), stdin:
                    stdin.write(body)

            def chunks() -> Iterable[bytes]:
                yield b"001e# service=git-upload-pack\n0000" if options else b""
                yield from iter(lambda: os.read(stdout, 2**16), b"")

            threading.Thread(target=feed).start()
            self._reply(200, "OK", {"content-type": f"application/x-git-upload-pack-{kind}"}, chunks(), None)

    def _refuse(self, refusal: Refusal) -> None:
        text = f"{refusal.reason}\n".encode()
        # Without --fail, curl would save the text as the file and report success. A cut reply fails it.
        is_cut = refusal.reason != "Not Found" and self.headers.get(b"user-agent", b"").startswith(b"curl/")
        self._reply(
            refusal.status, refusal.reason, {"content-type": "text/plain"}, [] if is_cut else [text], len(text)
        )

    def _reply(
        self, status: int, reason: str, headers: dict[str, str], chunks: Iterable[bytes], size: int | None
    ) -> None:
        length = {} if size is None else {"content-length": str(size)}
        titled = [(name.title(), value) for name, value in {**headers, **length}.items()]
        self._send(h11.Response(status_code=status, reason=reason, headers=titled))
        for chunk in filter(None, chunks) if self.method != b"HEAD" else ():
            self._send(h11.Data(data=chunk))
        self._send(h11.EndOfMessage())

    def _send(self, event: h11.Event) -> None:
        self.request.sendall(self.http.send(event) or b"")

    def _next(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            if self.http.they_are_waiting_for_100_continue:
                self._send(h11.InformationalResponse(status_code=100, headers=[]))
            self.http.receive_data(self.request.recv(2**16))
        return event

    def _body(self) -> bytes:
        body = bytearray()
        while isinstance(event := self._next(), h11.Data):
            body += event.data
            if len(body) > _LARGEST_BODY:
                raise Refusal(405, "lab lets only downloads through")
        return gzip.decompress(body) if self.headers.get(b"content-encoding") == b"gzip" else bytes(body)

    def _pass_on(self, server: socket.socket, request: h11.Request | None, path: str) -> None:
        """Join the client to a server that the step itself has started."""
        with server:
            if request:
                kept = [row for row in request.headers.raw_items() if not row[0].lower().endswith(b"connection")]
                plain = h11.Request(method=request.method, target=path, headers=[*kept, (b"Connection", b"close")])
                server.sendall(h11.Connection(h11.CLIENT).send(plain) + self.http.trailing_data[0])
            other = {server: self.request, self.request: server}
            while chunk := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[ready].sendall(chunk)


def _connect_to_own_server(host: str, port: int) -> socket.socket | None:
    with contextlib.suppress(OSError):
        return socket.create_connection((host, port)) if _LOOPBACK.fullmatch(host) else None
    return None


def _git(repository: Path, *arguments: str) -> subprocess.Popen[bytes]:
    options = ["safe.directory=*", "uploadpack.allowAnySHA1InWant=true", "uploadpack.allowFilter=true"]
    programs = Path(sys.executable).parent
    return subprocess.Popen(
        [programs / "git", *(word for option in options for word in ("-c", option)), *arguments],
        cwd=repository,
        env={"PATH": str(programs), "GIT_DIR": "."},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def main(folder: str, port: str, ca_file: str, mode: str) -> None:
    """Returns once it listens, and goes on in the background until the step ends."""
    proxy = Proxy(Path(folder), int(port), records=mode == "record")
    proxy.authority.cert_pem.write_to_path(ca_file)
    if os.fork():
        os._exit(0)
    os.setsid()  # so that a step's `kill 0` spares it
    proxy.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
