"""Make with a handwritten Makefile. Ninja's program is listed here too, as it only ever builds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from labs.buildsystems.files import Files
from labs.buildsystems.system import JOBS, TEST_FOLDERS, Build, BuildSystem, Project, Tests, below, inside

_USUAL_NAMES = ("GNUmakefile", "makefile", "Makefile")
_OTHER_NAMES = tuple(
    f"{name}.{system}"
    for system in ("linux", "Linux", "lnx", "unix", "unx", "gnu", "gcc", "posix")
    for name in ("Makefile", "makefile")
)
_TEST_TARGETS = ("check", "test", "tests", "run-tests", "run_tests", "runtests", "unittest", "selftest")
_PARTS = r"(?i)(?:^|/)(?:gnu)?make(?:file|\.)[^/]*$|\.(?:mk|mak|make)$"


class Make(BuildSystem):
    name, title = "make", "Make"
    top_files, other_files = ("Makefile", *_USUAL_NAMES[:2], *_OTHER_NAMES), ("*.mk", "*.mak", "Make.*")
    programs = ("make", "gmake", "ninja")
    signs = (
        r"\bg?make(?:\[\d+\])?: (?:\*\*\*|Entering)|^(?:\$ )?make(?: +-j ?\d*)?$"
        r"|^[$+] (?:\w+=.* )?g?make\b|`make`"
    )
    call = r"(?:^[ \t]*|[$#%>+`'\"] ?|&& |; )(?:\w+=\S+ )*g?make +"
    option = r"(?!(?:CC|CXX|SHELL|MAKE\w*|AR|LD|RM)=)[A-Z][A-Z0-9_]*=(?:\w*|-.*)"
    folder_option, file_option = "-C", "-f"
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
                    tests=tests_of(code) or next(_tests_below(files, folder), None),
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
            make = build.join("make", *build.options) if tests.folder else make
            command = f"{make} {build.join(*tests.prepare, tests.target or 'check')}"
            program = f" && {build.join(f'./{tests.program}')}" if tests.program else ""
            steps["test"] = inside(tests.folder or build.folder, command + program)
        return steps


def make_command(build: Build, targets: Sequence[str], make: str = "make") -> str:
    return f"{make}{f' -j{JOBS}' * build.parallel} {build.join(*targets)}".rstrip()


def tests_of(makefile: str) -> Tests | None:
    """The Makefile's target for tests. If it only links a program of its own name, that is run too."""
    target = next((name for name in _TEST_TARGETS if has_target(makefile, name)), None)
    if target is None:
        return None
    rule = "".join(re.findall(rf"(?m)^{target} *:.*\n?(?:\t.*\n?)*", makefile.replace("\\\n", " ")))
    own = rf"(?:\$@|{target})(?![\w./-])"
    links = re.search(rf"-o ?{own}", rule) or re.fullmatch(
        rf"{target} *:.*\b{target}\.(?:o|c|cc|cpp)\b.*\s*", rule
    )
    return Tests(target=target, program=target if links and not re.search(rf"\./{own}", rule) else "")


def separate_tests(files: Files, build: Build) -> Iterator[tuple[str, Build]]:
    """Under any build system, the tests may have a handwritten Makefile of their own."""
    for tests in _tests_below(files, build.folder):
        command = Make().steps(Build(tests=tests))["test"]
        yield f"the Makefile in {tests.folder}", replace(build, tests=Tests(command=command))


def _tests_below(files: Files, top: str) -> Iterator[Tests]:
    """The targets for tests of the Makefiles in the usual folders for tests."""
    for folder in (below(top, name) for name in TEST_FOLDERS):
        code = files.code(folder, files.first(folder, *_USUAL_NAMES))
        if tests := tests_of(code) or (Tests(target="run") if has_target(code, "run") else None):
            yield replace(tests, folder=folder)


def is_object(target: str) -> bool:
    """Whether a target is one compiled file, the compiler's own or libtool's."""
    return target.endswith((".o", ".lo"))


def has_target(makefile: str, name: str) -> bool:
    return bool(re.search(rf"(?m)^(?:[\w-]+ +)*{name}(?: [\w -]*)?:(?!=)", makefile))
