"""The ways to build the project in a folder, best first."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from labs.buildsystems.files import Files
from labs.buildsystems.known import SYSTEMS, is_build_file, is_top_file
from labs.buildsystems.python import drives_other_system
from labs.buildsystems.system import TEST_FOLDERS, Project
from labs.inputs.access import repository_around
from labs.model.errors import UsageError
from labs.store import trees

GCC = "12"

_USUAL_FOLDERS = ("src", "source", "cmake", "build/cmake", "build/meson", "unix", "build", "c", "cpp")
_BESIDE_THE_PROJECT = re.compile(r"(?i)\..*|docs?|man|po|debian|(?:unit|example|sample|test|bench|fuzz|demo)\w*|t")
_UNKNOWN_SYSTEMS = {
    "Bazel": r"(?:BUILD|MODULE)\.bazel|WORKSPACE",
    "Boost.Build": r"Jam(?:root|file)(?:\.v2|\.jam)?",
    "Cargo": r"Cargo\.toml",
    "GN": r"BUILD\.gn",
    "Go": r"go\.mod",
    "Gradle": r"build\.gradle(?:\.kts)?",
    "imake": r"Imakefile",
    "MakeMaker": r"Makefile\.PL",
    "Premake": r"premake\d?\.lua",
    "Visual Studio": r".*\.(?:sln|vcxproj)",
    "Waf": r"wscript",
    "xmake": r"xmake\.lua",
    "Zig": r"build\.zig",
}
_ASKS_GIT = re.compile(
    r"""(?:\bgit|GIT\w*[})]?)['", ]+(?:-C \S+ )?(?:describe|rev-parse|rev-list|log)\b"""
    r"|vcs_tag|git-version-gen|setuptools.scm|hatch-vcs|versioneer"
)


def read_projects(folder: Path, paths: Iterable[str] | None = None, below: str | None = None) -> list[Project]:
    """`paths` are the files that the container will get, if that is not all of them.

    With `below`, only the build files in that subfolder count. `project_folders` lists the subfolders to ask for.
    """
    if not folder.is_dir():
        raise UsageError(f"{folder} is not a folder.")
    files = Files(folder, frozenset(trees.walk(folder) if paths is None else paths))
    projects = _read(files, below) if below else _best_first(files)
    if not projects:
        raise _no_project(files)
    in_repository = repository_around(folder) is not None
    asks_git = in_repository and any(
        _ASKS_GIT.search(files.code(path)) for path in files.paths if is_build_file(path)
    )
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


def project_folders(paths: Iterable[str]) -> list[str]:
    """The folders that hold a build system's top file, the least deep first."""
    folders = {posixpath.dirname(path) or "." for path in paths if is_top_file(posixpath.basename(path))}
    return sorted(folders, key=lambda folder: (folder != ".", folder.count("/"), folder))


def _best_first(files: Files) -> list[Project]:
    """A Python package counts if it drives the other build files, or if there are none that compile."""
    top = _read(files, ".")
    packages = [project for project in top if project.system.name == "python"]
    projects = [project for project in top if project not in packages] or [
        project
        for place in _places(files.root)
        if place != "." and f"{place}/CMakeCache.txt" not in files
        for project in _read(files, place)
    ]
    if packages and drives_other_system(files):
        return packages + projects
    if all(project.system.name == "make" for project in projects) and not _compiles(files.code("Makefile")):
        return packages or projects
    return projects


def _no_project(files: Files) -> UsageError:
    folder = files.root.resolve()
    if seen := [name for name, pattern in _UNKNOWN_SYSTEMS.items() if files.has(f"^(?:{pattern})$")]:
        return UsageError(
            f"{folder} is built with {' or '.join(seen)}, which `lab init` does not know.",
            "Run `lab capture -- COMMAND` with the command that builds it. That writes a recipe too.",
        )
    names = [system.top_files[0] for system in SYSTEMS if system.top_files]
    return UsageError(
        f"{folder} has no build file: none of {', '.join(names)}.",
        "Run `lab init` in the project's top folder, or `lab capture -- COMMAND` with the command that builds it.",
    )


def _places(folder: Path) -> list[str]:
    """Where else build files may be: the usual folders, those named like the project, or the only one there is."""
    alike = re.compile(r"(?i)(?:lib)?" + r"[-_]?".join(re.findall(r"[^\W_]+", _folder_name(folder))) + r"[-_.\d]*")
    names, at = sorted(os.listdir(folder)), folder
    while len(only := list(at.glob("[!.]*"))) == 1 and only[0].is_dir() and not only[0].is_symlink():
        at = only[0]
    places = [*_USUAL_FOLDERS, *filter(alike.fullmatch, names), at.relative_to(folder).as_posix()]
    if not any(re.fullmatch(pattern, name) for pattern in _UNKNOWN_SYSTEMS.values() for name in names):
        others = [
            name
            for name in names
            if not (_BESIDE_THE_PROJECT.fullmatch(name) or (folder / name).is_symlink())
            and any(is_top_file(path.name) for path in (folder / name).glob("*"))
        ]
        # A library of headers may have build files only for its tests.
        places += others if len(others) == 1 else TEST_FOLDERS
    return list(dict.fromkeys(places))


def _read(files: Files, folder: str) -> list[Project]:
    return [project for system in SYSTEMS for project in system.read(files, folder)]


def _compiles(makefile: str) -> bool:
    """Whether a makefile compiles anything. Some only have short cuts for a Python package."""
    return bool(re.search(r"\$[({](?:CC|CXX|FC|MAKE)[)}]|\.o\b(?<!\*\.o)", makefile))


def _folder_name(folder: Path) -> str:
    """The folder's name, without the version that a release adds to it."""
    return re.sub(r"[-_]v?\d+\.\d.*", "", os.path.basename(folder.resolve()))


def _name(text: str) -> str:
    return (
        ""
        if re.search(r"[$@]", text)
        else re.sub(r"-*[^A-Za-z0-9_.+-][^A-Za-z0-9_.+]*", "-", text).strip("-.+")[:64]
    )
