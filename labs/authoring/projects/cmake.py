"""CMake projects."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import takewhile

from labs.authoring.projects.project import JOBS, Files, Project
from labs.model.needs import Need, pkg_config_needs
from labs.model.versions import version_key

_COMMAND = re.compile(r'(?m)^[ \t]*(\w+)[ \t]*\(((?:"[^"]*"|#.*|[^()"#])*)')
_BLOCKS = ("if", "foreach", "while", "function", "macro")
_OPTIONS = ("REQUIRED", "QUIET", "EXACT", "CONFIG", "MODULE", "COMPONENTS", "IMPORTED_TARGET", "GLOBAL")


def read_cmake(files: Files, folder: str) -> Iterator[Project]:
    top = posixpath.join(folder, "CMakeLists.txt")
    if top not in files:
        return
    build = files.new_folder("build")
    project = Project(
        system="CMake",
        steps={
            "configure": f"cmake -S {shlex.quote(folder)} -B {build} -G Ninja -DCMAKE_BUILD_TYPE=Release",
            "build": f"cmake --build {build} --parallel {JOBS}",
        },
        tools={"cmake": ("3", "CMake 4 refuses many older CMake files"), "ninja": ("*", "runs the build")},
        build_folder=build,
    )
    for command, words in _unconditional(files, folder, set()):
        if command == "cmake_minimum_required" and (least := re.match(r"\d+", "".join(words[1:2]))):
            if version_key(least[0]) > version_key("3"):
                project.tools["cmake"] = (least[0], "the project asks for it")
        elif command in ("project", "enable_language"):
            project.name = project.name or (words[0] if command == "project" else "")
            project.fortran |= "Fortran" in words
            if "CUDA" in words:
                project.use_cuda()
        elif command in ("add_test", "gtest_discover_tests"):
            use_ctest(project, build)
        elif "REQUIRED" in words:
            project.needs += _required(files, command, words)
    # Without it, a Find module passes over libraries that are there.
    lists = files.matching(r"CMakeLists\.txt$|\.cmake$")
    if any(re.search(r"(?i)pkg_(?:check_modules|search_module)", files.code(path)) for path in lists):
        project.apt["pkgconf"] = "the CMake files find libraries with it"
    if "test" not in project.steps and re.search(r"(?i)enable_testing\s*\(|include\s*\(\s*CTest", files.code(top)):
        use_ctest(project, build)
        project.junit = ()  # an empty JUnit file fails the run, and only a build can show that there are tests
    yield project


def use_ctest(project: Project, folder: str) -> None:
    project.steps["test"] = f"ctest --test-dir {shlex.quote(folder)} --output-on-failure --output-junit junit.xml"
    project.junit = (f"{folder}/junit.xml",)


def _required(files: Files, command: str, words: list[str]) -> list[Need]:
    rest = [word for word in words[1:] if word not in _OPTIONS]
    if command == "pkg_check_modules":
        return pkg_config_needs(" ".join(rest))
    # The project's own module may find a copy that the project holds.
    if command == "find_package" and "$" not in words[0] and not files.has(rf"Find{re.escape(words[0])}\.cmake$"):
        parts = [word for word in rest if words[0] == "Boost" and re.fullmatch(r"[a-z_]+", word)]
        required = takewhile(lambda word: word != "OPTIONAL_COMPONENTS", rest)
        return [
            Need("cmake", words[0]),
            *(Need("library", f"boost_{part}") for part in parts),
            # A component may be a package of its own, as Qt5Svg is.
            *(
                Need("file", f"{words[0]}{part}Config.cmake")
                for part in required
                if re.fullmatch(r"[A-Z]\w+", part)
            ),
        ]
    return []


def _unconditional(files: Files, folder: str, seen: set[str]) -> Iterator[tuple[str, list[str]]]:
    """The commands that run whatever the options are, with their arguments."""
    seen.add(folder)
    code = re.sub(r"(?s)#\[(=*)\[.*?(?:\]\1\]|\Z)", "", files.text(posixpath.join(folder, "CMakeLists.txt")))
    depth = 0
    for found in _COMMAND.finditer(code):
        command, words = found[1].lower(), re.sub(r'#.*|"', "", found[2]).split()
        if command == "return":
            return
        depth += (command in _BLOCKS) - (command.startswith("end") and command[3:] in _BLOCKS)
        if depth or not words:
            continue
        if command != "add_subdirectory":
            yield command, words
        elif (below := posixpath.normpath(posixpath.join(folder, words[0]))) not in seen:
            yield from _unconditional(files, below, seen)
