"""Meson."""

from __future__ import annotations

import configparser
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from labs.buildsystems.files import Files, read_text
from labs.buildsystems.switches import CUDA, TESTS, may_be_for_tests, value_for
from labs.buildsystems.system import JOBS, Action, Build, BuildSystem, Configured, Project, Tests, below
from labs.model.needs import Need
from labs.model.versions import version_key

_DEBIAN_MESON = "1.0.1"
_TOKEN = re.compile(
    r"(?m)^[ \t]*(if|foreach|endif|endforeach)\b|\b(subdir_done)\("
    r"|\b(dependency|find_library|subdir)\s*\(\s*'([^'\n]*)'([^()]*)"
)
_OPTION = re.compile(r"\boption\s*\(\s*'([\w-]+)'((?:'[^'\n]*'|[^()'])*)")


class Meson(BuildSystem):
    name, title, tool = "meson", "Meson", "meson"
    top_files, other_files = ("meson.build",), ("meson.options", "meson_options.txt")
    checked_files = top_files
    programs = ("meson",)
    signs = r"The Meson build system|\bmeson setup\b|meson\.build:\d+"
    call = r"\bmeson (?:setup|build)"
    option = r"-D[\w.:+-]+=.*|--buildtype=\w+"
    no_build_type = "--buildtype=plain"
    own_folders = ("meson-private", "meson-info", "meson-logs")
    probes = ("*/meson-private/*",)
    probe_arguments = ("*meson-private*",)
    logs = ("meson-log.txt",)

    def read(self, files: Files, folder: str) -> Iterator[Project]:
        if not files.first(folder, "meson.build"):
            return
        code = files.code(folder, "meson.build")
        everything = "\n".join(map(files.code, files.matching(r"^(?!subprojects/).*meson\.build$")))
        declared = re.search(r"\bproject\s*\(\s*'([^']*)'([^)]*)", code)
        name, settings = declared.groups() if declared else ("", "")
        project = Project(
            name=name,
            system=self,
            build=Build(
                folder=folder,
                build_folder=files.new_folder("build"),
                tests=Tests(has_results=True) if re.search(r"(?m)^\s*test\s*\(", everything) else None,
                release="buildtype" not in settings,
                parallel=True,
            ),
            # The distribution's Meson runs on its Python, and so sees the Python modules that `apt` adds.
            apt={"meson": "the build system", "pkgconf": "Meson finds libraries with it"},
            fortran="'fortran'" in settings,
            test_options=self.switches(files, folder, TESTS),
            cuda_options=self.switches(files, folder, CUDA),
        )
        least = re.search(r"meson_version\s*:\s*'>=?\s*([\d.]+)", code)
        if least and version_key(least[1]) > version_key(_DEBIAN_MESON):
            use_newest_meson(project)
        if "'cuda'" in settings:
            project.use_cuda()
        for function, first, rest in _unconditional(files, folder, set()):
            if first and _is_required(files, first, rest):
                project.needs.append(Need("library" if function == "find_library" else "pkg-config", first))
        yield project

    def switches(self, files: Files, folder: str, part: str) -> tuple[str, ...]:
        name = "".join(re.findall(r"\bproject\s*\(\s*'([^']*)'", files.code(folder, "meson.build"))[:1])
        return _switches(part, files.code(folder, files.first(folder, *self.other_files)), name)

    def steps(self, build: Build) -> dict[str, str]:
        out, source = _out(build), [] if build.folder == "." else [build.folder]
        settings = [*(["--buildtype=release"] if build.release else []), *build.options]
        steps = {
            "configure": build.join("meson", "setup", out, *source, *settings),
            "build": build.join("meson", "compile", "-C", out, *build.targets)
            + f" --jobs {JOBS}" * build.parallel,
        }
        return steps | (
            {"test": build.join("meson", "test", "-C", out, "--print-errorlogs")} if build.tests else {}
        )

    def tools(self, build: Build) -> dict[str, tuple[str, str]]:
        return {"ninja": ("*", "runs the build")}

    def action(self, words: Sequence[str]) -> Action:
        actions: dict[str, Action] = {"setup": "configure", "compile": "build", "test": "test"}
        return actions.get("".join(words[1:2]), "other")

    def configured(self, folder: Path) -> Configured | None:
        if not (folder / "meson-private/cmd_line.txt").is_file():
            return None
        given = configparser.ConfigParser(interpolation=None, delimiters="=")
        given.optionxform = str  # type: ignore[assignment,method-assign]
        try:
            given.read_string(read_text(folder / "meson-private/cmd_line.txt"))
        except configparser.Error:
            return None
        source = json.loads(read_text(folder / "meson-info/meson-info.json"))["directories"]["source"]
        options = [f"-D{key}={value}" for key, value in given["options"].items()]
        return Configured(self, folder, Path(source), options)

    def tests_made(self, build: Build, made: Files) -> Tests | None:
        return Tests(has_results=True) if "{" in made.text(_out(build), "meson-info/intro-tests.json") else None

    def other_tests(self, project: Project, files: Files, made: Files) -> Iterator[tuple[str, Build]]:
        build = project.build
        for name, rest in _OPTION.findall(files.code(build.folder, files.first(build.folder, *self.other_files))):
            description = "".join(re.findall(r"description\s*:\s*'([^']*)", rest))
            option = _definition(name, rest, True)
            if option and option not in build.options and may_be_for_tests(name, description):
                yield option, replace(build, options=(*build.options, option), tests=Tests(has_results=True))

    def installed_programs(self, files: Files) -> Iterator[str]:
        for code in map(files.code, files.matching(r"^(?:[^/]+/)?meson\.build$")):
            yield from re.findall(r"\bexecutable\s*\(\s*'([\w.+-]+)'\s*,[^()]*\binstall\s*:\s*true", code)

    def result_files(self, build: Build, tests: Tests) -> tuple[str, ...]:
        return (f"{_out(build)}/meson-logs/testlog.junit.xml",)


