import os
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from labs.model.errors import LabError
from labs.runner.collect import find
from labs.store import layers
from labs.store.folders import copy_tree, ignores_case, remove_tree, walk
from labs.store.inventory import live_pins


def test_threads_that_pin_at_once_never_sleep(ctx, monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ctx.store.pin, [ctx.store.layers / str(number) for number in range(200)]))
    assert len(live_pins(ctx.store)) == 200
    assert slept == []


def test_the_folders_are_private_in_a_home_that_is_not(ctx):
    ctx.store.home.chmod(0o755)
    ctx.store.runs.mkdir(0o755)
    ctx.store.lease()
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in ctx.store.home.iterdir()}
    assert {name for name, mode in modes.items() if mode != 0o700} <= {"locks"}
    assert stat.S_IMODE(ctx.store.home.stat().st_mode) == 0o755


def nest(top, depth, name, mode=0o755):
    top.mkdir()
    here = os.open(top, os.O_RDONLY)
    for _ in range(depth):
        os.mkdir(name, dir_fd=here)
        below = os.open(name, os.O_RDONLY, dir_fd=here)
        os.fchmod(here, mode)
        os.close(here)
        here = below
    os.close(here)


@pytest.mark.parametrize(("depth", "name", "mode"), [(1100, "a", 0o755), (40, "n" * 255, 0)])
def test_a_tree_of_any_depth_is_removed(tmp_path, depth, name, mode):
    nest(tmp_path / "top", depth, name, mode)
    remove_tree(tmp_path / "top")
    assert os.listdir(tmp_path) == []


def test_a_deep_tree_is_copied(tmp_path):
    nest(tmp_path / "top", 1100, "a")
    os.mkfifo(tmp_path / "top/pipe")
    (tmp_path / "top/link").symlink_to("a")
    copy_tree(tmp_path / "top", tmp_path / "copy")
    assert (len(list(walk(tmp_path / "copy"))), sorted(os.listdir(tmp_path / "copy"))) == (1101, ["a", "link"])
    for name in ("top", "copy"):
        remove_tree(tmp_path / name)


def test_no_layer_is_made_where_case_is_ignored(ctx, monkeypatch, tmp_path):
    assert not ignores_case(tmp_path)
    # A link stands in for the second spelling that such a file system answers to.
    (tmp_path / f"case-{os.getpid()}").symlink_to(f"Case-{os.getpid()}")
    monkeypatch.setattr(layers, "ignores_case", lambda _: ignores_case(tmp_path))
    with pytest.raises(LabError, match="differ only in case"):
        layers.ensure_layer(ctx.store, "a" * 64, "/opt/lab/gcc", "gcc", print)


def test_files_are_collected_from_a_deep_tree(tmp_path):
    nest(tmp_path / "top", 2500, "a")
    (tmp_path / "top" / ("a/" * 1100) / "deep.txt").touch()
    assert list(find(tmp_path / "top", "**/*.txt")) == ["a/" * 1100 + "deep.txt"]
    remove_tree(tmp_path / "top")
