"""A company's network on loopback: a private CA, a password and a SOCKS proxy."""

import base64
import contextlib
import select
import socket
import socketserver
import ssl
import threading

import trustme

from support.server import QuietHandler


def private_ca(path):
    """A server's TLS context for loopback, and the file of the authority that signed it."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1", "localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(path)
    return tls, str(path)


def with_password(user, password, handler=QuietHandler):
    class Guarded(handler):
        def parse_request(self):
            if not super().parse_request():
                return False
            if (
                self.headers["Authorization"]
                == f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"
            ):
                return True
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="mirror"')
            self.send_header("Content-Length", "0")
            self.end_headers()
            return False

    return Guarded


@contextlib.contextmanager
def socks_proxy():
    """Gives its URL, and the list of each HOST:PORT that it is asked for."""
    asked = []

    class Socks(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            read = self.rfile.read
            read(read(2)[1])
            self.wfile.write(b"\5\0")
            kind = read(4)[3]
            host = socket.inet_ntoa(read(4)) if kind == 1 else read(read(1)[0]).decode()
            port = int.from_bytes(read(2), "big")
            asked.append(f"{host}:{port}")
            with socket.create_connection((host, port)) as far, contextlib.suppress(OSError):
                self.wfile.write(b"\5\0\0\1" + bytes(6))
                other = {far: self.connection, self.connection: far}
                while chunk := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                    other[ready].sendall(chunk)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"socks5://127.0.0.1:{server.server_address[1]}", asked
        finally:
            server.shutdown()
