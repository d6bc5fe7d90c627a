"""Lays out a drafted recipe, table by table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from labs.authoring.draft import environment, origin, platform
from labs.authoring.draft.commands import Build, build_of
from labs.authoring.draft.expectation import expected_text, failing_step, line_of
from labs.authoring.draft.flags import failing_command, flags
from labs.authoring.draft.found import libraries
from labs.authoring.draft.report import Cited, Report
from labs.authoring.draft.steps import choices_of, write_steps
from labs.authoring.libraries import Library
from labs.authoring.setup import Fact, Setup, write_linux, write_reporter
from labs.authoring.toml_writer import MARK, Draft, TomlWriter
from labs.buildsystems.known import SYSTEMS, system_named
from labs.buildsystems.system import Project
from labs.diagnostics.lacks import needs_in_log
from labs.model.needs import Need
from labs.store.context import Context

_USES_CUDA = r"\bnvcc\b|\bptxas\b|\.cu\b|Found CUDA|CUDA compiler|cuda_runtime\.h|-D\w*CUDA\w*=(?:ON|TRUE|1)"


def write_draft(
    report: Report, ctx: Context | None = None, projects: Sequence[Project] = (), source: str | None = None
) -> Draft:
    """`projects` are the ways to build the folder `source`. With no `ctx`, nothing is looked up."""
    toml, setup, build = TomlWriter(), Setup(), build_of(report)
    error = report.findings.errors[0] if report.findings.errors else None
    toml.comment("Drafted by `lab draft`. Line numbers are the report's. Read it before you run it.")
    toml.value("description", "Reproduces a bug report")
    _source(toml, report, source, setup)
    windows = _system(toml, report, setup)
    project = None if windows else _project(projects, build)
    if windows and projects and build.system is None:
        build.system = Cited(projects[0].system.name, 0, "the project's build system")
    _tools(report, setup, build, project, windows)
    if windows:
        _write_windows(toml, report, setup)
    else:
        _platform(report, setup)
        _libraries(report, setup, project)
        write_linux(toml, ctx, setup)
    _flags(toml, report, setup)
    step = write_steps(toml, build, project, failing_step(report, error) if error else "build", windows)
    _expect(toml, report, step)
    write_reporter(toml, setup)
    return replace(toml.draft(), differences=tuple(setup.differences))


def _source(toml: TomlWriter, report: Report, source: str | None, setup: Setup) -> None:
    repository, revision = origin.repository(report), origin.revision(report)
    setup.others |= {"commit": revision.value} if revision else {}
    toml.table("source", disabled=repository is None and source is None)
    if source is not None:
        toml.script("path", source, f"the report is about {revision.value} ({revision})" if revision else "")
        return
    if repository:
        toml.value("git", repository.value, repository)
    else:
        toml.fill_in("git", "", "the report names no repository; or run with --source DIR", disabled=True)
    if revision:
        toml.value("rev", revision.value, revision, disabled=repository is None)
        return
    toml.fill_in("rev", MARK, "the report names no commit", disabled=repository is None)
    for commit in origin.other_commits(report):
        toml.comment(f"{commit.value} may be a submodule's commit ({commit})")


def _system(toml: TomlWriter, report: Report, setup: Setup) -> bool:
    """Returns whether it is Windows."""
    system = platform.system(report)
    toml.table("container")
    if system is None:
        toml.fill_in("os", "linux", "the report names no operating system")
        return False
    setup.facts["os"] = _fact(system)
    if system.value in ("linux", "windows"):
        toml.value("os", system.value, system)
    else:
        name = system.value.replace("macos", "macOS")
        toml.fill_in("os", "linux", f"the report is from {name}, which lab cannot run ({system})")
        setup.differences.append(f"The report is from {name}, which lab cannot run, so the recipe has Linux.")
    return system.value == "windows"


def _platform(report: Report, setup: Setup) -> None:
    is_linux = setup.fact("os") in ("linux", None)
    found = {"distro": platform.distro(report), "glibc": platform.glibc(report)} if is_linux else {}
    if is_linux and (musl := platform.musl(report)):
        found |= {"libc": replace(musl, value="musl"), "glibc": None}
    if (machine := platform.machine(report)) and setup.fact("os") != "macos":  # Apple's char is signed on ARM too
        found["arch"] = machine
    setup.facts |= {name: _fact(cited) for name, cited in found.items() if cited}
    if libcxx := platform.libcxx(report):
        setup.facts["stdlib"] = Fact("libc++", str(libcxx))
    elif (setup.fact("os") or "").lower() in ("macos", "freebsd", "openbsd") and "clang" in setup.tools:
        setup.facts["stdlib"] = Fact("libc++", "the system's own")


def _project(projects: Sequence[Project], build: Build) -> Project | None:
    """Built as the reporter built it, if it can be."""
    system = build.system.value if build.system else None
    alike = [project for project in projects if project.system.name == system]
    return None if system == "bazel" else next(iter(alike or projects), None)


def _tools(report: Report, setup: Setup, build: Build, project: Project | None, windows: bool) -> None:
    def add(tool: str, otherwise: str | None = "") -> None:
        found = environment.versions(report, tool)
        if len(found) == 1:
            setup.tools[tool] = _fact(found[0])
        elif otherwise is not None:
            setup.tools[tool] = Fact("*")
            doubt = "which one failed? " + "; ".join(map(str, found[:5]))
            setup.undecided[tool] = doubt if found else otherwise or "the report gives no version"

    compiler = environment.compiler(report, windows)
    if not compiler and (setup.fact("os") or "").lower() in ("macos", "freebsd", "openbsd"):
        compiler = "clang"
    if compiler in ("gcc", "clang"):
        add(compiler)
    elif not windows:
        add("gcc", "the report names no compiler")
    add("cuda", "" if report.find(_USES_CUDA) else None)
    system = project.system.name if project else build.system.value if build.system else ""
    own = project.tools if project else {}
    for tool in filter(None, (each.tool for each in SYSTEMS)):
        if tool == system or tool in own:
            add(tool, None if tool in own else "")
    if not windows:
        add("binutils", None)
    wanted = {name: Fact(*why) for name, why in own.items() if name != "gcc"}
    if system and not project:
        known, choices = system_named(system), choices_of(build, windows)
        wanted |= {name: Fact(*why) for name, why in known.tools(choices).items()}
        setup.apt |= known.apt(choices)
    setup.tools |= {name: fact for name, fact in wanted.items() if name not in setup.tools}
    if "gcc" in setup.tools and ((project and project.fortran) or report.find(r"\bgfortran\b")) and not windows:
        setup.options["gcc"] = {"components": ["gfortran"]}


def _libraries(report: Report, setup: Setup, project: Project | None) -> None:
    is_python = "pip" in setup.tools
    setup.libraries = libraries(report, is_python)
    for library in setup.libraries:  # the reporter's version counts for more than the project's request
        if library.version and library.need.kind == "python":
            setup.tools.pop(library.need.name, None)
    if is_python and not project:
        setup.libraries.append(Library(Need("python", "setuptools"), None, "builds the wheel"))
    if project:
        absent = needs_in_log(report.text[-(2**20) :])
        setup.libraries += [Library(need, None, f"for {need}") for need in project.needs if need not in absent]
        setup.apt |= {name: why for name, why in project.apt.items() if name not in setup.tools}


def _write_windows(toml: TomlWriter, report: Report, setup: Setup) -> None:
    toml.table("toolchain")
    for tool, fact in setup.tools.items():
        if tool in setup.undecided:
            toml.fill_in(tool, "*", setup.undecided[tool])
        else:
            toml.value(tool, fact.value, fact.why)
    if "gcc" in setup.tools:
        return
    if "clang" in setup.tools:
        toml.value("compiler", "clang")
    toml.table("toolchain.msvc")
    for tool, key in (("msvc", "version"), ("vs", "vs"), ("winsdk", "winsdk")):
        found = environment.versions(report, tool)
        if len(found) == 1:
            toml.value(key, found[0].value, found[0])
            setup.others |= {tool: found[0].value} if tool == "msvc" else {}
        else:
            why = "which one failed? " + "; ".join(map(str, found[:5])) if found else "the report gives no version"
            toml.fill_in(key, "*", why, disabled=tool != "msvc")


def _flags(toml: TomlWriter, report: Report, setup: Setup) -> None:
    variables, left_out = flags(report)
    if variables:
        toml.table("env")
    for name, cited in variables.items():
        toml.value(name, cited.value, cited)
    if left_out:
        setup.differences.append(f"Flags that are of the reporter's machine are left out: {' '.join(left_out)}")
    if (command := failing_command(report)) and command.value:
        setup.others["flags"] = command.value


def _expect(toml: TomlWriter, report: Report, step: str) -> None:
    error = report.findings.errors[0] if report.findings.errors else None
    text = error and (error.scope if error.kind == "test" else expected_text(report, error))
    toml.table("expect", disabled=not text)
    if error is None or not text:
        named = report.find(r"See logs for more information:\s+\S*?([^\s/\\]+\.log)")
        why = f"the error is in {named.value}, which the report lacks" if named else "no error was recognised"
        toml.fill_in("error", "", why, disabled=True)
        return
    toml.value("step", step)
    where = f"line {line_of(report, error, text)}" + (f": {error.code}" if error.code else "")
    toml.value("test" if error.kind == "test" else "error", text, where)
    for other in report.findings.errors[1:5]:
        toml.comment(f"Also line {other.log_line}: {other.message[:100]}")


def _fact(cited: Cited) -> Fact:
    return Fact(cited.value, str(cited))
