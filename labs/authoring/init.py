"""A first recipe for the CMake, Meson, Autotools or Make project in a folder."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w

from labs.model.errors import UsageError
from labs.model.versions import version_key

RECIPE_NAME = "lab.toml"


@dataclass
class _Project:
    system: str
    tools: dict[str, str]
    steps: dict[str, str]
    junit: str | None = None
    notes: dict[str, str] = field(default_factory=dict)  # why a tool is held at its version


@dataclass(frozen=True)
class Initialised:
    path: Path
    system: str


def init_recipe(folder: Path, force: bool = False) -> Initialised:
    """Writes `lab.toml` in `folder`."""
    project = _detect(folder)
    path = folder / RECIPE_NAME
    try:
        with path.open("w" if force else "x", encoding="utf-8") as out:
            out.write(_recipe(project, folder.resolve().name))
    except FileExistsError as error:
        raise UsageError(f"{path} exists already.", "Pass --force to replace it.") from error
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from error
    return Initialised(path, project.system)


def _detect(folder: Path) -> _Project:
    # In this order, because each may generate or be wrapped by the ones after it.
    readers: dict[str, Callable[[Path, str], _Project]] = {
        "CMakeLists.txt": _cmake,
        "meson.build": _meson,
        "configure.ac": _autotools,
        "configure.in": _autotools,
        "configure": _configure_script,
        "GNUmakefile": _make,
        "makefile": _make,
        "Makefile": _make,
    }
    for name, reader in readers.items():
        if (folder / name).is_file():
            return reader(folder, _code(folder / name))
    raise UsageError(
        f"{folder.resolve()} has no CMakeLists.txt, meson.build, configure.ac, configure or Makefile.",
        "Run `lab init` in the project's top folder.",
    )


def _code(path: Path) -> str:
    """A build file without its comment lines; empty if there is no such file."""
    text = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    return re.sub(r"(?m)^[ \t]*(?:#|dnl\b).*", "", text)


def _build_folder(folder: Path) -> str:
    """One that the source does not hold: the user's own would bring its cache into the container."""
    return "build-lab" if (folder / "build").exists() else "build"


def _cmake(folder: Path, code: str) -> _Project:
    build = _build_folder(folder)
    project = _Project(
        "CMake",
        {"cmake": "*", "ninja": "*"},
        {"configure": f"cmake -S . -B {build} -G Ninja", "build": f"cmake --build {build}"},
    )
    oldest = re.search(r"(?i)cmake_minimum_required\s*\(\s*VERSION\s+\"?(?:[\d.]+\.\.\.)?(\d+\.\d+)", code)
    if oldest is None or version_key(oldest[1]) < version_key("3.5"):
        project.tools["cmake"] = "3"
        project.notes["cmake"] = "CMake 4 refuses a project that does not ask for 3.5 or later"
    if re.search(r"(?im)^(?:project|enable_language)\s*\([^)]*(?-i:\bCUDA\b)", code):
        project.tools["cuda"] = "12"
    if re.search(r"(?i)find_package\s*\(\s*PkgConfig", code):
        project.tools["pkg-config"] = "*"
    if re.search(r"(?i)enable_testing\s*\(|include\s*\(\s*CTest", code):
        project.steps["test"] = f"ctest --test-dir {build} --output-on-failure --output-junit junit.xml"
        # An empty JUnit file fails the run, so it is collected only if a test is sure to be defined.
        if re.search(r"(?im)^(?:add_test|gtest_discover_tests)\s*\(", code):
            project.junit = f"{build}/junit.xml"
    return project


def _meson(folder: Path, code: str) -> _Project:
    build = _build_folder(folder)
    return _Project(
        "Meson",
        {"meson": "*", "ninja": "*", **({"pkg-config": "*"} if "dependency(" in code else {})},
        {
            "configure": f"meson setup {build}",
            "build": f"meson compile -C {build}",
            "test": f"meson test -C {build} --print-errorlogs",
        },
        junit=f"{build}/meson-logs/testlog.junit.xml" if re.search(r"(?m)^test\s*\(", code) else None,
    )


def _autotools(folder: Path, code: str) -> _Project:
    project = _configure_script(folder, code)
    # Generated files are made again, as they would call for the author's own version of Automake.
    project.steps["configure"] = "autoreconf --force --install && ./configure"
    project.tools |= {"autoconf": "*", "automake": "*"}
    for macro, tool in (
        ("LT_INIT|PROG_LIBTOOL", "libtool"),
        (r"\bPKG_", "pkg-config"),
        ("GNU_GETTEXT", "gettext"),
    ):
        if re.search(macro, code):
            project.tools[tool] = "*"
    return project


def _configure_script(folder: Path, code: str) -> _Project:
    # In a folder that has been built in, the host's objects would pass for up to date.
    clean = "make clean && " if (folder / "config.status").exists() else ""
    steps = {"configure": "./configure", "build": f'{clean}make -j"$(nproc)"'}
    if (folder / "Makefile.am").is_file():
        steps["test"] = "make check VERBOSE=1"
    elif target := _test_target(_code(folder / "Makefile.in")):
        steps["test"] = f"make {target}"
    return _Project("Autotools", {}, steps)


def _make(folder: Path, code: str) -> _Project:
    # One job at a time: a handwritten Makefile need not state all its dependencies.
    # Every target is remade, in case the source holds objects that the host built.
    steps = {"build": "make --always-make"}
    if target := _test_target(code):
        steps["test"] = f"make {target}"
    return _Project("Make", {"pkg-config": "*"} if "pkg-config" in code else {}, steps)


def _test_target(makefile: str) -> str | None:
    return next(
        (name for name in ("check", "test") if re.search(rf"(?m)^(?:\w+ +)*{name}\b[\w ]*:(?!=)", makefile)), None
    )


def _recipe(project: _Project, name: str) -> str:
    tools = {"gcc": "13", **project.tools}
    notes = {"gcc": '"13" is the newest 13.x; `lab versions gcc` lists the others', **project.notes}
    parts = [
        _line("description", f"{name.encode(errors='replace').decode()} builds with {project.system}"),
        "\n[source]",
        _line("path", "."),
        "\n[toolchain]  # add the project's libraries by their conda-forge names",
        *(
            _line(tool, version) + (f"  # {notes[tool]}" if tool in notes else "")
            for tool, version in tools.items()
        ),
    ]
    for step, command in project.steps.items():
        parts += ["\n[[step]]", _line("name", step), _line("run", command)]
    parts += ["\n[collect]", '# artifacts = ["**/*.so"]  # what `lab diff` and `lab verify` compare']
    if project.junit:
        parts.append(f'junit = ["{project.junit}"]')
    return "\n".join(parts) + "\n"


def _line(key: str, value: str) -> str:
    return tomli_w.dumps({key: value}).rstrip()
