"""Make with a handwritten Makefile. Ninja's program is listed here too, as it only ever builds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from labs.buildsystems.files import Files
from labs.buildsystems.system import JOBS, Build, BuildSystem, Project, Tests, inside

_USUAL_NAMES = ("GNUmakefile", "makefile", "Makefile")
_OTHER_NAMES = tuple(
    f"{name}.{system}"
    for system in ("linux", "Linux", "lnx", "unix", "unx", "gnu", "gcc", "posix")
    for name in ("Makefile", "makefile")
)
_PARTS = r"(?i)(?:^|/)(?:gnu)?make(?:file|\.)[^/]*$|\.(?:mk|mak|make)$"


class Make(BuildSystem):
    name, title = "make", "Make"
    top_files, other_files = ("Makefile", *_USUAL_NAMES[:2], *_OTHER_NAMES), ("*.mk",)
    programs = ("make", "gmake", "ninja")
    signs = (
        r"\bg?make(?:\[\d+\])?: (?:\*\*\*|Entering)|^(?:\$ )?make(?: +-j ?\d*)?$"
        r"|^[$+] (?:\w+=.* )?g?make\b|`make`"
    )
    call = r"(?:^|[$+`] ?)g?make +(?=.*=)"
    option = r"(?!(?:CC|CXX|SHELL|MAKE\w*|AR|LD|RM)=)[A-Z][A-Z0-9_]*=(?:\w*|-.*)"
    marks = ("build.ninja",)
    keep_going = {"MAKEFLAGS": "-k"}

    def read(self, files: Files, folder: str) -> Iterator[Project]:
        """The default target comes first. It may only print help, so `all` and `linux` follow."""
        name = files.first(folder, *_USUAL_NAMES, *_OTHER_NAMES)
        if not name:
            return
        code = files.code(folder, name)
        first = re.search(r"(?m)^(\w[\w-]*)[^\n=:]*:(?!=)", code)
        others = [each for each in ("all", "linux") if has_target(code, each) and first and first[1] != each]
        uses_pkg_config = any("pkg-config" in files.code(path) for path in files.matching(_PARTS))
        for targets in ((), *((each,) for each in others)):
            yield Project(
                system=self,
                build=Build(
                    folder=folder,
                    file=name if name in _OTHER_NAMES else "",
                    targets=targets,
                    tests=tests_of(code),
                    parallel=True,
                    rebuild=files.has(r"\.o$"),
                ),
                fortran=bool(re.search(r"gfortran|\$[({](?:FC|F77|F90)[)}]", code)) and files.has(r"(?i)\.f\d*$"),
                apt={"pkgconf": "the Makefile calls pkg-config"} if uses_pkg_config else {},
            )

    def steps(self, build: Build) -> dict[str, str]:
        make = build.join("make", *(["-f", build.file] if build.file else []), *build.options)
        command = make_command(build, build.targets, make) + " --always-make" * build.rebuild
        steps = {"build": inside(build.folder, command)}
        if tests := build.tests:
            command = f"{make} {build.join(*tests.prepare, tests.target or 'check')}"
            steps["test"] = inside(tests.folder or build.folder, command)
        return steps


def make_command(build: Build, targets: Sequence[str], make: str = "make") -> str:
    return f"{make}{f' -j{JOBS}' * build.parallel} {build.join(*targets)}".rstrip()


def tests_of(makefile: str) -> Tests | None:
    return next((Tests(target=name) for name in ("check", "test") if has_target(makefile, name)), None)


def has_target(makefile: str, name: str) -> bool:
    return bool(re.search(rf"(?m)^(?:[\w-]+ +)*{name}(?: [\w -]*)?:(?!=)", makefile))
