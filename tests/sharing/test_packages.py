"""Packages in a bundle are a stranger's, and are unpacked on the host."""

import contextlib
import hashlib
import io
import json
import os
import tarfile
from pathlib import Path

import pytest

from labs.inputs import conda
from labs.model.errors import LabError
from labs.sharing.bundle.reader import read_bundle
from labs.sharing.bundle.replay import replay_job

UP = "../" * 30


def package(name, members, paths=None, info=None):
    """`members` hold bytes for a file, or text for a link. `paths` are what its index says it installs."""
    listed = [
        {"_path": path, "path_type": "softlink" if isinstance(members.get(path), str) else "hardlink"}
        for path in (members if paths is None else paths)
    ]
    documents = {
        "info/index.json": {"name": name, "version": "1", "build": "0", "build_number": 0},
        "info/paths.json": {"paths_version": 1, "paths": listed},
        **(info or {}),
    }
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:bz2") as archive:
        for path, content in {**{k: json.dumps(v).encode() for k, v in documents.items()}, **members}.items():
            member = tarfile.TarInfo(path)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return name, data.getvalue()


CRAFTED = {
    "member": lambda out: [package("a", {f"{UP}{out}/new": b"x"})],
    "member through a link": lambda out: [package("a", {"out": out, "out/new": b"x"})],
    "listed path": lambda out: [package("a", {}, [f"{UP}{out}/file", f"{UP}{out}/folder/new"])],
    "listed absolute path": lambda out: [package("a", {}, [f"{out}/file"])],
    "listed behind a link": lambda out: [package("a", {"out": out}, ["out/file"])],
    "another's link": lambda out: [package("a", {"out": out}), package("b", {"out/file": b"x", "out/new": b"x"})],
    "link for the records": lambda out: [package("a", {"conda-meta": out})],
    "link for a record": lambda out: [
        package("a", {"conda-meta/history": f"{out}/file", "CACHEDIR.TAG": f"{out}/file"})
    ],
    "listed behind a chain": lambda out: [package("a", {"a": ".", "out": "a/" * 30 + UP + out[1:]}, ["out/file"])],
    "script": lambda out: [package("a", {"bin/.a-post-link.sh": f"touch {out}/new".encode()})],
}


def install(forge, ctx, packages):
    forged, rows = forge(), []
    for name, data in packages:
        sha256 = hashlib.sha256(data).hexdigest()
        forged.put(f"downloads/{sha256}", data)
        rows.append(f'{{name="{name}", version="1", file="linux-64/{name}-1-0.tar.bz2", sha256="{sha256}"}}')
    forged.put("recipe.lock", f"format = 1\n[entries.crafted]\nfiles = [{', '.join(rows)}]".encode())
    entry = replay_job(ctx, read_bundle(forged.save())).lock.entries["crafted"]
    return conda.layer(ctx, entry, "/opt/lab/crafted", "crafted", lambda tree: None, 1)


def test_a_sound_package_is_installed_from_the_bundle(forge, ctx):
    assert (install(forge, ctx, [package("a", {"bin/a": b"x"})]).path / "bin/a").read_bytes() == b"x"


@pytest.mark.parametrize("case", CRAFTED)
def test_a_package_reads_and_writes_nothing_of_the_hosts(forge, ctx, tmp_path, case):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "file").write_text("private")
    with contextlib.suppress(LabError):
        install(forge, ctx, CRAFTED[case](str(outside)))
    assert (os.listdir(outside), (outside / "file").read_text()) == (["file"], "private")
    copies = [os.path.join(folder, "file") for folder, _, names in os.walk(ctx.store.layers) if "file" in names]
    assert [path for path in copies if Path(path).read_text() == "private"] == []
