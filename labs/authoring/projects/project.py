"""One way to build a project, and the files that it is read from."""

from __future__ import annotations

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from labs.model.distros import DEFAULT_DISTRO
from labs.model.needs import Need

JOBS = '"$(nproc)"'

_MOST_READ = 2**22


@dataclass(kw_only=True)
class Project:
    name: str = ""
    system: str
    steps: dict[str, str]
    """Scripts by name, in order: bootstrap, configure, build, test. Only `build` is always there."""
    distro: str = DEFAULT_DISTRO
    tools: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For [toolchain]: each tool's version, and the reason for it."""
    fortran: bool = False
    distro_compiler: str = ""
    """Why GCC is the distribution's own, if it is."""
    apt: dict[str, str] = field(default_factory=dict)
    """The build system's own packages, with the reason for each."""
    needs: list[Need] = field(default_factory=list)
    """What the build files require whatever the options are."""
    build_folder: str = "."
    artifacts: tuple[str, ...] = ()
    junit: tuple[str, ...] = ()
    in_repository: bool = False
    asks_git: bool = False

    def use_cuda(self) -> None:
        self.tools["cuda"] = ("12", "the project has CUDA sources")


class Files:
    """The files that the container will get, by their paths under `root`."""

    def __init__(self, root: Path, paths: frozenset[str]) -> None:
        self.root, self.paths = root, paths

    def __contains__(self, path: str) -> bool:
        return posixpath.normpath(path) in self.paths

    def matching(self, pattern: str) -> Iterator[str]:
        """The paths in which a regular expression is found, in order."""
        return iter(sorted(filter(re.compile(pattern).search, self.paths)))

    def has(self, pattern: str) -> bool:
        return any(map(re.compile(pattern).search, self.paths))

    def text(self, path: str) -> str:
        """Empty if there is no such file."""
        if path not in self or not os.path.isfile(self.root / path):
            return ""
        with (self.root / path).open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MOST_READ)

    def code(self, path: str) -> str:
        """A build file without its comment lines."""
        return re.sub(r"(?m)^[ \t]*(?:#|dnl\b).*", "", self.text(path))

    def command(self, script: str) -> str:
        """How to start one of the project's shell scripts, which may have lost its executable bit."""
        path = shlex.quote(f"./{posixpath.basename(script)}")
        return path if os.name != "nt" and os.access(self.root / script, os.X_OK) else f"bash {path}"

    def new_folder(self, name: str) -> str:
        """A folder for the build's output that the source does not hold."""
        return f"{name}-lab" if self.has(rf"^{name}(?:/|$)") else name


def inside(folder: str, command: str) -> str:
    return command if folder == "." else f"cd {shlex.quote(folder)} && {command}"
