import bz2
import gzip
import hashlib
import io
import json
import lzma
import os
import tarfile

import pytest
from tools.roots.making import Link, tar_of

from labs.inputs.image import flatten, import_saved
from labs.model.errors import LabError
from labs.store.unpack import is_archive, unpack, zstd

COMPRESSORS = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zst": zstd.compress}


def deb_of(members):
    rows = (
        f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)
        for name, data in members.items()
    )
    return b"!<arch>\n" + b"".join(rows)


def hard_link(name, original):
    made, member = io.BytesIO(), tarfile.TarInfo(name)
    member.type, member.linkname = tarfile.LNKTYPE, original
    with tarfile.open(fileobj=made, mode="w") as archive:
        archive.addfile(member)
    return made.getvalue()


@pytest.fixture
def flattened(ctx, tmp_path):
    def flattened(*layers):
        for number, layer in enumerate(layers):
            (tmp_path / str(number)).write_bytes(layer)
        (tmp_path / "tree").mkdir()
        flatten(ctx, [tmp_path / str(number) for number in range(len(layers))], tmp_path / "tree")
        return tmp_path / "tree"

    return flattened


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("is_deb", [False, True])
def test_each_compression_is_read_in_a_tar_and_a_deb(tmp_path, suffix, is_deb):
    content = os.urandom(300_000)
    data = COMPRESSORS[suffix](tar_of({"./usr/a": content}))
    members = {"debian-binary": b"2.0\n", f"data.tar{suffix}": data, "_gpgorigin": b"after"}
    (tmp_path / "in").write_bytes(deb_of(members) if is_deb else data)
    assert is_archive(tmp_path / "in")
    unpack(tmp_path / "in", tmp_path / "out")
    assert (tmp_path / "out/usr/a").read_bytes() == content


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zst"])
def test_a_cut_archive_is_named_as_the_cause(tmp_path, suffix):
    (tmp_path / "in").write_bytes(COMPRESSORS[suffix](tar_of({"a": os.urandom(300_000)}))[:-100_000])
    with pytest.raises(LabError, match="cannot be read"):
        unpack(tmp_path / "in", tmp_path / "out")


def test_zstd_layers_are_read_from_a_registry_and_from_docker_save(ctx, tmp_path, flattened):
    layer = tar_of({"a": "1"})
    assert (flattened(zstd.compress(layer)) / "a").read_text() == "1"
    listing = json.dumps([{"Config": "config", "Layers": ["layer"]}])
    (tmp_path / "saved").write_bytes(
        tar_of({"manifest.json": listing, "config": "{}", "layer": zstd.compress(layer)})
    )
    import_saved(ctx, tmp_path / "saved")
    assert (ctx.store.downloads / hashlib.sha256(layer).hexdigest()).read_bytes() == layer


def test_a_file_under_usrmerges_link_goes_where_it_leads(flattened):
    base = {
        "usr/bin/sh": "",
        "usr/lib/old": "",
        "bin": Link("usr/bin"),
        "lib": Link("/usr/lib"),
        "sbin": Link("bin"),
    }
    upper = {"bin/x": "x", "lib/.wh.old": "", "sbin": None, "sbin/own": ""}
    tree = flattened(tar_of(base), tar_of(upper))
    assert os.readlink(tree / "bin") == "usr/bin"
    assert sorted(os.listdir(tree / "usr/bin")) == ["sh", "x"]
    assert os.listdir(tree / "usr/lib") == []
    assert os.listdir(tree / "sbin") == ["own"]  # a folder that the layer lists does replace a link


def test_a_layer_may_link_to_a_lower_file_and_use_absolute_names(flattened):
    tree = flattened(tar_of({"/usr/bin/a": "1", "bin": Link("usr/bin")}), hard_link("/opt/b", "/bin/a"))
    assert (tree / "opt/b").samefile(tree / "usr/bin/a")


def test_a_hard_link_cannot_reach_the_hosts_files(flattened, tmp_path):
    (tmp_path / "private").write_text("the host's")
    with pytest.raises(LabError, match="no layer holds"):
        flattened(tar_of({"out": Link(tmp_path)}), hard_link("b", "out/private"))
