"""Changes to a layer before it is sealed. Its content may be a stranger's, so no link is followed out of it."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from labs.model.errors import LabError
from labs.store.folders import remove_tree
from labs.store.links import locate as locate


def inside(tree: Path, relative: str) -> Path:
    """A path whose folders are all in the tree."""
    path = tree / relative
    if not Path(os.path.realpath(path.parent)).is_relative_to(os.path.realpath(tree)):
        raise LabError(f"{relative} in a layer leads outside it.")
    return path


def remove(tree: Path, relative: str) -> None:
    path = inside(tree, relative)
    if path.is_dir() and not path.is_symlink():
        remove_tree(path)
    else:
        path.unlink(missing_ok=True)


def make_folder(tree: Path, relative: str) -> Path:
    """A real folder, in place of any file or link that is there."""
    path = inside(tree, relative)
    if path.is_symlink() or not path.is_dir():
        _vacate(tree, relative).mkdir()
        path.chmod(0o755)
    return path


def _vacate(tree: Path, relative: str) -> Path:
    path = inside(tree, relative)
    if not path.parent.is_dir():
        make_folder(tree, path.parent.relative_to(tree).as_posix())
    remove(tree, relative)
    return path


def write(tree: Path, relative: str, text: str, mode: int = 0o644) -> None:
    path = _vacate(tree, relative)
    path.write_text(text, encoding="utf-8", errors="surrogateescape", newline="\n")
    path.chmod(mode)


def read(tree: Path, relative: str) -> str:
    """A file's text, or an empty string if there is no such plain file."""
    path = inside(tree, relative)
    is_plain = path.is_file() and not path.is_symlink()
    return path.read_text(encoding="utf-8", errors="surrogateescape") if is_plain else ""


def link(tree: Path, relative: str, target: str) -> None:
    _vacate(tree, relative).symlink_to(target)


def names(tree: Path, folder: str) -> list[str]:
    path = inside(tree, f"{folder}/any").parent
    return sorted(os.listdir(path)) if path.is_dir() else []


def merge(part: Path, place: Path) -> None:
    """Move a file or folder into place. No link is followed, and what is there already stays."""
    if not os.path.lexists(place):
        part.rename(place)
    elif not (part.is_symlink() or place.is_symlink()) and part.is_dir() and place.is_dir():
        for child in list(part.iterdir()):
            merge(child, place / child.name)


def keep_programs(tree: Path, wanted: Callable[[str], object]) -> None:
    """Drop the programs that only came along as dependencies, so that a build cannot come to rely on them."""
    for name in names(tree, "bin"):
        if not wanted(name):
            remove(tree, f"bin/{name}")


def hide_dependencies(tree: Path) -> None:
    """CMake searches beside each folder on PATH, and would find the libraries that the tool itself uses."""
    for folder in ("include", "lib/cmake", "lib/pkgconfig"):
        remove(tree, folder)
    for name in names(tree, "lib"):
        if name.endswith(".a") or (name.endswith(".so") and (tree / "lib" / name).is_symlink()):
            remove(tree, f"lib/{name}")
