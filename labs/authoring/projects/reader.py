"""The ways to build the project in a folder, best first."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from labs.authoring.projects.autotools import read_autotools
from labs.authoring.projects.cmake import read_cmake
from labs.authoring.projects.make import read_make
from labs.authoring.projects.meson import read_meson
from labs.authoring.projects.project import Files, Project
from labs.authoring.projects.python import drives_other_system, read_python
from labs.inputs.access import repository_around
from labs.model.errors import UsageError
from labs.store import trees

GCC = "12"

# In this order, because each may generate or be wrapped by the ones after it.
_READERS = (read_cmake, read_meson, read_autotools, read_make)
_USUAL_FOLDERS = ("src", "source", "cmake", "build/cmake", "build/meson", "unix", "build", "c", "cpp")
_BUILD_FILES = (
    r"(?:^|/)(?:CMakeLists\.txt|meson\.build|configure\.ac|(?:GNUm|M|m)akefile(?:\.am)?|setup\.py|pyproject\.toml)$"
    r"|\.cmake$"
)
_ASKS_GIT = re.compile(
    r"""(?:\bgit|GIT\w*[})]?)['", ]+(?:-C \S+ )?(?:describe|rev-parse|rev-list|log)\b"""
    r"|vcs_tag|git-version-gen|setuptools.scm|hatch-vcs|versioneer"
)


def read_projects(folder: Path, paths: Iterable[str] | None = None) -> list[Project]:
    """`paths` are the files that the container will get, if that is not all of them."""
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    files = Files(folder, frozenset(trees.walk(folder) if paths is None else paths))
    projects = _read(files, ".") or [
        project
        for below in _places(folder)
        if f"{below}/CMakeCache.txt" not in files
        for project in _read(files, below)
    ]
    packages = list(read_python(files))
    if packages and drives_other_system(files):
        projects = packages + projects
    elif all(project.system == "Make" for project in projects) and not _compiles(files.code("Makefile")):
        projects = packages or projects
    if not projects:
        raise UsageError(
            f"{folder.resolve()} has no CMakeLists.txt, meson.build, configure.ac, configure, Makefile, "
            "setup.py or pyproject.toml.",
            "Run `lab init` in the project's top folder.",
        )
    in_repository = repository_around(folder) is not None
    asks_git = in_repository and any(_ASKS_GIT.search(files.code(path)) for path in files.matching(_BUILD_FILES))
    for project in projects:
        project.name = _name(project.name) or _name(_folder_name(folder)) or "project"
        project.in_repository, project.asks_git = in_repository, asks_git
        project.tools = {
            "gcc": (GCC, "the distribution's own series; `lab versions gcc` lists others"),
            **project.tools,
        }
    return projects


def require_project(folder: Path) -> None:
    """Refuses a folder with no build file, without reading all that is in it."""
    places = [place for place in (".", *_places(folder)) if (folder / place).is_dir()]
    read_projects(
        folder, [posixpath.normpath(f"{at}/{name}") for at in places for name in os.listdir(folder / at)]
    )


def _places(folder: Path) -> list[str]:
    """Where else build files may be: the usual folders, those named like the project, or the only one."""
    alike = re.compile(r"(?i)(?:lib)?" + r"[-_]?".join(re.findall(r"[^\W_]+", _folder_name(folder))) + r"[-_.\d]*")
    places, at = [*_USUAL_FOLDERS, *sorted(filter(alike.fullmatch, os.listdir(folder)))], folder
    while len(only := list(at.glob("[!.]*"))) == 1 and only[0].is_dir() and not only[0].is_symlink():
        at = only[0]
    return list(dict.fromkeys(filter(None, [*places, at.relative_to(folder).as_posix()])))


def _read(files: Files, folder: str) -> list[Project]:
    return [project for read in _READERS for project in read(files, folder)]


def _compiles(makefile: str) -> bool:
    """As against one that only has short cuts for a Python package."""
    return bool(re.search(r"\$[({](?:CC|CXX|FC|MAKE)[)}]|\.o\b(?<!\*\.o)", makefile))


def _folder_name(folder: Path) -> str:
    """Without the version that a release's folder has."""
    return re.sub(r"[-_]v?\d+\.\d.*", "", os.path.basename(folder.resolve()))


def _name(text: str) -> str:
    return (
        ""
        if re.search(r"[$@]", text)
        else re.sub(r"-*[^A-Za-z0-9_.+-][^A-Za-z0-9_.+]*", "-", text).strip("-.+")[:64]
    )
