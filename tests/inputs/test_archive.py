"""A distribution's signed archive, as Ubuntu lays it out, on loopback."""

import gzip
import hashlib
import io
import json
import shutil
import tarfile
import time

import msgspec
import pytest
from msgspec.structs import replace
from pysequoia import SignatureMode, Tsk, sign

from labs.inputs import apt_mirrors, apt_sources, archive_keys
from labs.inputs.distro_archive import DistroArchive, locked_file
from labs.model.distros import DISTROS
from labs.model.errors import LabError
from labs.model.lock import read_lock
from labs.model.settings import load_settings
from labs.store.context import Context
from labs.store.home import Store
from support.cli import log_of
from support.needs import need
from support.server import QuietHandler, serving

OURS, STRANGERS = Tsk.generate("archive"), Tsk.generate("stranger")


def deb_of(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    data = packed.getvalue()
    return f"!<arch>\n{'data.tar':16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode() + data


def paragraph(archive, name, version, content=b"", fields=""):
    path = archive / f"pool/{name}_{version.replace(':', '')}.deb"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    sha256 = hashlib.sha256(content).hexdigest()
    return f"Package: {name}\nVersion: {version}\n{fields}Filename: pool/{path.name}\nSHA256: {sha256}\n\n"


def publish(archive, suite, main, universe="", by=OURS, called=None):
    lists = {"main/binary-amd64/Packages.gz": main, "universe/binary-amd64/Packages.gz": universe}
    release = f"Suite: {called or suite}\nSHA256:\n"
    for name, text in {**lists, "Contents-amd64.gz": "usr/include/a.h libdevel/a\n"}.items():
        path, packed = archive / "dists" / suite / name, gzip.compress(text.encode())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(packed)
        release += f" {hashlib.sha256(packed).hexdigest()} {len(packed)} {name}\n"
    signed = sign(by.signer(), release.encode(), mode=SignatureMode.CLEAR)
    (archive / "dists" / suite / "InRelease").write_bytes(signed)


@pytest.fixture
def archive(tmp_path):
    folder = tmp_path / "ubuntu"
    keys = b"".join(bytes(key.extract_certificate()) for key in (STRANGERS, OURS))
    keyring = paragraph(folder, "ubuntu-keyring", "1", deb_of({"usr/share/keyrings/all.gpg": keys}))
    publish(folder, "jammy", keyring + paragraph(folder, "a", "1"), paragraph(folder, "b", "1"))
    publish(folder, "jammy-security", paragraph(folder, "a", "1.1"))
    return folder


@pytest.fixture
def jammy(ctx, archive, monkeypatch):
    monkeypatch.setitem(archive_keys.FINGERPRINTS, "ubuntu", [OURS.extract_certificate().fingerprint.upper()])
    with serving(archive) as url:
        settings = load_settings({"mirrors": {"ubuntu": url}})
        yield DistroArchive(replace(ctx, settings=settings), DISTROS["ubuntu:22.04"])


def test_the_index_has_the_fixes_and_the_universe_and_is_kept_for_offline_use(jammy, archive):
    assert [package.version for package in jammy.index().solve(["a", "b"])] == ["1.1", "1"]
    assert [gzip.decompress(path.read_bytes()) for path in jammy.contents()] == [b"usr/include/a.h libdevel/a\n"]
    shutil.rmtree(archive)
    again = DistroArchive(replace(jammy.ctx, offline=True), jammy.distro)
    assert again.index().get("a").version == "1.1" and again.contents() == jammy.contents()


@pytest.mark.parametrize("suite", ["jammy", "jammy-security"])
def test_a_key_that_only_the_archive_vouches_for_is_refused(jammy, archive, suite):
    listed = gzip.decompress((archive / f"dists/{suite}/main/binary-amd64/Packages.gz").read_bytes())
    publish(archive, suite, listed.decode(), by=STRANGERS)
    with pytest.raises(LabError, match=f"{suite} has no good signature"):
        jammy.index()


def test_a_changed_index_is_refused(jammy, archive):
    release = archive / "dists/jammy-security/InRelease"
    release.write_text(release.read_text().replace("SHA256:\n ", f"SHA256:\n {'0' * 64} 1 x\n "))
    with pytest.raises(LabError, match="no good signature"):
        jammy.index()


def test_a_changed_list_or_package_is_refused(jammy, archive):
    (archive / "pool/b_1.deb").write_text("other")
    with pytest.raises(LabError, match="has sha256"):
        jammy.fetch(locked_file(jammy.index().get("b")))
    (archive / "dists/jammy/Contents-amd64.gz").write_text("other")
    with pytest.raises(LabError, match="has sha256"):
        jammy.contents()


def test_another_releases_index_is_refused(jammy, archive):
    publish(archive, "jammy-security", "", called="focal-security")
    with pytest.raises(LabError, match="another release"):
        jammy.index()


def use_apt_sources(monkeypatch, folder, text):
    """For the real apt, in the place of this machine's."""
    need("apt-get")
    (folder / "sources.list").write_text(text)
    (folder / "apt.conf").write_text(
        f'Dir::Etc::SourceList "{folder}/sources.list";\nDir::Etc::SourceParts "-";\n'
    )
    monkeypatch.setenv("APT_CONFIG", str(folder / "apt.conf"))


@pytest.mark.parametrize("vendors_has_keyring", [False, True])
def test_a_vendors_source_is_passed_over_for_the_distributions_own(
    ctx, jammy, archive, tmp_path, monkeypatch, vendors_has_keyring
):
    vendor, asked = tmp_path / "vendor/ubuntu", []
    keys = deb_of({"usr/share/keyrings/all.gpg": bytes(STRANGERS.extract_certificate())})
    listed = paragraph(vendor, "a", "9") + paragraph(vendor, "ubuntu-keyring", "9", keys) * vendors_has_keyring
    publish(vendor, "jammy", listed, by=STRANGERS)

    class Noting(QuietHandler):
        def log_request(self, *_):
            asked.append(self.path)

    with serving(tmp_path, Noting) as url:
        use_apt_sources(monkeypatch, tmp_path, f"deb {url}/vendor/ubuntu jammy main\n")
        (tmp_path / "Ubuntu.info").write_text(f"BaseURI: {url}/ubuntu-ports/\nBaseURI-amd64: {url}/ubuntu\n")
        monkeypatch.setattr(apt_mirrors, "_PUBLISHED", tmp_path)
        found = DistroArchive(ctx, jammy.distro)
        assert found.index().get("a").version == "1.1"
        assert "/vendor/ubuntu/dists/jammy/InRelease" in asked
        asked.clear()
        found.fetch(locked_file(found.index().get("b")))
        assert not any("vendor" in path for path in asked)


def test_apts_sources_are_ranked_and_a_file_of_mirrors_is_read(ctx, tmp_path, monkeypatch):
    (tmp_path / "mirrors.txt").write_text("http://near.invalid/ubuntu/\tpriority:1\nhttp://far.invalid/ubuntu/\n")
    sources = (
        "https://tool.invalid/ubuntu noble",
        "https://chat.invalid/chat/debian/ jessie",
        "https://other.invalid/apt stable",
        *(f"mirror+file:{tmp_path}/mirrors.txt {suite}" for suite in ("noble", "noble-updates")),
    )
    use_apt_sources(monkeypatch, tmp_path, "".join(f"deb {source} main\n" for source in sources))
    monkeypatch.setattr(apt_mirrors, "_PUBLISHED", tmp_path)
    *own, public = apt_mirrors.mirrors(ctx, "ubuntu")
    assert own == ["http://near.invalid/ubuntu", "http://far.invalid/ubuntu", "https://tool.invalid/ubuntu"]
    assert public.endswith(".com/ubuntu")
    public, doubtful = apt_mirrors.mirrors(ctx, "debian")
    assert public.endswith(".org/debian") and doubtful == "https://chat.invalid/chat/debian"
    assert apt_mirrors.mirrors(ctx, "ubuntu-ports") == []


def test_a_busy_mirror_is_waited_for_and_the_snapshot_service_is_spared(ctx, jammy, archive, monkeypatch):
    asked, busy_until = [], {}

    class Busy(QuietHandler):
        def send_head(self):
            asked.append(self.path)
            until = busy_until.setdefault(self.path.endswith("b_1.deb"), time.monotonic() + 0.5)
            return self.send_error(503) if time.monotonic() < until else super().send_head()

    with serving(archive, Busy) as url:
        monkeypatch.setattr(apt_sources, "snapshot_uri", lambda *_: f"{url}/snapshot")
        (archive / "pool/b_1.deb").write_text("b")
        publish(archive, "jammy-updates", paragraph(archive, "b", "1", b"b").replace("Version: 1", "Version: 2"))
        found = DistroArchive(replace(ctx, settings=load_settings({"mirrors": {"ubuntu": url}})), jammy.distro)
        assert found.fetch(locked_file(found.index().get("b")), "20260101T000000Z").read_text() == "b"
    assert not any("snapshot" in path for path in asked)


@pytest.mark.parametrize("gone", ["pool/a_1.1.deb", "dists"])
def test_an_ended_release_comes_from_a_snapshot_of_its_last_day(jammy, archive, tmp_path, monkeypatch, gone):
    last_day = "20260831T235959Z"
    publish(archive, "jammy-security", paragraph(archive, "a", "1.1", b"fixed"))
    shutil.copytree(archive, tmp_path / last_day)
    shutil.move(archive / gone, tmp_path / "gone")
    ended = DistroArchive(jammy.ctx, msgspec.structs.replace(jammy.distro, last_day=last_day))
    with serving(tmp_path) as url:
        monkeypatch.setattr(apt_sources, "snapshot_uri", lambda family, archive, time: f"{url}/{time}")
        assert ended.fetch(locked_file(ended.index().get("a")), "20270101T000000Z").read_text() == "fixed"


@pytest.mark.slow
def test_an_ubuntu_root_is_made_from_a_mirror_with_its_own_key(cold_lab, warm_home, engine):
    """The packages are Debian's, which are the ones that can be had wherever the tests run."""
    debian, lab = DistroArchive(Context(store=Store(warm_home)), DISTROS["debian:12"]), cold_lab
    index, folder, listed = debian.index(), lab.folder / "web", ""
    for one in index.solve([*index.essential(), "usr-is-merged", "make", "patch", "mawk", "tzdata", "bc"]):
        fields = f"Depends: {one.depends}\nProvides: {one.provides}\n" + "Essential: yes\n" * one.is_essential
        listed += paragraph(folder, one.name, one.version, debian.fetch(locked_file(one)).read_bytes(), fields)
    publish(folder, "noble", listed)
    (lab.folder / "key.gpg").write_bytes(bytes(OURS.extract_certificate()))
    recipe = lab.recipe("echo 6*7 | bc", "[container]\ndistro = 'ubuntu:24.04'\napt = ['bc']")
    with serving(folder) as url:
        settings = lab.write("settings.toml", f"[mirrors]\nubuntu = '{url}'\nkeyring = 'key.gpg'")
        lab.env = {"LAB_SETTINGS": str(settings)}
        assert log_of(lab.json("run", recipe, "--engine", engine)) == "42\n"
    assert "linux-64 distro ubuntu:24.04" in read_lock(lab.folder / "recipe.lock").entries


@pytest.mark.slow
def test_init_builds_on_a_host_of_another_distribution_and_waits_out_a_busy_mirror(cold_lab, warm, monkeypatch):
    lab, real, first_asked = cold_lab, apt_mirrors.own_mirror(warm, "debian"), []

    class BusyForAMinute(QuietHandler):
        def do_GET(self):
            first_asked.append(time.monotonic())
            self.send_response(503 if time.monotonic() - first_asked[0] < 60 else 302)
            self.send_header("Location", real + self.path.removeprefix("/debian"))
            self.end_headers()

    def init(name, header, library):
        lab.write(f"{name}/Makefile", f"main: main.c\n\t$(CC) main.c -o main -l{library}\n")
        lab.write(f"{name}/main.c", f"#include <{header}>\nint main(void) {{ return 0; }}\n")
        done = lab("init", name, "--json")
        assert json.loads(done.stdout)["builds"]
        return done.stderr + (lab.folder / name / "lab.toml").read_text()

    vendor = lab.folder / "web/chat/debian"
    publish(vendor, "bookworm", paragraph(vendor, "chat", "1"), by=STRANGERS)
    with serving(lab.folder / "web") as url:
        sources = (f"{url}/ubuntu noble", f"{url}/ubuntu noble-updates", f"{url}/chat/debian bookworm")
        use_apt_sources(monkeypatch, lab.folder, "".join(f"deb {source} main\n" for source in sources))
        assert "zlib1g-dev" in init("one", "zlib.h", "z")
    with serving(lab.folder, BusyForAMinute) as url:
        lab.env = {"LAB_SETTINGS": str(lab.write("settings.toml", f"[mirrors]\ndebian = '{url}/debian'"))}
        said = init("two", "bzlib.h", "bz2")
    assert "libbz2-dev" in said and "is busy" in said
