"""The ways in which the reporter may have built the project, the likeliest first."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.draft.calls import ShownCall, calls_of, system_of
from labs.authoring.draft.expectation import failing_step, may_be_shown_alone
from labs.authoring.draft.report import Report
from labs.authoring.projects import project_folders, read_projects
from labs.buildsystems.files import Files
from labs.buildsystems.known import is_build_file, system_named
from labs.buildsystems.make import has_target, is_object
from labs.buildsystems.one_file import OneFile
from labs.buildsystems.system import Build, BuildSystem, Project, Tests
from labs.compilers import SOURCE_SUFFIX
from labs.diagnostics.compiled import files_named
from labs.diagnostics.facts import gave_up_on
from labs.model.errors import UsageError
from labs.model.text import file_name

_MOST_FOLDERS, _MOST_MAKEFILES, _NEAR = 4, 200, 8
_ONE_FILE = OneFile()
_NOT_BUILDING = re.compile(r"\w*clean|\w*install\S*|help|check|tests?")


class Way(Struct, frozen=True, kw_only=True):
    system: BuildSystem | None = None
    build: Build = Build()
    project: Project | None = None
    """What the source's build files say, if the source is at hand."""
    call: ShownCall | None = None
    """The reporter's own command, whose options `build` has."""
    failing: str = "build"
    """The step that fails: "configure", "build", "test" or, for a command that is not known, "run"."""
    first: str = ""
    """A command to run before the build step's own."""
    hidden_variables: tuple[str, ...] = ()
    """Variables of the recipe's that the configure step is not to see."""

    @property
    def steps(self) -> dict[str, str]:
        """The scripts by name. The tests are left out unless they are what fails."""
        steps = dict(self.system.steps(self.build)) if self.system else {}
        if self.failing != "test":
            steps.pop("test", None)
        if self.hidden_variables and "configure" in steps:
            steps["configure"] = f"unset {' '.join(self.hidden_variables)} && {steps['configure']}"
        return {**steps, "build": f"{self.first}\n{steps['build']}\n"} if self.first else steps

    @property
    def only(self) -> str | None:
        """The one file or object that it builds, if it does not build the project."""
        objects = (target for target in self.build.targets if is_object(target))
        return self.build.file if self.system is _ONE_FILE else next(objects, None)

    def with_tests(self) -> Way:
        switches = self.project.test_options if self.project else ()
        options = tuple(dict.fromkeys((*self.build.options, *switches)))
        build = replace(self.build, options=options, tests=self.build.tests or Tests())
        return replace(self, build=build, failing="test")

    def __str__(self) -> str:
        return "; ".join(script.strip().replace("\n", "; ") for script in self.steps.values())


def ways_of(report: Report, files: Files | None, windows: bool = False) -> list[Way]:
    """There is at least one. Without the source's `files`, the steps are the build system's usual ones."""
    system, _ = system_of(report) or (None, None)
    calls = calls_of(report, system) if system else []
    call = calls[0] if calls and not calls[0].is_plain else None
    projects = _projects(report, files, system, calls) if files else []
    projects = projects or (alone(report, files) if files and not windows else [])
    if windows or not projects or (system and not system.top_files):
        system = system or (projects[0].system if projects else None)
        build = Build(folder=call.folder or ".", file=call.file) if call else Build()
        ways = [Way(system=system, build=replace(build, tests=Tests(), windows=windows))]
    else:
        ways = [Way(system=project.system, build=project.build, project=project) for project in projects]
    if files:
        ways = [*(aimed for way in ways[:1] for aimed in _with_targets(way, calls, files)), *ways]
    return [_up_to_failure(report, _as_called(report, way, system, call)) for way in ways]


def alone(report: Report, files: Files) -> list[Project]:
    """The compiler on just the file with the error, if that can show it. A library of headers builds nothing."""
    if not (report.error and may_be_shown_alone(report)):
        return []
    paths = [failing_source(report, files), *source_file(report.error.file, files.paths)]
    path = next((each for each in paths if each and not each.endswith((".cu", ".cuh"))), None)
    return [_ONE_FILE.compiling(files, path)] if path else []


def source_file(path: str | None, paths: Collection[str]) -> list[str]:
    """The source's files that share the longest end with a reporter's path, the least deep first."""
    parts = PurePosixPath((path or "").replace("\\", "/")).parts
    for start in range(len(parts)):
        end = "/" + "/".join(parts[start:])
        if found := [each for each in paths if f"/{each}".endswith(end)]:
            return sorted(found, key=lambda each: (each.count("/"), each))
    return []


def failing_source(report: Report, files: Files) -> str | None:
    """The source file that must be compiled for the failure to show. For an error in a header, one that the lines
    around it name.
    """
    error = report.error
    if error is None or error.kind == "script":
        return None
    sources = list(files.matching(rf"{SOURCE_SUFFIX}$"))
    places = ((error.origin or "").rpartition(":")[0], error.file)
    if own := [path for place in places for path in source_file(place, sources)]:
        return own[0]
    if not (error.kind == "build" and error.line):
        return None
    lines, at = report.text.split("\n"), report.error_line or 0
    names = files_named("\n".join([*reversed(lines[max(at - _NEAR, 0) : at]), *lines[at : at + _NEAR]]))
    by_name = {PurePosixPath(path).stem: path for path in reversed(sources)}
    return next((by_name[name] for name in names if name in by_name), None)


