"""Recording and fetching again, on the host's side."""

import shutil
import socket

import httpx
import pytest
from msgspec.structs import replace

from labs.inputs import python_index
from labs.inputs.access import Access
from labs.inputs.recorded import addresses
from labs.inputs.recorded.addresses import AddressRule, is_public
from labs.inputs.recorded.clones import record_clone
from labs.inputs.recorded.files import record_file
from labs.inputs.recorded.layer import recorded_contents
from labs.model.errors import LabError, UsageError
from labs.model.lock import Lock, lock_text, read_lock
from labs.model.settings import Mirrors, Network, Settings, load_settings
from labs.store.context import Context
from labs.store.home import Store
from support.company import socks_proxy, with_password
from support.git import GitHandler, Repo
from support.server import QuietHandler, serving


@pytest.fixture
def ctx(ctx, site):
    return replace(ctx, settings=load_settings(site.settings))


@pytest.fixture
def fetched(ctx, tmp_path):
    """What another machine, with an empty store, gets for a lock's entries."""
    store = Store(tmp_path / "other")
    yield lambda entries, folder=tmp_path: recorded_contents(
        Context(store=store, settings=ctx.settings), Access(folder), entries
    )
    store.close()


@pytest.fixture
def resolving(monkeypatch):
    """Answers name look-ups from a table, so that nothing is asked or connected to."""

    def resolving(table):
        def look_up(host, *_, **__):
            if host not in table:
                raise socket.gaierror
            return [(0, 0, 0, "", (address, 0)) for address in table[host]]

        monkeypatch.setattr(addresses.socket, "getaddrinfo", look_up)

    return resolving


@pytest.mark.parametrize(
    "address",
    [
        *(
            "127.0.0.1",
            "127.9.9.9",
            "0.0.0.0",
            "10.1.2.3",
            "172.16.0.1",
            "192.168.1.1",
            "169.254.1.1",
            "100.64.0.1",
        ),
        *("224.0.0.1", "::1", "::", "fe80::1%eth0", "fd00::1", "fec0::1", "::ffff:127.0.0.1", "::10.0.0.1"),
        *("64:ff9b::10.0.0.1", "2002:c0a8:101::"),
    ],
)
def test_special_addresses_are_not_public(address):
    assert not is_public(address)


def test_a_name_passes_only_if_all_its_addresses_are_public(resolving):
    public = ["1.2.3.4", "2600::1", "64:ff9b::1.2.3.4"]
    resolving({"public.invalid": public, "mixed.invalid": ["1.2.3.4", "10.0.0.1"]})
    rule = AddressRule(Settings())
    assert rule(httpx.URL("https://public.invalid/a")) == public
    for refused in ("https://mixed.invalid/", "https://unknown.invalid/", "ftp://public.invalid/"):
        with pytest.raises(LabError):
            rule(httpx.URL(refused))


def test_the_settings_name_a_mirrors_port_or_a_whole_host(resolving):
    resolving({name: ["10.0.0.1"] for name in ("mirror.invalid", "git.invalid", "exempt.invalid")})
    network = Network(private_hosts=("Git.invalid",), no_proxy="exempt.invalid")
    rule = AddressRule(
        Settings(network=network, mirrors=Mirrors(urls={"https://a/": "https://mirror.invalid/a/"}))
    )
    assert rule(httpx.URL("https://mirror.invalid/b")) is rule(httpx.URL("http://git.invalid:81/")) is None
    for refused in ("https://mirror.invalid:2375/", "https://exempt.invalid/"):
        with pytest.raises(LabError, match="private_hosts"):
            rule(httpx.URL(refused))


def test_behind_a_proxy_only_an_outside_name_may_be_unknown_here(resolving):
    resolving({})
    rule = AddressRule(Settings(network=Network(proxy="http://proxy.invalid")))
    assert rule(httpx.URL("https://example.invalid/")) == []
    for refused in ("http://wiki/", "http://wiki.internal./"):
        with pytest.raises(LabError):
            rule(httpx.URL(refused))


@pytest.mark.parametrize("record", [record_file, record_clone])
def test_a_redirect_cannot_lead_to_a_server_that_the_settings_do_not_name(ctx, tmp_path, record):
    heard = []

    class Unnamed(QuietHandler):
        def log_request(self, *_):
            heard.append(self.path)

    class Redirecting(QuietHandler):
        def do_GET(self):
            self.send_response(302)
            self.send_header("Location", unnamed + self.path)
            self.end_headers()

    with serving(tmp_path, Unnamed) as unnamed, serving(tmp_path, Redirecting) as named:
        ctx = replace(ctx, settings=Settings(network=Network(private_hosts=(named,))))
        with pytest.raises(LabError, match="private address"):
            record(ctx, f"{named}/a")
    assert heard == []


