"""The list of build systems, and what is asked of all of them together."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path

from labs.buildsystems import autotools, bazel, cmake, make, meson, python, qmake, scons
from labs.buildsystems.system import Action, BuildSystem, Configured
from labs.model.text import file_name

# Each may run, generate the files of, or be wrapped by those after it.
SYSTEMS: tuple[BuildSystem, ...] = (
    bazel.Bazel(),
    python.Python(),
    cmake.CMake(),
    meson.Meson(),
    autotools.Autotools(),
    qmake.QMake(),
    scons.SCons(),
    make.Make(),
)

PROGRAMS = {program: system for system in SYSTEMS for program in system.programs}
MARKS = tuple(name for system in SYSTEMS for name in system.marks)
OWN_FOLDERS = tuple(name for system in SYSTEMS for name in system.own_folders)
PROBES = tuple(pattern for system in SYSTEMS for pattern in system.probes)
PROBE_ARGUMENTS = tuple(pattern for system in SYSTEMS for pattern in system.probe_arguments)
LOGS = tuple(name for system in SYSTEMS for name in system.logs)
KEEP_GOING = {name: word for system in SYSTEMS for name, word in system.keep_going.items()}


def system_named(name: str) -> BuildSystem:
    return next(system for system in SYSTEMS if system.name == name)


def is_top_file(name: str) -> bool:
    """Whether a file of this name starts a project."""
    return any(fnmatchcase(name, pattern) for system in SYSTEMS for pattern in system.top_files)


def is_build_file(path: str) -> bool:
    name = file_name(path)
    return is_top_file(name) or any(fnmatchcase(name, each) for system in SYSTEMS for each in system.other_files)


def is_checked_file(path: str) -> bool:
    """Whether an error that a build system reports in this file is sure to come every time."""
    return any(fnmatchcase(file_name(path), each) for system in SYSTEMS for each in system.checked_files)


def action_of(words: Sequence[str]) -> Action | None:
    """What a command does, if its program is a build system's."""
    program = os.path.basename(words[0]) if words else ""
    return PROGRAMS[program].action([program, *words[1:]]) if program in PROGRAMS else None


def configured_in(folder: Path) -> Configured | None:
    """How a folder on this machine was configured, if it is a build folder whose state can be read."""
    for system in SYSTEMS:
        with suppress(OSError, ValueError, LookupError):
            if found := system.configured(folder):
                return found
    return None
