"""Projects with a handwritten Makefile."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from labs.authoring.projects.project import JOBS, Files, Project, inside

_NAMES = (
    *("GNUmakefile", "makefile", "Makefile"),
    *(
        f"{name}.{system}"
        for system in ("linux", "Linux", "lnx", "unix", "unx", "gnu", "gcc", "posix")
        for name in ("Makefile", "makefile")
    ),
)
_PARTS = r"(?i)(?:^|/)(?:gnu)?make(?:file|\.)[^/]*$|\.(?:mk|mak|make)$"


def read_make(files: Files, folder: str) -> Iterator[Project]:
    """The default target comes first. It may only print help, so `all` and `linux` follow."""
    name = next((name for name in _NAMES if posixpath.join(folder, name) in files), None)
    if name is None:
        return
    code = files.code(posixpath.join(folder, name))
    make = f"make -f {name}" if "." in name else "make"
    # Objects that the host built must not pass for up to date.
    build = f"{make} -j{JOBS}" + (" --always-make" if files.has(r"\.o$") else "")
    first = re.search(r"(?m)^(\w[\w-]*)[^\n=:]*:(?!=)", code)
    others = [target for target in ("all", "linux") if _has_target(code, target) and first and first[1] != target]
    for goal in ("", *others):
        steps = {"build": inside(folder, f"{build} {goal}".rstrip())}
        if target := test_target(code):
            steps["test"] = inside(folder, f"{make} {target}")
        project = Project(system="Make", steps=steps)
        project.fortran = bool(re.search(r"gfortran|\$[({](?:FC|F77|F90)[)}]", code)) and files.has(r"(?i)\.f\d*$")
        if any("pkg-config" in files.code(path) for path in files.matching(_PARTS)):
            project.apt["pkgconf"] = "the Makefile calls pkg-config"
        yield project


def test_target(makefile: str) -> str | None:
    return next((name for name in ("check", "test") if _has_target(makefile, name)), None)


def _has_target(makefile: str, name: str) -> bool:
    return bool(re.search(rf"(?m)^(?:[\w-]+ +)*{name}(?: [\w -]*)?:(?!=)", makefile))