@pytest.mark.parametrize("record", [record_file, record_clone])
def test_only_a_host_of_the_settings_gets_the_users_password(ctx, tmp_path, monkeypatch, record):
    Repo(tmp_path / "a").commit({"index.html": "1"})
    (tmp_path / ".netrc").write_text("machine localhost login me password hunter2\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(addresses, "is_public", lambda address: True)  # so that our own server stands for any
    with serving(tmp_path, with_password("me", "hunter2", GitHandler)) as server:
        url = f"{server}/a".replace("127.0.0.1", "localhost")
        with pytest.raises(LabError, match=r"401|Username"):
            record(replace(ctx, settings=Settings()), url)
        named = Settings(network=Network(private_hosts=("localhost",)))
        assert "hunter2" not in repr(record(replace(ctx, settings=named), url))


@pytest.mark.parametrize("record", [record_file, record_clone])
def test_a_public_host_is_reached_by_its_checked_address_or_through_the_proxy(ctx, site, monkeypatch, record):
    site.repository("a").commit({"index.html": "1"})
    monkeypatch.setattr(addresses, "is_public", lambda address: True)
    url = f"{site.address}/a".replace("127.0.0.1", "localhost")
    with socks_proxy() as (proxy, asked):
        for network in (Network(ca_file=site.ca_file), Network(ca_file=site.ca_file, proxy=proxy)):
            assert not asked
            found = record(replace(ctx, settings=Settings(network=network)), url)
            assert found.refs if record is record_clone else found[0].sha256
    assert len(asked) >= (3 if record is record_clone else 1)


def test_a_url_cannot_leave_its_mirrors_folder(ctx, site):
    for record in (record_file, record_clone):
        with pytest.raises(LabError, match=r"\.\."):
            record(ctx, f"{site.url}/%2e%2e/a")
    assert site.requests == []


def test_another_machine_gets_the_locked_bytes_or_hears_that_they_changed(ctx, site, fetched):
    (site.folder / "index").write_text("release 1\n")
    (site.folder / "file").write_text("old")
    index, file = (
        {f"download {url}": record_file(ctx, url)[0]} for url in (f"{site.url}/index", f"{site.url}/file")
    )
    (site.folder / "index").write_text("release 1\nrelease 2\n")
    (site.folder / "file").write_text("new")
    assert [path.read_text() for path in fetched(index).values()] == ["release 1\n"]
    with pytest.raises(LabError, match="has changed since it was recorded"):
        fetched(file)


def test_another_machine_gets_the_locked_commits_though_branches_move(ctx, site, fetched, tmp_path):
    repo = site.repository("r")
    first = repo.commit({"a": "1"})
    repo("tag", "v1")
    repo("branch", "topic", repo.commit({"a": "topic"}))
    repo("reset", "--hard", first)
    lock = Lock(format=1, entries={f"clone {site.url}/r": record_clone(ctx, f"{site.url}/r")})
    (tmp_path / "lock").write_text(lock_text(lock))
    assert read_lock(tmp_path / "lock") == lock
    repo.commit({"a": "2"})
    repo("branch", "-D", "topic")
    repo("reflog", "expire", "--expire=now", "--all")
    repo("gc", "--prune=now")
    (pack,) = fetched(lock.entries).values()
    repo("index-pack", "-o", tmp_path / "p.idx", shutil.copy(pack, tmp_path / "p.pack"))
    listed = repo("verify-pack", "-v", tmp_path / "p.idx").splitlines()
    assert [line.split()[0] for line in listed if " commit " in line] == [first]


def test_a_bundles_lock_leads_nowhere_unusual_without_consent(ctx, site, fetched):
    (site.folder / "a").write_text("a")
    entry = record_file(ctx, f"{site.url}/a")[0]
    with pytest.raises(UsageError, match="consent"):
        fetched({f"download {site.address}/a": entry}, None)


def test_pips_pages_name_neither_the_machines_mirror_nor_its_password(ctx, tmp_path):
    (tmp_path / "six").mkdir()
    (tmp_path / "six/index.html").write_text(
        '<a href="../files/six-1.whl" data-requires-python="&gt;=3">six-1.whl</a>'
    )
    (tmp_path / "files").mkdir()
    (tmp_path / "files/six-1.whl").write_text("wheel")
    with serving(tmp_path, with_password("me", "hunter2")) as server:
        ctx = replace(ctx, settings=Settings(mirrors=Mirrors(pypi=server.replace("//", "//me:hunter2@"))))
        page = record_file(ctx, f"{python_index.default_index()}/six/")[1]
        assert b'<a href="six-1.whl" data-requires-python="&gt;=3">' in page
        assert record_file(ctx, f"{python_index.default_index()}/six/six-1.whl")[1].read_text() == "wheel"


def test_a_mirror_of_one_host_does_not_serve_a_longer_name():
    settings = Settings(mirrors=Mirrors(urls={"https://a.invalid": "https://me:hunter2@mirror.invalid"}))
    assert settings.mirrored("https://a.invalid/f") == "https://me:hunter2@mirror.invalid/f"
    assert settings.mirrored("https://a.invalid.other.invalid/f") == "https://a.invalid.other.invalid/f"


def test_a_repository_on_disk_is_read_only_as_a_mirror_of_the_settings(ctx, tmp_path):
    commit = Repo(tmp_path / "r").commit()
    with pytest.raises(LabError):
        record_clone(ctx, (tmp_path / "r").as_uri())
    settings = Settings(mirrors=Mirrors(urls={"https://example.invalid/": f"{tmp_path.as_uri()}/"}))
    entry = record_clone(replace(ctx, settings=settings), "https://example.invalid/r")
    assert (entry.head, entry.refs) == ("refs/heads/main", {"refs/heads/main": commit})
