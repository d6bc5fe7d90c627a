"""Shallow fetches, submodules that are skipped, Git LFS and `git_metadata`."""

import hashlib
import json
import os
import shutil
import subprocess
import threading
import zipfile

import pytest
from inputs.reading import Reader
from msgspec.structs import replace

from labs.inputs.access import Access
from labs.inputs.git import Repository
from labs.inputs.sources import add_git_metadata, work_tree_entries
from labs.model.errors import LabError, UsageError
from labs.store import trees
from labs.store.context import Observer
from support.cli import log_of
from support.git import GitHandler, Repo
from support.server import serving

LARGE = "large " * 1000
OID = hashlib.sha256(LARGE.encode()).hexdigest()
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{OID}\nsize {len(LARGE)}\n"


@pytest.fixture
def read(ctx, tmp_path):
    return Reader(ctx, tmp_path)


def test_a_commit_is_fetched_alone_and_its_history_only_for_a_search(read, ctx, tmp_path):
    repo = Repo(tmp_path / "p")
    commits = [repo.commit({"a": str(number)}) for number in range(4)]
    repo("update-ref", "refs/pull/1/head", commits[3])
    repo("reset", "--hard", commits[2])
    with serving(tmp_path, GitHandler) as server:
        mirror = Repository.at(ctx, f"{server}/p", Access(None))
        assert read(git=f"{server}/p", rev="main") == {"a": "2"}
        assert read(git=f"{server}/p", rev=commits[3]) == {"a": "3"}
        assert mirror.commit_of(commits[1]) is None
        assert mirror.git("rev-list", "--count", mirror.resolve(commits[3])) == "4"
        repo.commit({"a": "new"})
        assert read(git=f"{server}/p", rev="main") == {"a": "new"}
        assert mirror.git("rev-list", "--count", read.record.commit) == "4"  # and is never cut off again


def test_a_fetch_reports_its_bytes(read, tmp_path):
    class Slow(GitHandler):
        def send_body(self, body):
            self.wfile.write(body[:-1000])
            reported.wait(5 if len(body) > 200_000 else 0)
            self.wfile.write(body[-1000:])

    class Listener(Observer):
        def download(self, name, done, total):
            if done and total is None:
                reported.set()

    reported = threading.Event()
    Repo(tmp_path / "p").commit({"a": os.urandom(300_000).hex()})
    read.ctx = replace(read.ctx, observer=Listener())
    with serving(tmp_path, Slow) as server:
        read(git=f"{server}/p", rev="main")
    assert reported.is_set()


def test_a_short_id_that_no_branch_holds_is_explained(read, tmp_path):
    repo = Repo(tmp_path / "p")
    first, dropped = repo.commit(), repo.commit({"a": "1"})
    repo("reset", "--hard", first)
    with serving(tmp_path, GitHandler) as server, pytest.raises(UsageError, match=r"short id(?s:.*)all 40 digits"):
        read(git=f"{server}/p", rev=dropped[:7])


def test_a_dead_submodule_says_how_to_skip_it(read, tmp_path):
    Repo(tmp_path / "dead").commit({"d": ""})
    top = Repo(tmp_path / "top")
    top("submodule", "add", "../dead", "third/dead")
    top.commit({"t": "top"})
    shutil.rmtree(tmp_path / "dead")
    skip = {"third/dead": "skip"}
    with serving(tmp_path, GitHandler) as server:
        with pytest.raises(LabError, match='"third/dead" = "skip"'):
            read(git=f"{server}/top", rev="main")
        assert read(git=f"{server}/top", rev="main", submodules=skip) == {"t": "top"}
    assert read(path="top", submodules=skip) == {"t": "top"}


@pytest.fixture
def with_lfs(tmp_path):
    repo = Repo(tmp_path / "p.git")
    repo.commit({".gitattributes": "*.bin filter=lfs -text\n", "data/a.bin": POINTER, "src/fixture.txt": POINTER})
    return repo


@pytest.mark.parametrize("rev", [None, "main"])
def test_an_lfs_file_comes_from_the_checkout_or_is_refused_by_name(read, with_lfs, rev):
    with pytest.raises(LabError, match=r"data/a\.bin in Git LFS"):
        read(path="p.git", rev=rev)
    assert read(path="p.git", rev=rev, lfs=False)["data/a.bin"] == POINTER
    assert read(path="p.git", rev=rev, subdir="src") == {"fixture.txt": POINTER}
    kept = with_lfs.folder / ".git/lfs/objects" / OID[:2] / OID[2:4] / OID
    kept.parent.mkdir(parents=True)
    kept.write_text(LARGE)
    files = read(path="p.git", rev=rev)
    assert (files["data/a.bin"], files["src/fixture.txt"]) == (LARGE, POINTER)


