import io
import os
import tarfile

import pytest

from labs.model.errors import LabError, UsageError
from labs.store import objects, trees
from labs.store.trees import TreeEntry
from labs.store.unpack import unpack_tar


def test_a_tree_comes_back_exactly(ctx, tmp_path):
    source, copy = tmp_path / "source", tmp_path / "copy"
    (source / "empty").mkdir(parents=True)
    copy.mkdir()
    (source / os.fsdecode(b"caf\xe9 \n.c")).write_bytes(b"\0\r\n")
    (source / "a:b").write_bytes(bytes(range(256)) * 1000)
    (source / "run").write_text("x")
    (source / "run").chmod(0o4700)
    (source / "link").symlink_to("/etc/passwd")
    tree = trees.save_tree(ctx.store, trees.ingest(ctx.store, source, trees.walk(source)))
    trees.materialise(ctx.store, trees.load_tree(ctx.store, tree), copy)
    assert trees.save_tree(ctx.store, trees.ingest(ctx.store, copy, trees.walk(copy))) == tree
    assert (copy / "run").stat().st_mode & 0o7777 == 0o755
    assert os.readlink(copy / "link") == "/etc/passwd"


def test_an_unchanged_file_is_not_read_again_and_a_changed_one_is(ctx, tmp_path, monkeypatch):
    monkeypatch.setattr(trees, "_SETTLED_NS", 0)
    file = tmp_path / "a.c"
    file.write_text("one")
    [first] = trees.ingest(ctx.store, tmp_path, ["a.c"], lasting=True)
    with monkeypatch.context() as patched:
        patched.setattr(objects, "add_file", lambda *_: pytest.fail("read again"))
        assert trees.ingest(ctx.store, tmp_path, ["a.c"], lasting=True) == [first]
    before = file.stat()
    while file.stat().st_ctime_ns == before.st_ctime_ns:
        file.write_text("two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    [second] = trees.ingest(ctx.store, tmp_path, ["a.c"], lasting=True)
    assert objects.read_object(ctx.store, second.sha256) == b"two"


def test_nothing_is_written_through_a_link(ctx, tmp_path):
    (tmp_path / "root").mkdir()
    link = TreeEntry(b"a", "link", objects.add_bytes(ctx.store, os.fsencode(tmp_path)), 0)
    file = TreeEntry(b"a/planted", "file", objects.add_bytes(ctx.store, b"x"), 1)
    with pytest.raises(UsageError):
        trees.materialise(ctx.store, [link, file], tmp_path / "root")
    assert not (tmp_path / "planted").exists()


def test_a_damaged_object_is_never_used(ctx, tmp_path):
    sha256 = objects.add_bytes(ctx.store, b"right")
    objects.object_path(ctx.store, sha256).write_bytes(b"wrong")
    with pytest.raises(LabError, match="damaged"):
        trees.materialise(ctx.store, [TreeEntry(b"a", "file", sha256, 5)], tmp_path)


@pytest.mark.parametrize(
    "members",
    [
        [("../planted", tarfile.REGTYPE, "")],
        [("{outside}/planted", tarfile.REGTYPE, "")],
        [("a", tarfile.SYMTYPE, "{outside}"), ("a/planted", tarfile.REGTYPE, "")],
        [("a", tarfile.SYMTYPE, "{outside}"), ("a/planted", tarfile.SYMTYPE, "x")],
        [("a", tarfile.LNKTYPE, "../secret")],
    ],
)
def test_an_archive_stays_in_its_folder(tmp_path, members):
    (tmp_path / "secret").write_text("secret")
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as archive:
        for name, kind, target in members:
            member = tarfile.TarInfo(name.format(outside=tmp_path))
            member.type, member.linkname = kind, target.format(outside=tmp_path)
            archive.addfile(member)
    stream.seek(0)
    with pytest.raises(UsageError):
        unpack_tar(stream, tmp_path / "root")
    assert sorted(os.listdir(tmp_path)) == ["root", "secret"]
