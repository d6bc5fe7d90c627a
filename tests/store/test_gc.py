import os
import shutil
import threading

import pytest

from labs.store import objects
from labs.store.gc import Policy, collect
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
    collect(other, Policy(unused_for=0))
    assert layer.path.exists() and objects.has_object(ctx.store, sha256)
    ctx.store.close()
    assert collect(other, Policy(unused_for=0)).freed >= MEBIBYTE
    assert not layer.path.exists() and not objects.has_object(ctx.store, sha256)


def test_a_size_cap_takes_the_least_recently_used(ctx):
    layers = [add_layer(ctx.store, name) for name in "abc"]
    for when, layer in zip((2, 1, 3), layers, strict=True):
        os.utime(layer.path.parent, (when, when))
    ctx.store.close()
    collected = collect(ctx.store, Policy(unused_for=float("inf"), max_size=int(2.5 * MEBIBYTE)))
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
    collect(ctx.store, Policy(unused_for=0))
    assert all(path.exists() for path in theirs)
    shutil.rmtree(ctx.store.live / "site")  # or objects are not swept at all
    collect(ctx.store, Policy(unused_for=0))
    assert theirs[1].exists()
