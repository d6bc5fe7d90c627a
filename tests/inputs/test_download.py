import hashlib
import json
import random
import re
import shutil
import subprocess
import threading
import time

import pytest
from msgspec.structs import replace

from labs.inputs import conda, http_client, python_index
from labs.inputs.download import fetch, fetch_unhashed
from labs.model.errors import LabError, UsageError
from labs.model.settings import Mirrors, Network, Settings
from labs.store.parallel import in_parallel
from support.company import private_ca, socks_proxy, with_password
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
            self.send_header("ETag", '"1"')
            self.end_headers()
            self.wfile.write(body[:100_000] if act in ("cut", "stall") else body)
            if act == "stall":
                threading.Event().wait(3)

    return Handler


def with_settings(ctx, **settings):
    return replace(ctx, settings=Settings(**settings))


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


def test_a_busy_mirror_is_waited_for_only_when_no_other_origin_answers(ctx, tmp_path):
    busy, heard = scripted(503), []
    ctx = with_settings(ctx, network=Network(patience=2.5))
    ctx.observer.warn = heard.append
    with serving(tmp_path, busy) as url, serving(tmp_path, scripted("ok")) as good:
        fetch(ctx, SHA256, "f", lambda: [url, good]).unlink()
        assert (len(busy.requests), heard) == (1, [])
        with pytest.raises(LabError, match=r"(?s)503.*Try again later"):
            fetch(ctx, SHA256, "f", lambda: [url])
    assert heard == [f"{url.removeprefix('http://')} is busy. Waiting for up to 2.5 s."]


def test_a_busy_conda_mirror_is_waited_for(ctx, tmp_path):
    class Busy(QuietHandler):
        until = None

        def send_head(self):
            Busy.until = Busy.until or time.monotonic() + 0.5
            return self.send_error(503) if time.monotonic() < Busy.until else super().send_head()

    package = {"name": "a", "version": "1.0", "build": "0", "build_number": 0, "depends": []}
    for subdir in ("noarch", "linux-64"):
        (tmp_path / subdir).mkdir()
        (tmp_path / subdir / "repodata.json").write_text(json.dumps({"packages": {"a-1.0-0.tar.bz2": package}}))
    with serving(tmp_path, Busy) as url:
        ctx = with_settings(ctx, mirrors=Mirrors(conda=url), network=Network(attempts=1))
        assert conda.available(ctx, "a") == ["1.0"]


def test_the_next_origin_is_tried_and_a_damaged_copy_is_replaced(ctx, tmp_path):
    with serving(tmp_path, scripted("wrong")) as bad, serving(tmp_path, scripted("ok")) as good:
        fetch(ctx, SHA256, "f", lambda: [bad, good]).write_bytes(b"damaged")
        with pytest.raises(LabError, match="Offline"):
            fetch(replace(ctx, offline=True), SHA256, "f", lambda: [good])
        assert fetch(ctx, SHA256, "f", lambda: [good]).read_bytes() == BODY


def test_a_mirror_and_a_proxy_from_the_settings_are_used(ctx, tmp_path):
    handler = scripted("ok")
    with serving(tmp_path, handler) as proxy:
        mirrors = Mirrors(urls={"http://127.0.0.1:1/a/": "http://127.0.0.1:2/b/"})
        ctx = with_settings(ctx, mirrors=mirrors, network=Network(proxy=proxy))
        fetch(ctx, SHA256, "f", lambda: ["http://127.0.0.1:1/a/f"])
    assert handler.requests == [("http://127.0.0.1:2/b/f", 0)]


@pytest.mark.parametrize("server", ["obeys If-Range", "ignores If-Range", "has no validator"])
def test_a_file_that_changes_during_a_download_is_not_spliced(ctx, tmp_path, server):
    class Changing(QuietHandler):
        asked = []

        def do_GET(self):
            tag, body = ('"2"', BODY) if self.asked else ('"1"', BODY[::-1])
            self.asked.append(self.headers.get("If-Range"))
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            if server == "obeys If-Range" and self.headers.get("If-Range", tag) != tag:
                start = 0
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(body) - start))
            if server != "has no validator":
                self.send_header("ETag", tag)
            self.end_headers()
            self.wfile.write(body[start:] if tag == '"2"' else body[:100_000])

    with serving(tmp_path, Changing) as url:
        assert fetch_unhashed(ctx, url, "f")[1] == SHA256
    assert Changing.asked[1] == (None if server == "has no validator" else '"1"')


