"""Other tools for a project that no package helps. None of these switches off a feature or a warning."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from labs.authoring.search.tries import Try
from labs.buildsystems.meson import use_newest_meson
from labs.buildsystems.system import Project
from labs.store import trees

_NEWER_DISTRO = "debian:13"
_OWN_GCC = "the distribution's own GCC"

_ERROR_LINE = re.compile(r"\b[Ee]rror:|multiple definition|did you forget")
_COMPILER_TOO_OLD = (
    r"unrecognized command.line option|(?:c|gnu)\+\+2[3-9b-c]|(?:format|print|expected|generator|mdspan): No such"
    r"|(?:GCC|gcc|[Cc]ompiler).{0,60}(?:too old|or (?:newer|later|higher)|at least)"
    r"|'(?:nullptr|constexpr)' undeclared"
)
# What GCC 10 to 12 newly refuse: common symbols, headers that others no longer bring in, C++17 by default.
_COMPILER_TOO_NEW = (
    r"\[-Werror|multiple definition of|is not a member of 'std'|in namespace 'std' does not name|ISO C\+\+1[7z]"
    r"|did you forget to '#include|reference to '\w+' is ambiguous|Type mismatch (?:in|between)|Rank mismatch"
)
_DISTRO_COMPILER = re.compile(
    r"(?:(?:/usr/bin|/lib)/(?:gcc|g\+\+|cc|c\+\+|cpp)|\b\w+-linux-gnu-g(?:cc|\+\+)|\bg(?:cc|\+\+)-12|\bc[89]9)"
    r"(?=: (?:No such file|(?:command )?not found))"
)
_LIBRARY_TOO_OLD = (
    r"but version of|has version '|[Ff]ound unsuitable version|Invalid version|compatible with requested version"
    r"|Autoconf version \S+ or higher|require[sd]? Automake"
)


def adjustments(project: Project, failed: Try) -> Iterator[tuple[str, Project]]:
    """Each change that the failure speaks for, with words for the user."""
    said = failed.evidence.stop or " ".join(filter(_ERROR_LINE.search, failed.evidence.text.splitlines()))
    text = " ".join(said.split())
    is_unpackaged = any(forms[0].kind in ("pkg-config", "cmake") for forms in failed.evidence.lacks)
    called = _DISTRO_COMPILER.search(failed.evidence.text)
    changes: list[tuple[object, str, Callable[[Project], None]]] = [
        (called, _OWN_GCC, _use_distro_compiler(f"the build calls {called and called[0]}")),
        (project.in_repository and "not a git repository" in failed.evidence.text, "git_metadata", _use_git),
        (
            re.search(r"CMake 4\S* or higher is required", text),
            "CMake 4",
            _tool("cmake", "4", "the project asks for it"),
        ),
        (
            "meson" in project.apt
            and re.search(r"Meson version is|ERROR: .{0,80}[Uu]nknown (?:kw|keyword|method)", text),
            "the newest Meson",
            use_newest_meson,
        ),
        (
            project.build.ninja and re.search(r"ninja: error|Ninja generator|build\.ninja", text),
            "Makefiles in place of Ninja",
            _use_makefiles,
        ),
        (
            re.search(r"(?i)build.type" if failed.evidence.stop else r"\[-Werror", text),
            "the project's own build type",
            _use_own_build_type,
        ),
        (re.search(_COMPILER_TOO_OLD, text), "GCC 14", _tool("gcc", "14", "GCC 12 is too old for the project")),
        (re.search(_COMPILER_TOO_NEW, text), "GCC 9", _tool("gcc", "9", "GCC 12 refuses the project's code")),
        (re.search(_LIBRARY_TOO_OLD, text) or is_unpackaged, _NEWER_DISTRO, _use_newer_distro),
        (_was_made_too_late(failed), "one job at a time", _use_one_job),
    ]
    for applies, words, change in changes:
        if applies:
            changed = copy.deepcopy(project)
            change(changed)
            if changed != project:
                yield words, changed


def last_resorts(project: Project, failed: Try) -> Iterator[tuple[str, Project]]:
    """Before the project is blamed: it may count on how the distribution's compiler and linker are set up."""
    if not (project.distro_compiler or project.system.name == "python" or failed.snapshot.unrecorded):
        changed = copy.deepcopy(project)
        _use_distro_compiler("the project does not build with conda-forge's")(changed)
        yield _OWN_GCC, changed


def _was_made_too_late(failed: Try) -> bool:
    """Whether an error is about a file that the build went on to make."""
    is_building = any(step.name == "build" for step in failed.snapshot.steps)
    errors = [error.message for error in failed.snapshot.errors if is_building]
    lacks = " ".join(
        filter(re.compile(r"No such file|No rule to|cannot find|module file|truncated").search, errors)
    )
    names = set(re.findall(r"[\w.+-]+", lacks.partition(", needed by")[0]))
    names |= {f"lib{name[2:]}.{suffix}" for name in names if name.startswith("-l") for suffix in ("a", "so")}
    made = trees.walk(failed.tree) if names and failed.tree.is_dir() else ()
    return any(path.rpartition("/")[2] in names for path in made)


def _tool(name: str, version: str, why: str) -> Callable[[Project], None]:
    def change(project: Project) -> None:
        if not (name == "gcc" and project.distro_compiler):
            project.tools[name] = (version, why)

    return change


def _use_distro_compiler(why: str) -> Callable[[Project], None]:
    return lambda project: setattr(project, "distro_compiler", project.distro_compiler or why)


def _use_git(project: Project) -> None:
    project.asks_git = True


def _use_makefiles(project: Project) -> None:
    project.tools.pop("ninja", None)
    project.build = replace(project.build, ninja=False)


def _use_own_build_type(project: Project) -> None:
    """Some warnings come only with optimisation, or where assertions are compiled out."""
    project.build = replace(project.build, release=False)


def _use_newer_distro(project: Project) -> None:
    project.distro = _NEWER_DISTRO


def _use_one_job(project: Project) -> None:
    project.build = replace(project.build, parallel=False)
