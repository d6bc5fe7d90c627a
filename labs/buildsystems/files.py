"""A project's files, from which its build systems are read."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

_MOST_READ = 2**22


class Files:
    """Some of the files under `root`, by their relative paths."""

    def __init__(self, root: Path, paths: frozenset[str]) -> None:
        self.root, self.paths = root, paths

    def __contains__(self, path: str) -> bool:
        return posixpath.normpath(path) in self.paths

    def matching(self, pattern: str) -> Iterator[str]:
        """The paths in which a regular expression is found, sorted."""
        return iter(sorted(filter(re.compile(pattern).search, self.paths)))

    def has(self, pattern: str) -> bool:
        return any(map(re.compile(pattern).search, self.paths))

    def first(self, folder: str, *names: str) -> str:
        """The first of these names that the folder holds, or an empty string."""
        return next((name for name in names if posixpath.join(folder, name) in self), "")

    def text(self, *path: str) -> str:
        """A file's text, or an empty string if there is no such file."""
        name = posixpath.join(*path)
        if name not in self or not os.path.isfile(self.root / name):
            return ""
        with (self.root / name).open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MOST_READ)

    def code(self, *path: str) -> str:
        """A build file without its comment lines."""
        return re.sub(r"(?m)^[ \t]*(?:#|dnl\b).*", "", self.text(*path))

    def command(self, folder: str, script: str) -> str:
        """How to start a shell script from its folder. It may have lost its executable bit."""
        path = shlex.quote(f"./{script}")
        return path if os.name != "nt" and os.access(self.root / folder / script, os.X_OK) else f"bash {path}"

    def new_folder(self, name: str) -> str:
        """A name for a folder of output that the source does not hold."""
        return f"{name}-lab" if self.has(rf"^{name}(?:/|$)") else name


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")
