"""Bundles from strangers: what is refused, and that a refusal leaves nothing."""

import hashlib
import stat
import zipfile

import pytest

from labs.inputs.sources import work_tree_entries
from labs.model.errors import UsageError
from labs.sharing.bundle import layout
from labs.sharing.bundle.reader import read_bundle
from labs.sharing.bundle.replay import replay_job, sender_run
from labs.store import objects, runs


def test_format_1_still_opens(frozen, ctx):
    """The file was written by the first release. It must never be written again."""
    job = replay_job(ctx, read_bundle(frozen))
    files = {entry.name: entry for entry in work_tree_entries(ctx.store, job.stored)}
    assert {name: entry.kind for name, entry in files.items()} == {
        b"check.sh": "program",
        b"empty": "folder",
        b"link.c": "link",
        b"main.c": "file",
        "naïve 100%.txt".encode(): "file",
    }
    assert b"return patched_name;" in objects.read_object(ctx.store, files[b"main.c"].sha256)
    assert job.lock.entries["linux-64 gcc=11.4"].version_of("gcc_impl_linux-64") == "11.4.0"
    assert "'patched_name' undeclared" in job.expected_failure.errors[0].message
    assert job.folder is None


@pytest.mark.parametrize("name", ["bug.zip", "bug.lab.zip", "BUG (1).LAB", "download"])
def test_any_name_will_do(cold_lab, frozen, name):
    (cold_lab.folder / name).write_bytes(frozen.read_bytes())
    shown = cold_lab.json("show", name)
    assert (shown["status"], shown["tools"]) == ("failed", {"gcc": "11.4.0"})
    assert "patched_name" in shown["errors"][0]["message"]


def test_a_bundle_is_never_one_of_this_machines_runs(cold_lab, forge, record):
    own = record(cold_lab.recipe("false"))
    forged = forge()
    forged.manifest["run"] |= {"id": own, "created": "2999-01-01T00:00:00", "inputs": "a" * 64}
    forged.manifest["run"] |= {"verdict": "reproduced", "errors": [{"message": "invented"}]}
    shown = cold_lab.json("show", forged.save())
    assert (shown["inputs"], shown["verdict"]) == (None, None)
    assert shown["id"] != own
    assert "invented" not in str(shown)
    assert [run["id"] for run in cold_lab.json("runs")["runs"]] == [own] == [cold_lab.json("show", "last")["id"]]
    assert not (cold_lab.home / "cache/results").exists()


def _append(forged, name, mode=stat.S_IFREG):
    info = zipfile.ZipInfo(name)
    info.external_attr = mode << 16
    with zipfile.ZipFile(forged.save(), "a") as archive:
        archive.writestr(info, "/etc")


def _false_download(forged):
    claimed = read_bundle(forged.save()).run.lock.entries["linux-64 base"].files[0].sha256
    forged.put(f"downloads/{claimed}", b"not that package", sha256=claimed).save()


def _swap(forged, name):
    forged.files[name] = forged.files[name].swapcase()
    forged.save()


def _with(forged, part, **values):
    (forged.manifest if part is None else forged.manifest[part]).update(values)
    forged.save()


def _patch_at(forged, path):
    old = forged.manifest["run"]["sources"][0]["patches"][0]["path"]
    forged.manifest["run"]["sources"][0]["patches"][0]["path"] = path
    forged.edit_recipe(old, path).save()


def _log_at(forged, path):
    forged.manifest["run"]["steps"][0]["log"] = path
    forged.save()


def _wrapped(forged, name):
    with zipfile.ZipFile(forged.path, "w") as archive:
        archive.writestr(name, "")


