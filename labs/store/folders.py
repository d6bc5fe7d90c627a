"""Walking, copying and removing trees of any depth. The standard library's functions fail at 1,000 levels."""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path

_DEEPEST = 8
"""Levels whose names, at their longest, still fit in a path."""


def walk(root: Path | str) -> Iterator[tuple[str, list[str], list[str]]]:
    """As `os.walk`, except that a link to a folder counts as a file."""
    pending = [os.fspath(root)]
    while pending:
        folder = pending.pop()
        folders: list[str] = []
        files: list[str] = []
        try:
            with os.scandir(folder) as children:
                for child in children:
                    (folders if child.is_dir(follow_symlinks=False) else files).append(child.name)
        except OSError:
            continue
        yield folder, folders, files
        pending += (os.path.join(folder, name) for name in reversed(folders))


def entries(root: Path, without: str = "") -> Iterator[tuple[str, str]]:
    """The path and the relative name of all under `root`, in one order, each folder before what it holds.

    `without` is a name at the top to pass over.
    """
    start = len(str(root)) + 1
    for folder, folders, files in walk(root):
        for names in (folders, files):
            names[:] = sorted(name for name in names if name != without or len(folder) >= start)
        for name in (*folders, *files):
            path = os.path.join(folder, name)
            yield path, path[start:]


def copy_tree(source: Path, target: Path) -> None:
    """Copy files, links and folders with their modes and times. Pipes, sockets and devices are left out."""
    copied = []
    for folder, _, files in walk(source):
        into = f"{target}{folder[len(str(source)) :]}"
        os.mkdir(into)
        copied.append((folder, into))
        for name in files:
            if stat.S_IFMT(os.lstat(f"{folder}/{name}").st_mode) in (stat.S_IFREG, stat.S_IFLNK):
                shutil.copy2(f"{folder}/{name}", f"{into}/{name}", follow_symlinks=False)
    for folder, into in reversed(copied):
        shutil.copystat(folder, into)


def remove_tree(path: Path) -> None:
    """Remove a tree, however deep, even where a build has taken the permissions off its folders."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    if os.path.isdir(path) and not path.is_symlink():
        _flatten(path)
        make_readable(path)
        with contextlib.suppress(RecursionError):
            shutil.rmtree(path, ignore_errors=True)


def _flatten(root: Path) -> None:
    """Move deep folders up to the top, so that no path is too long to name."""
    names = (f"{root}/deep-{os.getpid()}-{number}" for number in itertools.count())
    _grant(str(root), stat.S_IRWXU)
    pending = [(str(root), 0)]
    while pending:
        folder, depth = pending.pop()
        for name in next(walk(folder), ("", [], []))[1]:
            child = f"{folder}/{name}"
            _grant(child, stat.S_IRWXU)
            if depth < _DEEPEST:
                pending.append((child, depth + 1))
                continue
            with contextlib.suppress(OSError):
                os.rename(child, moved := next(names))
                pending.append((moved, 1))


def make_readable(root: Path) -> None:
    """Give the owner back what it takes to read and remove everything under `root`."""
    _grant(str(root), stat.S_IRWXU)
    for folder, folders, files in walk(root):
        for names, needed in ((folders, stat.S_IRWXU), (files, stat.S_IRUSR | stat.S_IWUSR)):
            for name in names:
                _grant(os.path.join(folder, name), needed)


def _grant(path: str, needed: int) -> None:
    with contextlib.suppress(OSError):
        found = os.lstat(path)
        # A file with further links is shared with a layer, and must not change.
        shared = stat.S_ISREG(found.st_mode) and found.st_nlink > 1
        if not stat.S_ISLNK(found.st_mode) and not shared and found.st_mode & needed != needed:
            os.chmod(path, found.st_mode | needed)


def ignores_case(folder: Path) -> bool:
    """Whether names that differ only in case are one file there, as on macOS's default file system."""
    probe = folder / f"Case-{os.getpid()}"
    probe.touch()
    try:
        return probe.with_name(probe.name.lower()).exists()
    finally:
        probe.unlink()