def test_an_lfs_file_comes_from_the_server_and_is_checked(read, with_lfs, tmp_path):
    class Lfs(GitHandler):
        def do_POST(self):
            if self.path != "/p.git/info/lfs/objects/batch":
                return super().do_POST()
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            action = {"download": {"href": f"{server}/object", "header": {"X-Ticket": "1"}}}
            self.send_response(200)
            self.end_headers()
            return self.wfile.write(
                json.dumps({"objects": [{**o, "actions": action} for o in asked["objects"]]}).encode()
            )

        def send_head(self):
            return super().send_head() if self.headers["X-Ticket"] else self.send_error(403)

    with serving(tmp_path, Lfs) as server:
        (tmp_path / "object").write_text(LARGE.upper())
        with pytest.raises(LabError, match=r"data/a\.bin"):
            read(git=f"{server}/p.git", rev="main")
        (tmp_path / "object").write_text(LARGE)
        assert read(git=f"{server}/p.git", rev="main")["data/a.bin"] == LARGE


QUESTIONS = [
    "rev-parse HEAD",
    "rev-parse --short HEAD",
    "rev-parse --abbrev-ref HEAD",
    "describe",
    "describe --tags",
    "describe --tags --long --dirty --match v*",
    "describe --always --dirty",
    "describe --tags --exact-match",
    "describe --abbrev=0",
    "rev-list --count HEAD",
    "log -1 --format=%H,%h,%ci",
    "diff --quiet HEAD",
    "ls-files",
]


def answers(folder):
    asked = (subprocess.run(["git", *q.split()], cwd=folder, capture_output=True, check=False) for q in QUESTIONS)
    return {question: (done.returncode, done.stdout) for question, done in zip(QUESTIONS, asked, strict=True)}


@pytest.mark.parametrize("state", ["untagged", "ahead", "on a tag", "on a light tag", "edited and detached"])
def test_git_answers_in_the_work_tree_as_in_the_checkout(read, ctx, tmp_path, state):
    repo = Repo(tmp_path / "p")
    repo.commit({"a": "1", "sub/b": "1"})
    if state != "untagged":
        repo("tag", "-a", "v1.0", "-m", "v1.0")
        repo("checkout", "-b", "side")
        repo.commit({"c": "1"})
        repo("checkout", "main")
        repo.commit({"a": "2"})
        repo("tag", "nightly")
        repo("merge", "side", "-m", "merge")
    if state.startswith("on a"):
        repo("tag", "v2.0", *(["-m", "v2.0"] if state == "on a tag" else []))
    if state.startswith("edited"):
        repo("checkout", "--detach")
        (repo.folder / "a").write_text("edited")
    read(path="p", git_metadata=True)
    (tmp_path / "tree").mkdir()
    trees.materialise(ctx.store, work_tree_entries(ctx.store, [read.record]), tmp_path / "tree")
    add_git_metadata(ctx, [read.record], tmp_path / "tree")
    assert answers(tmp_path / "tree") == answers(repo.folder)


def test_reading_the_metadata_runs_no_filter_of_the_repositorys(read, tmp_path):
    repo = Repo(tmp_path / "p")
    repo.commit({".gitattributes": "a filter=own\n", "a": "1"})
    repo("config", "filter.own.clean", f"touch {tmp_path}/ran; cat")
    (repo.folder / "a").write_text("2")
    read(path="p", git_metadata=True)
    assert read.record.git.is_dirty
    assert not (tmp_path / "ran").exists()


@pytest.mark.container
def test_a_bundle_has_the_version_and_no_history_or_remote(lab, engine):
    repo = Repo(lab.folder / "p")
    repo.commit({"gone": "an old password"}, "an old message")
    repo("tag", "-a", "v1.0", "-m", "a tag's message")
    repo("rm", "gone")
    repo.commit({"a": "1"}, "a new message")
    repo("remote", "add", "origin", "https://private.invalid/p")
    head = '[source]\npath = "p"\ngit_metadata = true\n[toolchain]\ngit = "*"\ncurl = "*"\n'
    run = lab.json("run", lab.recipe("git describe --dirty", head), "--engine", engine)
    lab("share", run["id"])
    with zipfile.ZipFile(lab.folder / "bug.lab") as bundle:
        sent = b"".join(name.encode() + bundle.read(name) for name in bundle.namelist())
    assert not [
        word
        for word in (b"old password", b" message", b"private.invalid", b"test@example", b".git/")
        if word in sent
    ]
    assert (
        log_of(lab.json("run", "bug.lab", "--engine", engine)).strip() == log_of(run).strip() == repo("describe")
    )
