"""A run's recorded downloads outlast the store's cap, since their server may be gone."""

from msgspec.structs import replace

from labs import Lab
from labs.inputs.recorded.clones import record_clone, stored_pack
from labs.inputs.recorded.files import record_file
from labs.model.lock import EMPTY_LOCK
from labs.model.recipe import Recipe, Step
from labs.model.settings import Limits, load_settings
from labs.model.snapshot import Snapshot
from labs.store import cap, runs
from labs.store.layers import ensure_layer


def test_only_a_gc_that_is_told_to_removes_them(ctx, site):
    ctx = replace(ctx, settings=replace(load_settings(), limits=Limits(store="1K")))
    site.repository("r").commit({"a": "a"})
    for name in ("used", "unused"):
        (site.folder / name).write_text(name)
    (entry, used), (_, unused) = (record_file(ctx, f"{site.url}/{name}") for name in ("used", "unused"))
    clone = record_clone(ctx, f"{site.url}/r")
    pack = stored_pack(ctx, f"{site.url}/r", clone)
    lock = EMPTY_LOCK.adding({f"download {site.url}/used": entry, f"clone {site.url}/r": clone})
    facts = {"id": "0" * 12, "created": "2026-01-01T00:00:00.000000+00:00", "seconds": 0, "name": "a"}
    recipe = Recipe(steps=(Step(name="a", run="true"),))
    (logs := ctx.store.lease() / "run").mkdir()
    runs.save_run(ctx.store, Snapshot(**facts, status="passed", engine="", recipe=recipe, lock=lock), logs, None)
    ctx.store.close()
    ensure_layer(ctx.store, "a" * 64, "/x", "a", lambda tree: (tree / "f").write_bytes(bytes(2**16)))
    cap.keep_under_cap(ctx)
    ctx.store.close()
    Lab(ctx.store.home).gc(unused_for="0.001s")
    assert [path.exists() for path in (used, pack, unused)] == [True, True, False]
    Lab(ctx.store.home).gc(all=True)
    assert not used.exists() and not pack.exists()
