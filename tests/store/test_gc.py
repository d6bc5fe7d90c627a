import hashlib
import os
import shutil
import threading

import pytest

from labs.store import objects
from labs.store.audit import audit
from labs.store.gc import GcPolicy, collect
from labs.store.home import Store
from labs.store.layers import ensure_layer, is_intact

MEBIBYTE = 2**20


def add_layer(store, name):
    return ensure_layer(
        store, name * 64, "/x", name, lambda tree: (tree / "file").write_bytes(os.urandom(MEBIBYTE))
    )


def test_what_a_live_process_uses_is_spared_until_it_ends(ctx):
    layer, sha256 = add_layer(ctx.store, "a"), objects.add_bytes(ctx.store, b"soon in a snapshot")
    other = Store(ctx.store.home)
    collect(other, GcPolicy(unused_for=0))
    assert layer.path.exists() and objects.has_object(ctx.store, sha256)
    ctx.store.close()
    assert collect(other, GcPolicy(unused_for=0)).freed >= MEBIBYTE
    assert not layer.path.exists() and not objects.has_object(ctx.store, sha256)


def test_a_size_cap_takes_the_least_recently_used(ctx):
    layers = [add_layer(ctx.store, name) for name in "abc"]
    for when, layer in zip((2, 1, 3), layers, strict=True):
        os.utime(layer.path.parent, (when, when))
    ctx.store.close()
    collected = collect(ctx.store, GcPolicy(unused_for=float("inf"), max_size=int(2.5 * MEBIBYTE)))
    assert [layer.path.exists() for layer in layers] == [True, False, True]
    assert collected.size <= 2.5 * MEBIBYTE


def test_a_layer_is_built_once_and_a_failed_build_leaves_none(ctx):
    def broken(tree):
        (tree / "half").touch()
        raise OSError("no room")

    with pytest.raises(OSError, match="no room"):
        ensure_layer(ctx.store, "k" * 64, "/x", "k", broken)
    built = []
    threads = [
        threading.Thread(target=ensure_layer, args=(Store(ctx.store.home), "k" * 64, "/x", "k", built.append))
        for _ in range(8)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(built) == 1
    assert os.listdir(ctx.store.layers / ("k" * 32) / "tree") == []


def test_a_write_to_a_layer_is_noticed(ctx):
    layer = add_layer(ctx.store, "a")
    assert is_intact(layer.path.parent)
    (layer.path / "file").write_text("edited")
    assert not is_intact(layer.path.parent)


def test_what_lab_did_not_make_is_never_removed(ctx):
    theirs = [ctx.store.home / name for name in ("downloads/thesis.pdf", "objects/lib/a.o", "live/site/index")]
    for path in theirs:
        path.parent.mkdir(parents=True)
        path.write_text("the user's")
        os.utime(path.parent, (0, 0))
    collect(ctx.store, GcPolicy(unused_for=0))
    assert all(path.exists() for path in theirs)
    shutil.rmtree(ctx.store.live / "site")  # or objects are not swept at all
    collect(ctx.store, GcPolicy(unused_for=0))
    assert theirs[1].exists()


def test_files_that_merely_look_like_labs_are_neither_removed_nor_called_damaged(ctx):
    home, own_hash, sha256 = ctx.store.home, hashlib.sha256(b"the user's").hexdigest(), "ab" * 32

    def plant(*names):
        for name in names:
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text("the user's")
        return [home / name for name in names]

    theirs = plant(f"downloads/{own_hash}", f"objects/{own_hash[:2]}/{own_hash}", "cache/repodata/repomd.xml")
    theirs += plant(f"cache/git/{'c' * 40}/HEAD")
    ctx.store.lease()
    ctx.store.close()
    theirs += plant(
        f"downloads/{sha256}", f"downloads/{'d' * 32}", "downloads/202401011230", f"objects/ab/{sha256}"
    )
    theirs += plant(f"layers/{'e' * 32}/a", "runs/2024-202401011230/a", "work-trees/202401011230/a")
    theirs += plant("live/20240101-website1/index")
    os.utime(theirs[-1].parent, (0, 0))
    collect(ctx.store, GcPolicy(unused_for=0, keep_runs=0))
    assert [found for found in audit(ctx.store) if "removed" in found] == []
    assert [path for path in theirs if not path.exists()] == []


def test_a_download_of_labs_own_is_removed(ctx):
    ctx.store.lease()
    path = ctx.store.downloads / hashlib.sha256(b"fetched").hexdigest()
    path.write_bytes(b"fetched")
    collect(ctx.store, GcPolicy(unused_for=0))
    assert not path.exists()
