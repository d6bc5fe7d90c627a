import shutil

import pytest
from inputs.reading import Reader
from msgspec.structs import replace

from labs.inputs.sources import work_tree_entries
from labs.model.errors import LabError, UsageError
from labs.model.settings import Mirrors, Settings
from labs.store import objects
from support.git import Repo
from support.server import serving

PATCH = "--- a/a.c\n+++ b/a.c\n@@ -1 +1 @@\n-old\n+new\n"


@pytest.fixture
def read(ctx, tmp_path):
    return Reader(ctx, tmp_path)


@pytest.fixture
def nested(tmp_path):
    """top holds mid, which holds leaf; and leaf has moved on since."""
    leaf, mid, top = (Repo(tmp_path / name) for name in ("leaf", "mid", "top"))
    leaf.commit({"v": "1"})
    mid("submodule", "add", "../leaf", "leaf")
    mid.commit({"m": "mid"})
    top("submodule", "add", "../mid", "third/mid")
    top.commit({"t": "top"})
    leaf.commit({"v": "2"})
    leaf("tag", "v2")
    return top


def test_a_path_in_git_is_what_is_tracked_or_would_be_added(read, tmp_path):
    repo = Repo(tmp_path / "p")
    repo.commit({".gitignore": "*.o\nbuild/\n", "edited": "old", "deleted": "x"})
    (repo.folder / "deleted").unlink()
    (repo.folder / "build").mkdir()
    for name in ("edited", "new", "a.o", "build/repro.c"):
        (repo.folder / name).write_text("disk")
    assert read(path="p") == {".gitignore": "*.o\nbuild/\n", "edited": "disk", "new": "disk"}
    assert read(path="p/build") == {"repro.c": "disk"}
    assert read(path="p", rev="HEAD")["edited"] == "old"


def test_a_repository_cannot_run_a_program_or_lead_out_of_itself(read, tmp_path, tmp_path_factory):
    repo, outside = Repo(tmp_path / "p"), tmp_path_factory.mktemp("outside")
    repo.commit({"dir/secret": "harmless"})
    (outside / "secret").write_text("private")
    shutil.rmtree(repo.folder / "dir")
    (repo.folder / "dir").symlink_to(outside)
    repo("config", "core.fsmonitor", f"touch {tmp_path}/ran #")
    assert read(path="p") == {"dir": str(outside)}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "keys",
    [
        {"path": ".."},
        {"path": "link"},
        {"path": ".", "patches": ("link/x",)},
        {"git": "file://{outside}", "rev": "main"},
        {"url": "file://{outside}/x", "sha256": "0" * 64},
    ],
)
def test_nothing_outside_the_recipes_folder_is_read(read, tmp_path, tmp_path_factory, keys):
    outside = Repo(tmp_path_factory.mktemp("outside"))
    outside.commit({"x": PATCH})
    (tmp_path / "link").symlink_to(outside.folder)
    with pytest.raises(UsageError, match="--allow-path"):
        read(**{k: v.format(outside=outside.folder) if isinstance(v, str) else v for k, v in keys.items()})


def test_every_kind_of_rev_over_http_then_locked_then_offline(read, tmp_path):
    repo = Repo(tmp_path / "p")
    first = repo.commit({"a": "first"})
    repo("tag", "-a", "v1", "-m", "v1")
    repo("update-ref", "refs/pull/7/head", repo.commit({"a": "pull"}))
    repo("reset", "--hard", first)
    repo.commit({"a": "main"})
    repo("update-server-info")
    revs = {"v1": "first", first: "first", first[:7]: "first", "HEAD~1": "first", "refs/pull/7/head": "pull"}
    with serving(tmp_path) as server:
        url = f"{server}/p/.git"
        assert {rev: read(git=url, rev=rev)["a"] for rev in revs} == revs
        with pytest.raises(UsageError, match="no revision"):
            read(git=url, rev="nope")
        assert read(git=url, rev="main")["a"] == "main"
        lock = read.locker.lock
        repo.commit({"a": "moved"})
        repo("update-server-info")
        assert read(git=url, rev="main")["a"] == "moved"
    read.lock, read.ctx = lock, replace(read.ctx, offline=True)
    assert read(git=url, rev="main")["a"] == "main"


def test_submodules_are_recursive_and_can_be_overridden(read, nested):
    assert read(git="top", rev="main") == {
        "t": "top",
        "third/mid/m": "mid",
        "third/mid/.gitmodules": '[submodule "leaf"]\n\tpath = leaf\n\turl = ../leaf\n',
        "third/mid/leaf/v": "1",
    }
    assert read.record.recorded_submodules == {}
    assert read(git="top", rev="main", submodules={"third/mid/leaf": "v2"})["third/mid/leaf/v"] == "2"
    with pytest.raises(UsageError, match="Did you mean 'third/mid'"):
        read(git="top", rev="main", submodules={"third/mad": "main"})


def test_a_submodule_off_its_recorded_commit_is_taken_as_it_is_and_noted(read, nested):
    read(path="top")
    assert list(read.record.recorded_submodules) == ["third/mid/leaf"]  # never checked out
    nested("submodule", "update", "--init", "--recursive")
    nested("-C", "third/mid/leaf", "checkout", "v2")
    assert read(path="top")["third/mid/leaf/v"] == "2"
    assert read.record.recorded_submodules["third/mid/leaf"] != read.record.submodules["third/mid/leaf"]


