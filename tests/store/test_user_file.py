import os
import stat

import pytest

from labs.model.errors import UsageError
from labs.store.user_file import UserFile, has_near_start


@pytest.fixture
def path(tmp_path):
    (tmp_path / "mine").mkdir()
    file = tmp_path / "mine" / "lab.toml"
    file.write_text("mine")
    return file


def test_a_file_that_holds_something_is_refused_before_the_work(path):
    with pytest.raises(UsageError, match="not replaced"):
        UserFile(path)
    with pytest.raises(UsageError, match="not replaced"):
        UserFile(path, replace=has_near_start(b"lab's"))
    UserFile(path, replace=has_near_start(b"mine")).write("new")
    assert path.read_text() == "new"


def test_it_can_be_written_again_and_leaves_nothing_else(path):
    file = UserFile(path, replace=True)
    file.write("one")
    file.write(b"two")
    assert (path.read_text(), os.listdir(path.parent)) == ("two", [path.name])


@pytest.mark.parametrize("name", ["lab.toml", "absent-at-first.toml"])
def test_an_edit_made_meanwhile_stays_and_the_new_text_goes_beside_it(path, name):
    path = path.with_name(name)
    file = UserFile(path, replace=True)
    path.write_text("edit")
    with pytest.raises(UsageError, match="was changed") as refusal:
        file.write("found")
    [beside] = path.parent.glob(f"{path.stem}.*.toml")
    assert (path.read_text(), beside.read_text()) == ("edit", "found")
    assert str(beside) in refusal.value.fix


def test_a_write_that_fails_half_way_leaves_the_old_file_whole(path):
    with pytest.raises(UsageError, match="No space"), UserFile(path, replace=True).staging() as staged:
        staged.write_text("ha")
        raise OSError(28, "No space left on device")
    assert (path.read_text(), os.listdir(path.parent)) == ("mine", [path.name])


@pytest.mark.skipif(os.name == "nt", reason="links and modes")
def test_links_and_modes_are_kept_and_devices_are_written_to(path):
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path.name)
    UserFile(link, replace=True).write("new")
    assert (link.is_symlink(), path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (True, "new", 0o640)
    os.mkfifo(pipe := path.with_name("pipe"))
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    UserFile(pipe).write("through")
    assert (os.read(reader, 99), pipe.is_fifo()) == (b"through", True)
    os.close(reader)