def use_newest_meson(project: Project) -> None:
    project.apt.pop("meson", None)
    project.tools |= {"meson": ("*", "the distribution's is too old"), "ninja": ("*", "runs the build")}


def _out(build: Build) -> str:
    return build.build_folder or "build"


def _switches(part: str, options: str, project: str) -> tuple[str, ...]:
    """The definitions that switch a part on. A feature left at "auto" may be dropped in silence."""
    wanted = [(name, rest, value_for(part, name, project)) for name, rest in _OPTION.findall(options)]
    return tuple(
        filter(None, (_definition(name, rest, value) for name, rest, value in wanted if value is not None))
    )


def _definition(name: str, declaration: str, wanted: bool) -> str:
    """Empty if the option is no switch, or has that value already."""
    kind = re.search(r"type\s*:\s*'(boolean|feature)'", declaration)
    default = re.search(r"value\s*:\s*'?(\w+)", declaration)
    value = str(wanted).lower() if kind and kind[1] == "boolean" else "enabled" if wanted else "disabled"
    return f"-D{name}={value}" if kind and value != (default[1] if default else "true") else ""


def _is_required(files: Files, name: str, arguments: str) -> bool:
    """A fallback that the source does not hold is a download, which a package makes needless."""
    fallback = re.search(r"fallback\s*:\s*\[?\s*'([^']*)'", arguments)
    is_held = files.has(rf"^subprojects/{re.escape(fallback[1] if fallback else name)}[^/]*/meson\.build$")
    return not (is_held or re.search(r"required\s*:(?!\s*true\b)|^\s*,\s*'", arguments))


def _unconditional(files: Files, folder: str, seen: set[str]) -> Iterator[tuple[str, str, str]]:
    """The calls that are made whatever the options are: the function, its first argument and the others."""
    seen.add(folder)
    depth = 0
    for found in _TOKEN.finditer(files.code(folder, "meson.build")):
        keyword, done, function, first, rest = found.groups()
        if done:
            return
        if keyword:
            depth += -1 if keyword.startswith("end") else 1
        elif depth == 0 and function != "subdir":
            yield function, first, rest
        elif depth == 0 and (subfolder := below(folder, first)) not in seen:
            yield from _unconditional(files, subfolder, seen)