def test_a_private_ca_is_trusted_from_the_settings_or_the_systems_store(ctx, tmp_path, monkeypatch):
    (tls, ca_file), (other_tls, other_file) = private_ca(tmp_path / "a.pem"), private_ca(tmp_path / "b.pem")
    with serving(tmp_path, scripted("ok"), tls) as url, serving(tmp_path, scripted("ok"), other_tls) as other:
        for refused in (url, other):
            with pytest.raises(LabError, match="CERTIFICATE"):
                fetch_unhashed(ctx, refused, "f")
        assert fetch_unhashed(with_settings(ctx, network=Network(ca_file=ca_file)), url, "f")[1] == SHA256
        # OpenSSL's own folder of certificates, which is where update-ca-certificates puts a company's.
        (tmp_path / "certs").mkdir()
        shutil.move(other_file, tmp_path / "certs")
        subprocess.run([need("openssl"), "rehash", tmp_path / "certs"], check=True)
        monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path / "certs"))
        http_client._trusted.cache_clear()  # as in a new process
        http_client._transport.cache_clear()
        assert fetch_unhashed(ctx, other, "f")[1] == SHA256


def test_downloads_at_once_do_not_hold_up_each_others_handshakes(ctx, tmp_path):
    tls, ca_file = private_ca(tmp_path / "ca.pem")
    ctx = with_settings(ctx, network=Network(ca_file=ca_file, timeout=10, attempts=1))
    with serving(tmp_path, scripted("ok"), tls) as url:  # which shakes hands with one client at a time
        assert set(in_parallel(ctx, lambda _: fetch_unhashed(ctx, url, "f")[1], range(16))) == {SHA256}


@pytest.mark.parametrize("named_in", ["settings", "ALL_PROXY"])
def test_a_socks_proxy_is_used(ctx, tmp_path, monkeypatch, named_in):
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with serving(tmp_path, scripted("ok")) as url, socks_proxy() as (proxy, asked):
        if named_in == "settings":
            ctx = with_settings(ctx, network=Network(proxy=proxy))
        else:
            monkeypatch.setenv("ALL_PROXY", proxy)
        assert fetch_unhashed(ctx, url, "f")[1] == SHA256
    assert asked == [url.removeprefix("http://")]


def test_a_proxy_of_an_unknown_kind_is_named_as_the_cause(ctx):
    with pytest.raises(UsageError, match="socks5"):
        fetch_unhashed(
            with_settings(ctx, network=Network(proxy="socks4://127.0.0.1:1")), "http://127.0.0.1:1", "f"
        )


def test_netrc_gives_a_password_to_its_own_host_alone(ctx, tmp_path, monkeypatch):
    (tmp_path / "f").write_bytes(BODY)
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with serving(tmp_path, with_password("me", "hunter2")) as url:
        (tmp_path / "netrc").write_text(
            "machine other.invalid login me password hunter2\ndefault login me password hunter2\n"
        )
        with pytest.raises(LabError, match=r"401.*netrc"):
            fetch_unhashed(ctx, f"{url}/f", "f")
        (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password hunter2\n")
        assert fetch_unhashed(ctx, f"{url}/f", "f")[1] == SHA256


def test_pips_index_is_found_through_its_command_line(ctx, tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text("[global]\nindex-url = https://me:pw@index.invalid/simple/\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    monkeypatch.setattr(python_index, "_configured_index", python_index._configured_index.__wrapped__)
    assert python_index.index_url(ctx) == "https://me:pw@index.invalid/simple"
    assert re.fullmatch(r"https://[\w.]+\.org/simple", python_index.default_index())
