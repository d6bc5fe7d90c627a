import hashlib
import json
import os

import pytest

from labs.store.audit import audit
from labs.store.layers import ensure_layer, is_intact


@pytest.mark.parametrize(("victim", "removed"), [("own", ["a"]), ("linked", ["a", "b"])])
def test_a_changed_byte_is_found_in_every_layer_that_has_it(ctx, victim, removed):
    package = ctx.store.unpacked("f" * 64)
    (package / "info").mkdir(parents=True)
    (package / "errno.h").write_bytes(b"2")
    listed = {"paths": [{"_path": "errno.h", "sha256": hashlib.sha256(b"2").hexdigest()}]}
    (package / "info/paths.json").write_text(json.dumps(listed))

    def build(tree):
        os.link(package / "errno.h", tree / "linked")
        (tree / "own").write_bytes(b"2")

    first, _ = (ensure_layer(ctx.store, name * 64, "/x", name, build, ("f" * 64,)) for name in "ab")
    assert list(audit(ctx.store)) == []
    before = (first.path / victim).stat()
    (first.path / victim).write_bytes(b"3")
    os.utime(first.path / victim, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert is_intact(first.path.parent)
    assert sorted(audit(ctx.store)) == [f"removed the damaged layer {name}" for name in removed]
    assert not package.exists() and list(audit(ctx.store)) == []
