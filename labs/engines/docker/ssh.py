"""A daemon behind ssh, as a socket.

The SDK's own transport overrides the port in the user's ssh configuration, has no deadlines, and logs in
again for every request.
"""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import threading
import weakref
from typing import IO, Any
from urllib.parse import unquote, urlsplit

import urllib3
from docker.transport.basehttpadapter import BaseHTTPAdapter

from labs.model.errors import LabError

# A run logs in several times, from threads that have no terminal, and must notice a host that vanishes.
_OPTIONS = ("BatchMode=yes", "ConnectTimeout=10", "ServerAliveInterval=15", "ServerAliveCountMax=4")
_CHUNK = 2**16


def dial_command(url: str) -> list[str]:
    program = shutil.which("ssh")
    if not program:
        raise LabError("An ssh:// host needs the `ssh` command.", "Install OpenSSH's client.")
    parts = urlsplit(url)
    daemon = ["--host", f"unix://{unquote(parts.path)}"] if parts.path.strip("/") else []
    return [
        *(program, "-T", *(f"-o{option}" for option in _OPTIONS)),
        *(("-l", unquote(parts.username)) if parts.username else ()),
        *(("-p", str(parts.port)) if parts.port else ()),
        # Not `hostname`, which is in lower case: the configuration's aliases are matched as written.
        *("--", parts.netloc.rpartition("@")[2].removesuffix(f":{parts.port}").strip("[]")),
        shlex.join(["docker", *daemon, "system", "dial-stdio"]),
    ]


class Link(socket.socket):
    is_broken = False
    """Whether its end of file is that of an ssh that failed, and not of what the daemon had to say."""

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        count = super().recv_into(buffer, nbytes, flags)
        if not count and self.is_broken:
            raise ConnectionResetError("ssh failed")
        return count


class SshAdapter(BaseHTTPAdapter):
    def __init__(self, url: str) -> None:
        super().__init__()
        self.command = dial_command(url)
        self.complaint = ""
        """The last words of the newest ssh, if it failed."""
        self.pool = _Pool("localhost", maxsize=8, dial=self._dial)

    def get_connection(self, url: Any, proxies: Any = None) -> Any:
        return self.pool

    def _dial(self) -> socket.socket:
        self.complaint = ""
        plain, theirs = socket.socketpair()
        ours = Link(fileno=plain.detach())
        errors = tempfile.TemporaryFile()  # noqa: SIM115 - the thread closes it
        # In a session of its own, so that Ctrl-C leaves lab the connection to clean up with.
        process = subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        threading.Thread(
            target=self._relay, args=(process, theirs, weakref.ref(ours), errors), daemon=True
        ).start()
        return ours

    def _relay(
        self, process: subprocess.Popen[bytes], link: socket.socket, ours: weakref.ref[Link], errors: IO[bytes]
    ) -> None:
        """Through pipes, since on Windows a socket cannot be a program's standard input."""
        assert process.stdin and process.stdout
        sender = threading.Thread(target=_send, args=(link, process.stdin), daemon=True)
        sender.start()
        with link, errors, process.stdout:
            try:
                while chunk := os.read(process.stdout.fileno(), _CHUNK):
                    link.sendall(chunk)
            except OSError:
                process.kill()
            if process.wait() and (reader := ours()):
                reader.is_broken = True
                errors.seek(0)
                last = " ".join(errors.read().decode(errors="replace").splitlines()[-2:])
                self.complaint = re.sub(r"\S+@", "", last)
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
            sender.join()


@functools.cache
def ssh_adapter(url: str) -> SshAdapter:
    """The adapter that all of a process's runs share. Otherwise each would leave an idle ssh behind."""
    return SshAdapter(url)


def _send(link: socket.socket, pipe: IO[bytes]) -> None:
    with contextlib.suppress(OSError), pipe:
        while chunk := link.recv(_CHUNK):
            pipe.write(chunk)
            pipe.flush()


class _Connection(urllib3.connection.HTTPConnection):
    def __init__(self, *, dial: Any, **options: Any) -> None:
        super().__init__(**options)
        self.dial = dial

    def connect(self) -> None:
        self.sock = self.dial()
        self.sock.settimeout(self.timeout)


class _Pool(urllib3.HTTPConnectionPool):
    ConnectionCls = _Connection
