import os

import pytest
from msgspec.structs import replace

from labs.engines.docker.daemon import Daemon
from labs.engines.docker.transfer import root_image
from labs.model.settings import Limits, Settings
from labs.store import cap, objects
from labs.store.home import Store
from labs.store.layers import ensure_layer
from support.needs import need_docker


@pytest.fixture
def call(ctx):
    """One call of lab that uses these layers of 1 MiB, under a cap of 2.5. It gives the layers that are left."""

    def run(names, limit="2.5M"):
        for name in names:
            ensure_layer(
                ctx.store, name * 64, "/x", name, lambda tree: (tree / "f").write_bytes(os.urandom(2**20))
            )
        cap.keep_under_cap(replace(ctx, settings=Settings(limits=Limits(store=limit))))
        ctx.store.close()
        return "".join(sorted(name[0] for name in os.listdir(ctx.store.layers)))

    return run


def test_the_least_recently_used_go_and_what_the_call_used_stays(call):
    assert [call("a"), call("b"), call("c"), call("def"), call("0")] == ["a", "ab", "c", "def", "0"]


def test_what_another_process_uses_stays_and_so_do_objects(ctx, call):
    sha256, other = objects.add_bytes(ctx.store, os.urandom(2**22)), Store(ctx.store.home)
    assert call("ab") == "ab"
    other.pin(ctx.store.layers / ("a" * 32))
    assert call("c") == "ac" and objects.has_object(ctx.store, sha256)
    other.close()


def test_the_store_is_not_measured_until_it_may_be_too_large(call, monkeypatch):
    call("abc")
    monkeypatch.setattr(cap, "trim", None)
    assert (call("a"), call("d", "1G")) == ("abc", "abcd")


@pytest.mark.parametrize(("offline", "most"), [(False, 2), (True, 6)])
def test_the_cap_holds_between_the_runs_of_one_command(ctx, offline, most):
    ctx, counts = replace(ctx, settings=Settings(limits=Limits(store="2.5M")), offline=offline), []
    for name in "abcdef":
        with cap.one_of_many(ctx) as own:
            ensure_layer(
                own.store, name * 64, "/x", name, lambda tree: (tree / "f").write_bytes(os.urandom(2**20))
            )
        assert (ctx.store.layers / (name * 32)).exists()
        counts.append(len(os.listdir(ctx.store.layers)))
    assert max(counts) == most


def test_the_stores_own_cap_holds_under_settings_that_name_none(ctx):
    assert cap.cap_of(ctx.store, Settings()) == 10 * 2**30
    (ctx.store.home / "settings.toml").write_text('[limits]\nstore = "none"\n')
    assert cap.cap_of(ctx.store, Settings()) is None
    assert cap.cap_of(ctx.store, Settings(limits=Limits(store="1G"))) == 2**30


@pytest.mark.container
def test_a_daemon_drops_its_copy_of_a_root_that_has_left_the_store(ctx):
    client, daemon = need_docker(), Daemon(ctx, None)

    def imported():
        root = ensure_layer(ctx.store, os.urandom(32).hex(), "/", "root", lambda tree: (tree / "f").touch())
        return root, root_image(daemon, root)

    (gone, first), (_, second) = imported(), imported()
    ctx.store.close()
    ctx.store.discard(gone.path.parent)
    _, third = imported()
    left = [name for name in (first, second, third) if daemon.has_image(name)]
    for name in left:
        client.images.remove(name)
    assert left == [second, third]