def _projects(report: Report, files: Files, system: BuildSystem | None, calls: list[ShownCall]) -> list[Project]:
    """The projects in the folders that the report's commands name, at the top, and on the error's path."""
    folders = project_folders(files.paths)
    named = [
        posixpath.normpath(place).removeprefix("../")
        for call in calls
        for place in (call.folder, *call.words[:1])
        if place
    ]
    paths = source_file(report.error.file if report.error else None, files.paths)[:_MOST_FOLDERS]
    unit = failing_source(report, files)
    paths += filter(None, [unit])
    around = [str(folder) for path in paths for folder in reversed(PurePosixPath(path).parents)]
    # With no build file at the top, a project may have a folder for each platform.
    said = set(re.findall(r"\w[\w./-]*\w", report.text)) if "." not in folders else set()
    named += [folder for folder in folders if "/" in folder and folder in said]
    projects: list[Project] = []
    for folder in dict.fromkeys(each for each in (*named, None, *around) if each is None or each in folders):
        with contextlib.suppress(UsageError):
            projects += read_projects(files.root, files.paths, folder)
    if not any(project.system is system for project in projects) and (system or not projects):
        for folder in folders[: _MOST_FOLDERS * 5]:
            with contextlib.suppress(UsageError):
                projects += read_projects(files.root, files.paths, folder)
    used, likely = _other_makefiles(report, files, unit)
    # A project beside the file with the error may be no more than a manual's, or an example's.
    beside = [each for each in projects if likely and each.build.folder not in (".", *around, *named)]
    projects = [*_with_named_file(calls, files), *used, *(each for each in projects if each not in beside)]
    projects += [*likely, *beside]
    distinct = {(project.system.name, project.build): project for project in projects}
    # make runs the files that other systems write, so its messages say little of which one was used.
    is_telling = system and (not system.file_option or not all(call.is_plain for call in calls))
    tops = {project.build.folder for project in projects[:1]}
    return sorted(
        distinct.values(),
        key=lambda each: each.system is not system or not (is_telling or each.build.folder in tops),
    )


def _with_named_file(calls: list[ShownCall], files: Files) -> Iterator[Project]:
    for call in calls:
        if call.file and posixpath.join(call.folder, call.file) in files:
            yield Project(system=call.system, build=Build(folder=call.folder or ".", file=call.file))


def _other_makefiles(report: Report, files: Files, unit: str | None) -> tuple[list[Project], list[Project]]:
    """Makefiles under names of their own: those where the reporter's make stopped, and those that name `unit`."""
    paths = list(files.matching(r"(?i)(?:^|/)(?:makefile[._-](?!am$|in$)[\w.-]+|[\w.-]+\.ma?k)$"))[
        :_MOST_MAKEFILES
    ]
    texts = (files.code(path) for path in files.paths if paths and (path in paths or is_build_file(path)))
    included = set(re.findall(r"[\w.-]+", " ".join(re.findall(r"(?m)^-?include (.*)", "\n".join(texts)))))
    stopped_in = {file_name(each.makefile or "") for each in gave_up_on(report.text)}
    used, likely = list[Project](), list[Project]()
    for path in paths:
        folder, name = posixpath.split(path)
        project = Project(system=system_named("make"), build=Build(folder=folder or ".", file=name, parallel=True))
        if name in stopped_in - included:
            used.append(project)
        elif unit and name not in included and _may_build(files.code(path), unit):
            likely.append(project)
    return used, likely


def _may_build(makefile: str, unit: str) -> bool:
    """One with no commands is a list of dependencies."""
    return "\n\t" in makefile and PurePosixPath(unit).stem in files_named(makefile)


def _with_targets(way: Way, calls: list[ShownCall], files: Files) -> Iterator[Way]:
    """The way with the targets that a call names, where its build file has them."""
    if not (way.system and way.system.file_option):
        return
    folder = way.build.folder
    code = files.code(folder, way.build.file or files.first(folder, *way.system.top_files))
    for call in calls:
        known = [word for word in call.words if re.fullmatch(r"\w[\w./-]*", word) and has_target(code, word)]
        targets = tuple(word for word in known if not _NOT_BUILDING.fullmatch(word))
        if targets and call.system is way.system and call.words[0] in known:
            yield replace(way, build=replace(way.build, targets=targets))
            return


def _as_called(report: Report, way: Way, system: BuildSystem | None, call: ShownCall | None) -> Way:
    # The reporter's build type is the one that they gave, or none. Release would switch assertions off.
    way = replace(way, build=replace(way.build, release=False))
    if way.system is not system:
        return way
    configuration = report.find(r"--config (Debug|Release|RelWithDebInfo|MinSizeRel)\b")
    build = replace(
        way.build,
        options=tuple(option.value for option in call.options) if call else (),
        ninja=bool(report.find(r"-G ?\W?Ninja|^ninja: \w+|^\[\d+/\d+\] (?:Building|Linking)")),
        configuration=configuration.value if configuration else "",
    )
    return replace(way, build=build, call=call)


def _up_to_failure(report: Report, way: Way) -> Way:
    failing = failing_step(report, report.error) if report.error else "build"
    if failing == "test" or (failing == "run" and way.project):  # tests are the likeliest way to run what is built
        return way.with_tests()
    return replace(way, failing="build" if failing == "configure" and failing not in way.steps else failing)
