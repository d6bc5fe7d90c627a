"""Meson projects."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator

from labs.authoring.projects.project import JOBS, Files, Project
from labs.model.needs import Need
from labs.model.versions import version_key

_DEBIAN_MESON = "1.0.1"
_TOKEN = re.compile(
    r"(?m)^[ \t]*(if|foreach|endif|endforeach)\b|\b(subdir_done)\("
    r"|\b(dependency|find_library|subdir|test)\s*\(\s*'([^'\n]*)'([^()]*)"
)


def read_meson(files: Files, folder: str) -> Iterator[Project]:
    top = posixpath.join(folder, "meson.build")
    if top not in files:
        return
    code, build = files.code(top), files.new_folder("build")
    declared = re.search(r"\bproject\s*\(\s*'([^']*)'([^)]*)", code)
    name, options = declared.groups() if declared else ("", "")
    source = "" if folder == "." else f" {shlex.quote(folder)}"
    build_type = "" if "buildtype" in options else " --buildtype=release"
    project = Project(
        name=name,
        system="Meson",
        steps={
            "configure": f"meson setup {build}{source}{build_type}",
            "build": f"meson compile -C {build} --jobs {JOBS}",
        },
        # The distribution's Meson runs on its Python, and so sees the Python modules that `apt` adds.
        apt={"meson": "the build system", "pkgconf": "Meson finds libraries with it"},
        fortran="'fortran'" in options,
        build_folder=build,
    )
    least = re.search(r"meson_version\s*:\s*'>=?\s*([\d.]+)", code)
    if least and version_key(least[1]) > version_key(_DEBIAN_MESON):
        use_newest_meson(project)
    if "'cuda'" in options:
        project.use_cuda()
    for function, first, rest in _unconditional(files, folder, set()):
        if function == "test":
            use_meson_test(project)
        elif first and _is_required(files, first, rest):
            project.needs.append(Need("library" if function == "find_library" else "pkg-config", first))
    project.steps.setdefault("test", _test_command(build))
    yield project


def use_newest_meson(project: Project) -> None:
    project.apt.pop("meson", None)
    project.tools |= {"meson": ("*", "the distribution's is too old"), "ninja": ("*", "runs the build")}


def use_meson_test(project: Project) -> None:
    project.steps["test"] = _test_command(project.build_folder)
    project.junit = (f"{project.build_folder}/meson-logs/testlog.junit.xml",)


def _is_required(files: Files, name: str, arguments: str) -> bool:
    """A fallback that the source does not hold is a download, which a package makes needless."""
    fallback = re.search(r"fallback\s*:\s*\[?\s*'([^']*)'", arguments)
    is_held = files.has(rf"^subprojects/{re.escape(fallback[1] if fallback else name)}[^/]*/meson\.build$")
    return not (is_held or re.search(r"required\s*:(?!\s*true\b)|^\s*,\s*'", arguments))


def _test_command(build: str) -> str:
    return f"meson test -C {build} --print-errorlogs"


def _unconditional(files: Files, folder: str, seen: set[str]) -> Iterator[tuple[str, str, str]]:
    """The calls that are made whatever the options are: the function, its first argument and the others."""
    seen.add(folder)
    depth = 0
    for found in _TOKEN.finditer(files.code(posixpath.join(folder, "meson.build"))):
        keyword, done, function, first, rest = found.groups()
        if done:
            return
        if keyword:
            depth += -1 if keyword.startswith("end") else 1
        elif depth == 0 and function != "subdir":
            yield function, first, rest
        elif depth == 0 and (below := posixpath.normpath(posixpath.join(folder, first))) not in seen:
            yield from _unconditional(files, below, seen)
