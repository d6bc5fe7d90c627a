"""Which recorded downloads may leave in a bundle or an export. They come from servers on loopback."""

import zipfile

import pytest
from msgspec.structs import replace

from labs.inputs.recorded import addresses
from labs.inputs.recorded.clones import record_clone, stored_pack
from labs.inputs.recorded.files import record_file
from labs.model.settings import Mirrors, Network, Settings
from labs.privacy import secrets
from labs.sharing.downloads import review_downloads
from labs.sharing.review import Patterns, Review
from labs.store.home import digest
from support.cli import log_of
from support.company import with_password
from support.git import GitHandler, Repo
from support.server import serving

TOKEN = "ghp_" + "a1B2" * 9
SITE = "https://example.invalid"


def findings(ctx, settings, url, *, is_clone=False):
    """The download is made with `settings`, and reviewed with none."""
    recording = replace(ctx, settings=settings)
    if is_clone:
        entry = record_clone(recording, url)
        content = stored_pack(recording, url, entry)
    else:
        entry, content = record_file(recording, url)
    key, review = (
        f"{'clone' if is_clone else 'download'} {url}",
        Review(ctx, secrets.RULES, Patterns("--allow", ())),
    )
    review_downloads(review, {key: entry}, {key: content})
    return "".join(review.findings.values())


def mirror(address):
    return Settings(mirrors=Mirrors(urls={f"{SITE}/": f"{address}/"}))


@pytest.fixture
def served(tmp_path):
    """A clean file and repository, and one of each with a secret that only unpacking or history shows."""
    folder = tmp_path / "served"
    Repo(folder / "clean").commit({"a.c": "int a;", "tests/server.key": "for the tests"})
    once = Repo(folder / "once")
    once.commit({"deploy.sh": f"curl -H 'token: {TOKEN}'"})
    once.commit({"deploy.sh": "true"})
    (folder / "clean.txt").write_text("text\n")
    with zipfile.ZipFile(folder / "keyed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sdk/settings.h", f'#define KEY "{TOKEN}"\n' * 9)
    return folder


def test_what_a_mirror_gave_is_held_to_the_rules_for_a_source(ctx, served):
    with serving(served, GitHandler) as address:
        assert findings(ctx, mirror(address), f"{SITE}/clean", is_clone=True) == ""
        assert findings(ctx, mirror(address), f"{SITE}/clean.txt") == ""
        assert "deploy.sh holds" in findings(ctx, mirror(address), f"{SITE}/once", is_clone=True)
        assert "sdk/settings.h holds" in findings(ctx, mirror(address), f"{SITE}/keyed.zip")


def test_what_anyone_can_fetch_stops_nothing_unless_its_url_is_the_key(ctx, served, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda _: True)
    with serving(served, GitHandler) as address:
        assert findings(ctx, Settings(), f"{address}/once", is_clone=True) == ""
        assert findings(ctx, Settings(), f"{address}/keyed.zip") == ""
        assert "URL holds" in findings(ctx, Settings(), f"{address}/clean.txt?private_token={TOKEN}")


def test_a_private_host_is_remembered_also_behind_a_redirect(ctx, served, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda _: True)

    class Redirect(GitHandler):
        def do_GET(self):
            self.send_response(302)
            self.send_header("Location", private + self.path)
            self.end_headers()

    with serving(served, GitHandler) as private, serving(served, Redirect) as public:
        settings = Settings(network=Network(private_hosts=(private.removeprefix("http://"),)))
        for address in (private, public):
            assert "private host" in findings(ctx, settings, f"{address}/clean", is_clone=True)
            assert "private host" in findings(ctx, settings, f"{address}/clean.txt")


@pytest.mark.parametrize("how", ["netrc", "url", "git's own", "disk"])
def test_a_mirror_that_took_the_users_credentials_stops_it(ctx, served, tmp_path, monkeypatch, how):
    with serving(served, with_password("me", "hunter2", GitHandler)) as address:
        if how == "netrc":
            monkeypatch.setenv("HOME", str(tmp_path))
            (tmp_path / ".netrc").write_text("machine 127.0.0.1 login me password hunter2\n")
        elif how == "git's own":
            monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
            (tmp_path / "config").write_text("[http]\nextraHeader = Authorization: Basic bWU6aHVudGVyMg==\n")
        address = {"url": address.replace("//", "//me:hunter2@"), "disk": served.as_uri()}.get(how, address)
        assert "your credentials" in findings(ctx, mirror(address), f"{SITE}/clean", is_clone=True)
        if how in ("netrc", "url"):
            assert "your credentials" in findings(ctx, mirror(address), f"{SITE}/clean.txt")


@pytest.mark.container
def test_a_private_repository_leaves_only_on_the_users_word(lab, served):
    with serving(served, GitHandler) as address:
        settings = lab.write("s.toml", f'[network]\nprivate_hosts = ["{address.removeprefix("http://")}"]')
        recipe = lab.recipe(f"git clone -q {address}/clean\ncat clean/a.c", '[toolchain]\ngit = "*"')
        lab("lock", recipe, "--record", env={"LAB_SETTINGS": str(settings)})
    run = lab.json("run", recipe)["id"]
    (lab.home / "cache/routes" / digest(f"{address}/clean")).unlink()  # the snapshots remember
    for command in (("share", run), ("export", "dockerfile", recipe, "-o", "out")):
        assert "127.0.0.1/clean is a repository" in lab(*command, status=2).stderr
    assert not (lab.folder / "bug.lab").exists() and not (lab.folder / "out").exists()
    named = lab.json("share", run, "--without-downloads")
    assert not [file for file in named["files"] if file["path"].startswith("downloads/")]
    assert "--trust" in named["markdown"]
    sent = lab.json("share", run, "--allow", "127.0.0.1")
    assert [file for file in sent["files"] if file["path"].startswith("downloads/")]
    assert "int a;" in log_of(lab.json("run", "bug.lab", "--offline"))
