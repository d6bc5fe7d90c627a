"""An image's files on the host: they are a stranger's."""

import os

import pytest
from tools.roots.making import Link, tar_of

from labs.engines.script import take_over
from labs.inputs.image import flatten
from labs.model.errors import UsageError
from labs.tools import layer_edit
from labs.tools.roots.base_image import ENV_FILE, image_environment
from labs.tools.roots.image import Image
from labs.tools.roots.root import settle_root


@pytest.fixture
def flattened(ctx, tmp_path):
    def flattened(*layers):
        paths = [tmp_path / f"{number}.tar" for number in range(len(layers))]
        for path, files in zip(paths, layers, strict=True):
            path.write_bytes(tar_of(files))
        (tmp_path / "tree").mkdir()
        flatten(ctx, paths, tmp_path / "tree")
        return tmp_path / "tree"

    return flattened


def files_in(tree):
    return {path.relative_to(tree).as_posix(): path.read_text() for path in tree.rglob("*") if path.is_file()}


def test_later_layers_replace_remove_and_hide(flattened):
    tree = flattened(
        {
            "kept": "1",
            "gone": "1",
            "gone-folder/a": "1",
            "opaque/old": "1",
            "file": "1",
            "folder/a": "1",
            "x": "1",
        },
        {
            ".wh.gone": "",
            ".wh.gone-folder": "",
            "opaque/new": "2",
            "opaque/.wh..wh..opq": "",
            "file/a": "2",
            "folder": "2",
            "x": "2",
            "fresh/.wh..wh..opq": "",
        },
    )
    assert files_in(tree) == {"kept": "1", "opaque/new": "2", "file/a": "2", "folder": "2", "x": "2"}


def test_nothing_is_written_or_removed_through_a_link(flattened, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "passwd").write_text("the host's")
    links = {name: Link(outside) for name in ("a", "b", "c", "etc", "opt", "var", "usr")}
    settle_root(flattened(links, {"a/new": "x", "b/.wh.passwd": "", "c/.wh..wh..opq": "", ".wh...": ""}))
    assert os.listdir(outside) == ["passwd"]
    assert (outside / "passwd").read_text() == "the host's"


def test_links_are_followed_as_the_container_would(flattened):
    tree = flattened(
        {"usr/bin/bash": "", "bin": Link("/usr/bin"), "up": Link("../../../usr"), "loop": Link("loop")},
        {"host": Link("/etc/passwd")},
    )
    assert layer_edit.locate(tree, "/bin/bash") == layer_edit.locate(tree, "/up/bin/bash") == tree / "usr/bin/bash"
    assert layer_edit.locate(tree, "/loop") is layer_edit.locate(tree, "/host") is None


def test_an_images_variables_leave_the_user_alone(tmp_path):
    layer_edit.write(tmp_path, ENV_FILE, "HOME=/root\0PATH=/x:/usr/bin\0LD_LIBRARY_PATH=/y:\0A=b=c\nd\0-i=1")
    wiring = image_environment(tmp_path)
    assert wiring.env == {"A": "b=c\nd"}
    assert wiring.search == {"PATH": ("/x", "/usr/bin"), "LD_LIBRARY_PATH": ("/y",)}


def test_what_a_container_made_loses_its_special_modes_and_files(tmp_path):
    made, into = tmp_path / "made", tmp_path / "into"
    for folder in (made, into):
        folder.mkdir()
    for name, mode in (("setuid", 0o6700), ("private", 0o600)):
        (made / name).touch()
        (made / name).chmod(mode)
    os.mkfifo(made / "pipe")
    take_over(made, into)
    assert {path.name: path.stat().st_mode & 0o7777 for path in into.iterdir()} == {
        "setuid": 0o755,
        "private": 0o644,
    }


@pytest.mark.parametrize("reference", ["--insecure", "ubuntu 22.04", "https://host/ubuntu", "Ubuntu:22.04", "a@b"])
def test_what_is_no_images_name_is_refused(reference):
    with pytest.raises(UsageError, match="is not an image's name"):
        Image(reference)