@pytest.mark.parametrize(
    "saved", [PATCH.encode(), PATCH.replace("\n", "\r\n").encode("utf-8-sig"), PATCH[:-1].encode()]
)
def test_a_patch_applies_however_it_was_saved(read, tmp_path, saved):
    Repo(tmp_path / "p").commit({"a.c": "old\n"})
    (tmp_path / "fix").write_bytes(saved)
    assert read(path="p", patches=("fix",)) == {"a.c": "new\n"}
    assert (tmp_path / "p/a.c").read_text() == "old\n"
    with pytest.raises(LabError, match="fix does not apply"):
        read(path="p", patches=("fix", "fix"))


@pytest.mark.parametrize("kind", ["gztar", "zip"])
@pytest.mark.parametrize("origin", ["url", "debian", "pypi"])
def test_archives_from_each_origin(read, tmp_path, origin, kind):
    (tmp_path / "in/libx-1/sub").mkdir(parents=True)
    (tmp_path / "in/libx-1/sub/a.c").write_text("a")
    pool = tmp_path / "pool/main/libx/libx"
    pool.mkdir(parents=True)
    shutil.move(shutil.make_archive(tmp_path / "made", kind, tmp_path / "in"), pool / "libx_1.orig")
    sha256 = objects.hash_file(pool / "libx_1.orig")
    (tmp_path / "lib-x").mkdir()
    (tmp_path / "lib-x/index.html").write_text(
        f'<a href="../pool/main/libx/libx/libx_1.orig#sha256={sha256}">f</a>'
    )
    with serving(tmp_path) as url:
        read.ctx = replace(read.ctx, settings=Settings(mirrors=Mirrors(debian=url, pypi=url)))
        places = {"url": f"{url}/pool/main/libx/libx/libx_1.orig", "debian": "libx_1.orig", "pypi": "Lib_X==1"}
        keys = {"url": f"{url}/absent", origin: places[origin]}
        assert read(sha256=sha256, subdir="sub", **keys) == {"a.c": "a"}


@pytest.mark.parametrize("in_git", [False, True])
def test_a_build_that_the_host_configured_is_left_out_and_a_fixture_is_not(read, tmp_path, in_git):
    project = tmp_path / "p"
    if in_git:
        Repo(project)
    for name, made_in in (("build", project / "build"), ("fixture", "/elsewhere")):
        (project / name / "CMakeFiles").mkdir(parents=True)
        (project / name / "CMakeFiles/a").write_text("")
        (project / name / "CMakeCache.txt").write_text(f"CMAKE_CACHEFILE_DIR:INTERNAL={made_in}\n")
    assert set(read(path="p")) == {"fixture/CMakeCache.txt", "fixture/CMakeFiles/a"}


@pytest.mark.parametrize(
    "keys", [{"path": "helper.cmake"}, {"url": "helper.cmake"}, {"url": "{url}/helper.cmake"}]
)
@pytest.mark.parametrize(
    ("dest", "placed"), [("cmake/h.cmake",) * 2, ("cmake/", "cmake/helper.cmake"), ("h",) * 2]
)
def test_a_plain_file_is_an_input(read, ctx, tmp_path, keys, dest, placed):
    (tmp_path / "helper.cmake").write_text("message(hi)")
    (tmp_path / "p/cmake").mkdir(parents=True)
    (tmp_path / "p/cmake/own").write_text("")
    read(path="p")
    source = read.record
    with serving(tmp_path) as url:
        assert list(read(dest, **{key: text.format(url=url) for key, text in keys.items()}).values()) == [
            "message(hi)"
        ]
    assert {entry.path for entry in work_tree_entries(ctx.store, [source, read.record])} == {"cmake/own", placed}


def test_an_archive_is_unpacked_whatever_its_name_unless_told_not_to(read, ctx, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a").write_text("a")
    shutil.move(shutil.make_archive(tmp_path / "made", "tar", tmp_path / "in"), tmp_path / "nameless")
    assert read("d", url="nameless") == {"a": "a"}
    assert list(read("d", url="nameless", unpack=False)) == ["d"]
    (tmp_path / "page.tar.gz").write_text("<html>Please log in</html>")
    with pytest.raises(LabError, match="cannot be read"):
        read("d", url="page.tar.gz")


@pytest.mark.container
def test_lab_lock_fills_in_a_missing_sha256(lab):
    served = lab.write("served/a.txt", "first")
    with serving(served.parent) as url:
        recipe = lab.recipe("grep first a.txt", f'[[input]]\nurl = "{url}/a.txt"\ndest = "a.txt"')
        lab("run", recipe, "--locked", "--dry-run", status=2)
        lab("lock", recipe)
        assert objects.hash_file(served) in recipe.with_suffix(".lock").read_text()
        served.write_text("second")
        lab("share", lab.json("run", recipe, "--locked")["id"])
        lab("run", "bug.lab", "--trust")
        lab("lock", recipe, "--update", "source")
        lab("run", recipe, status=1)