PLAIN = "not a plain path"
REFUSED = {
    "parent": (lambda f: f.put("source/../../escaped", b"x").save(), PLAIN),
    "encoded parent": (lambda f: f.put("source/%2e%2e/escaped", b"x").save(), PLAIN),
    "encoded absolute": (lambda f: f.put("source/%2Fescaped", b"x").save(), PLAIN),
    "backslashes": (lambda f: f.put("source/..\\..\\escaped", b"x").save(), PLAIN),
    "drive": (lambda f: f.put("source/C%3A/escaped", b"x").save(), PLAIN),
    "absolute": (lambda f: _append(f, str(f.path.with_name("escaped"))), PLAIN),
    "repository": (lambda f: f.put("source/.GIT/config", b"x").save(), PLAIN),
    "deep": (lambda f: f.put("source/" + "a/" * 1000 + "b", b"x").save(), PLAIN),
    "zip link": (lambda f: _append(f, "source/out", stat.S_IFLNK), "link or a device"),
    "through a link": (
        lambda f: f.put("source/out", bytes(f.path.parent), kind="link").put("source/out/escaped", b"x").save(),
        "inside a link",
    ),
    "empty link": (lambda f: f.put("source/out", b"", kind="link").save(), "no valid target"),
    "two spellings": (lambda f: f.put("source/%6Dain.c", b"x").save(), "twice"),
    "unlisted": (lambda f: _append(f, "source/extra.c"), "does not list"),
    "layer": (lambda f: f.put("layers/0123/tree/bin/gcc", b"x").save(), "no part of its run"),
    "changed source": (lambda f: _swap(f, "source/main.c"), "sha256"),
    "changed recipe": (lambda f: _swap(f, "recipe.toml"), "sha256"),
    "false download": (_false_download, "sha256"),
    "unasked download": (
        lambda f: f.put(f"downloads/{hashlib.sha256(b'x').hexdigest()}", b"x").save(),
        "not a file that its recipe or lock names",
    ),
    "host folder": (lambda f: f.name_source(f'path = "{f.path.parent}"').save(), "on this machine"),
    "host repository": (lambda f: f.name_source('git = "file:///a"\nrev = "b"').save(), "on this machine"),
    "host patch": (lambda f: _patch_at(f, str(f.path)), "does not hold the patch"),
    "host log": (lambda f: _log_at(f, "../../escaped"), "damaged"),
    "host recipe": (lambda f: f.edit_recipe('gcc = "11.4"', 'gcc = {recipe = "../a"}').save(), "not come with"),
    "artifact": (
        lambda f: _with(f, "run", artifacts=[{"path": "../a", "sha256": "a" * 64, "size": 1}]),
        "outside the work tree",
    ),
    "endless number": (lambda f: f.edit_recipe("[source]", f"a = {'9' * 5000}\n[source]").save(), "valid TOML"),
    "unfinished": (lambda f: _with(f, "run", status="error"), "did not finish"),
    "newer": (lambda f: _with(f, None, format=2, members="anything"), "format 2.*\nUpgrade lab"),
    "truncated": (lambda f: f.path.write_bytes(f.save().read_bytes()[:-40]), "truncated"),
    "empty": (lambda f: f.path.write_bytes(b""), "empty"),
    "web page": (lambda f: f.path.write_bytes(b"<html>"), "not a zip"),
    "bzip2": (lambda f: f.save(zipfile.ZIP_BZIP2), "deflate"),
    "workflow artifact": (lambda f: _wrapped(f, "bug.lab"), "unzip it"),
    "zipped again": (lambda f: _wrapped(f, "bug/bundle.json"), "original file"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refused(forge, case):
    forged, (craft, message) = forge(), REFUSED[case]
    craft(forged)
    with pytest.raises(UsageError, match=message):
        read_bundle(forged.path)


@pytest.mark.parametrize("case", ["parent", "through a link", "false download", "truncated"])
def test_a_refusal_leaves_nothing(cold_lab, forge, case):
    forged = forge()
    REFUSED[case][0](forged)
    assert "Traceback" not in cold_lab("run", forged.path, status=2).stderr
    assert list(cold_lab.home.iterdir()) == []
    assert list(cold_lab.folder.iterdir()) == [forged.path]


def test_expansion_is_refused_before_anything_is_unpacked(forge):
    path = forge().save()
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("source/zeros", bytes(100))
        archive.getinfo("source/zeros").file_size = 2**30
    with pytest.raises(UsageError, match=r"expands from .* to 1\.0 GiB"):
        read_bundle(path)


def test_an_entry_that_understates_its_size_is_not_read_past_it(forge):
    forged = forge().put("source/zeros", bytes(10))
    del forged.files["source/zeros"]
    with zipfile.ZipFile(forged.save(), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("source/zeros", bytes(2**22))
        archive.getinfo("source/zeros").file_size = 10
    with pytest.raises(UsageError, match="cannot be read"):
        read_bundle(forged.path)


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_MEMBERS", 5, "entries, and the limit"),
        ("MAX_BYTES", 5000, "limit is"),
        ("MAX_INDEX_BYTES", 300, "many"),
    ],
)
def test_limits(frozen, monkeypatch, limit, value, message):
    monkeypatch.setattr(layout, limit, value)
    with pytest.raises(UsageError, match=message):
        read_bundle(frozen)


def test_a_file_swapped_after_it_was_checked_is_not_imported(forge, ctx):
    forged = forge()
    bundle = read_bundle(forged.save())
    _swap(forged, "source/main.c")
    with pytest.raises(UsageError, match="sha256"):
        sender_run(ctx.store, bundle)
    assert runs.run_names(ctx.store) == []


def test_a_source_that_poses_as_a_repository_runs_nothing_on_the_host(forge, ctx, tmp_path):
    config = "[core]\nrepositoryformatversion=0\nbare=false\nworktree=.\n"
    config += f'[filter "x"]\nclean="touch {tmp_path}/ran; cat"\n'
    forged = forge().put("source/config", config.encode()).put("source/HEAD", b"ref: refs/heads/main\n")
    forged.put("source/objects", b"", kind="folder").put("source/refs", b"", kind="folder")
    job = replay_job(ctx, read_bundle(forged.put("source/.gitattributes", b"* filter=x\n").save()))
    assert job.stored[0].tree != job.stored[0].base
    assert not (tmp_path / "ran").exists()


def test_a_bundle_gets_no_compiler_cache(forge, ctx):
    forged = forge().edit_recipe("[container]", "[container]\nccache = true")
    assert not replay_job(ctx, read_bundle(forged.save())).recipe.container.ccache
