import dataclasses
import hashlib
import random
import ssl
import subprocess
import threading

import pytest

from labs.inputs.download import fetch
from labs.model.errors import LabError
from labs.model.settings import Mirrors, Network, Settings
from support.needs import need
from support.server import QuietHandler, serving

BODY = random.Random(1).randbytes(300_000)
SHA256 = hashlib.sha256(BODY).hexdigest()


def scripted(*acts):
    """A handler that does each act for one request, and the last one ever after."""

    class Handler(QuietHandler):
        requests = []

        def do_GET(self):
            act = acts[min(len(self.requests), len(acts) - 1)]
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if act != "no ranges" else 0
            self.requests.append((self.path, start))
            if isinstance(act, int):
                self.send_response(act)
                self.send_header("Retry-After", "0")
                self.end_headers()
                return
            body = (BODY[::-1] if act == "wrong" else BODY)[start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[:100_000] if act in ("cut", "stall") else body)
            if act == "stall":
                threading.Event().wait(3)

    return Handler


def with_settings(ctx, **settings):
    return dataclasses.replace(ctx, settings=Settings(**settings))


@pytest.mark.parametrize(
    ("acts", "starts"),
    [
        ((429, 503, "ok"), [0, 0, 0]),
        (("cut", "cut", "ok"), [0, 100_000, 200_000]),
        (("stall", "ok"), [0, 100_000]),
        (("cut", "no ranges"), [0, 0]),
    ],
)
def test_a_troubled_mirror_is_retried_and_resumed(ctx, tmp_path, acts, starts):
    handler = scripted(*acts)
    with serving(tmp_path, handler) as url:
        path = fetch(with_settings(ctx, network=Network(timeout=1.5)), SHA256, "f", lambda: [url])
    assert path.read_bytes() == BODY
    assert [start for _, start in handler.requests] == starts


@pytest.mark.parametrize(
    ("act", "said", "asked"), [(500, "5 attempts", 5), (404, "404", 1), ("wrong", "sha256", 1)]
)
def test_a_hopeless_mirror_is_given_up(ctx, tmp_path, act, said, asked):
    handler = scripted(act)
    with serving(tmp_path, handler) as url, pytest.raises(LabError, match=said) as raised:
        fetch(ctx, SHA256, "f", lambda: [url.replace("//", "//user:hunter2@") + "/f?token=hunter2"])
    assert len(handler.requests) == asked
    assert "hunter2" not in str(raised.value)
    assert not (ctx.store.downloads / SHA256).exists()


def test_the_next_origin_is_tried_and_a_damaged_copy_is_replaced(ctx, tmp_path):
    with serving(tmp_path, scripted("wrong")) as bad, serving(tmp_path, scripted("ok")) as good:
        fetch(ctx, SHA256, "f", lambda: [bad, good]).write_bytes(b"damaged")
        with pytest.raises(LabError, match="Offline"):
            fetch(dataclasses.replace(ctx, offline=True), SHA256, "f", lambda: [good])
        assert fetch(ctx, SHA256, "f", lambda: [good]).read_bytes() == BODY


def test_a_mirror_and_a_proxy_from_the_settings_are_used(ctx, tmp_path):
    handler = scripted("ok")
    with serving(tmp_path, handler) as proxy:
        mirrors = Mirrors(urls={"http://127.0.0.1:1/a/": "http://127.0.0.1:2/b/"})
        ctx = with_settings(ctx, mirrors=mirrors, network=Network(proxy=proxy))
        fetch(ctx, SHA256, "f", lambda: ["http://127.0.0.1:1/a/f"])
    assert handler.requests == [("http://127.0.0.1:2/b/f", 0)]


def test_a_private_ca_needs_its_file(ctx, tmp_path):
    cert, key = tmp_path / "cert", tmp_path / "key"
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-subj",
        "/CN=test",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run([need("openssl"), *request, "-keyout", key, "-out", cert], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    with serving(tmp_path, scripted("ok"), tls) as url:
        with pytest.raises(LabError, match="CERTIFICATE"):
            fetch(ctx, SHA256, "f", lambda: [url])
        trusting = with_settings(ctx, network=Network(ca_file=str(cert)))
        assert fetch(trusting, SHA256, "f", lambda: [url]).read_bytes() == BODY
