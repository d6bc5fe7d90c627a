"""Which files of a source stop a share."""

import gzip
import os
import shutil

import pytest

from labs.inputs.access import Access
from labs.inputs.locker import Locker
from labs.inputs.sources import read_source
from labs.model.errors import MayBePrivate
from labs.model.lock import EMPTY_LOCK
from labs.model.recipe import Source
from labs.privacy.secrets import RULES
from labs.sharing.review import Patterns, Review
from labs.store import trees
from support.git import Repo

KEY = "-----BEGIN PRIVATE" + f" KEY-----\n{'A1b2' * 16}\n-----END PRIVATE" + " KEY-----\n"
TOKEN = "ghp" + "_" + "a1B2" * 9
PUBLIC = {
    "tests/certs/server.key": KEY,
    "tests/login.py": 'connect(password="Zq8wLm3xKv")',
    "signing/release.key": "-----BEGIN PGP PUBLIC KEY BLOCK-----\n",
    "README": "Use ftp://user:password@host, or --password secret",
    "README.md": "![coverage](https://coverage.example/a/graph/badge.svg?token=Qx7LbTzR4k)",
    "app.manifest": '<assemblyIdentity publicKeyToken="6595b64144ccf1df"/>',
    ".npmrc": "package-lock=false\n",
    ".gitignore": "configure\n*.local\n",
    "configure": "exit 0",
}


def write(folder, files, *, old=False):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        (folder / name).chmod(0o644)
        if old:
            os.utime(folder / name, (10**9, 10**9))


@pytest.fixture
def review(ctx):
    def look(folder, after_the_run=lambda: None):
        source, found = Source(path="."), Review(ctx, RULES, Patterns("--allow", ()))
        record = read_source(ctx, Locker(ctx, EMPTY_LOCK), Access(folder), "", source)
        after_the_run()
        found.source(Access(folder), source, record, trees.load_tree(ctx.store, record.base))
        return found

    return look


@pytest.fixture(params=["committed", "unpacked"])
def project(request, tmp_path):
    def make(files):
        write(tmp_path, files, old=request.param == "unpacked")
        if request.param == "committed":
            Repo(tmp_path).commit()
        return tmp_path

    return make


def test_a_projects_own_test_keys_and_public_keys_pass(review, project):
    assert review(project(PUBLIC)).findings == {}


def test_real_secrets_stop_even_among_the_projects_own_files(review, project):
    real = {"deploy/id_rsa": KEY, "tests/ci.sh": TOKEN, ".env": "DB_PASSWORD=x", "a.py": 'PASSWORD = "Zq8wLm3xKv"'}
    assert review(project(PUBLIC | real)).findings.keys() == real.keys()


def test_what_the_user_added_or_changed_is_held_to_more(review, project):
    folder = project(PUBLIC)
    added = {
        "tests/certs/server.key": KEY + "\n",
        "tests/mine.pem": KEY,
        "setenv.sh": "export DB_PASSWORD=plain\n",
        "deploy.ps1": f'$t="{TOKEN}"\r\n'.encode("utf-16"),
        "notes.txt": "customers",
    }
    write(folder, added | {"repro.c": "int token = next_token2();"})
    (folder / "notes.txt").chmod(0o600)
    assert review(folder).findings.keys() == added.keys()


def test_untracked_files_are_named_and_one_since_deleted_stops(review, tmp_path):
    Repo(tmp_path).commit({"a.c": ""})
    write(tmp_path, {"repro.c": "", "lab.toml": "", "gone.txt": ""})
    found = review(tmp_path, (tmp_path / "gone.txt").unlink)
    assert list(found.findings) == ["gone.txt"] and "gone.txt, repro.c." in found.warnings()[0]


def test_modes_say_nothing_under_a_strict_umask(review, tmp_path):
    write(tmp_path, {"a.c": "", "b.c": ""})
    for name in ("a.c", "b.c"):
        (tmp_path / name).chmod(0o600)
    assert review(tmp_path).findings == {}


def test_an_ignored_folder_keeps_the_patterns_of_its_repository(review, tmp_path):
    Repo(tmp_path).commit({".gitignore": "scratch/\n*.local\n!ok.local\n/scratch/mine\n/a.c\n"})
    (tmp_path / ".git/info").mkdir(exist_ok=True)
    (tmp_path / ".git/info/exclude").write_text("notes\n")
    write(tmp_path / "scratch", dict.fromkeys(("a.c", "ok.local", "db.local", "mine", "sub/notes"), ""))
    assert review(tmp_path / "scratch").findings.keys() == {"db.local", "mine", "sub/notes"}


def test_one_key_is_not_lost_among_many_ignored_files(review, tmp_path):
    write(tmp_path, {".gitignore": "*.o", "z.pem": KEY, **{f"{number}.o": "" for number in range(30)}})
    with pytest.raises(MayBePrivate, match=r"(?s)private:\n  z\.pem holds a private key.*10 more.*--allow-all"):
        review(tmp_path).require_clean("Nothing was shared", "")


def test_an_archive_of_the_users_is_looked_into(review, tmp_path):
    write(tmp_path / "packed", {"home/.ssh/id_rsa": KEY, "clean/a.c": "", "clean/tests/a.pem": KEY})
    write(tmp_path / "code", {"log.gz": gzip.compress(TOKEN.encode()), "cut.zip": b"PK\x03\x04", "a.xz": "text"})
    for kind in ("zip", "gztar", "xztar"):
        for name in ("home", "clean"):
            shutil.make_archive(tmp_path / "code" / name, kind, tmp_path / "packed" / name)
    assert review(tmp_path / "code").findings.keys() == {"log.gz", "home.zip", "home.tar.gz", "home.tar.xz"}


def test_a_clone_that_is_no_submodule_is_untracked(review, tmp_path):
    Repo(tmp_path).commit({"a.c": ""})
    Repo(tmp_path / "other").commit({"tests/a.pem": KEY, "b.c": ""})
    found = review(tmp_path)
    assert (list(found.findings), found.untracked) == (["other/tests/a.pem"], ["other/b.c", "other/tests/a.pem"])


def test_an_ignored_file_passes_if_it_came_out_of_git_archive(review, tmp_path):
    write(tmp_path, {".gitignore": "*.local", "tracked.local": "", "mine.local": ""}, old=True)
    os.utime(tmp_path / "mine.local", (10**9 + 60,) * 2)
    assert list(review(tmp_path).findings) == ["mine.local"]
