"""Lays out a drafted recipe, table by table."""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.draft import environment, origin, platform
from labs.authoring.draft.expectation import expected_text, line_of
from labs.authoring.draft.flags import Flag, failing_command, placed, read_flags
from labs.authoring.draft.found import libraries
from labs.authoring.draft.report import Cited, Report
from labs.authoring.draft.steps import write_steps
from labs.authoring.draft.ways import Way, ways_of
from labs.authoring.libraries import Library
from labs.authoring.setup import Fact, Setup, write_linux, write_reporter
from labs.authoring.toml_writer import MARK, Draft, TomlWriter
from labs.buildsystems.files import Files
from labs.buildsystems.known import SYSTEMS
from labs.buildsystems.system import Project
from labs.compilers import DRIVERS
from labs.diagnostics.lacks import needs_in_log
from labs.model.needs import Need
from labs.store.context import Context

_USES_CUDA = r"\bnvcc\b|\bptxas\b|\.cu\b|Found CUDA|CUDA compiler|\bcuda\w*\.h\b|-D\w*CUDA\w*=(?:ON|TRUE|1)"


class Choices(Struct, frozen=True, kw_only=True):
    """What a draft takes from among the candidates that a report gives."""

    way: Way
    path: str | None = None
    """The project's folder. Without it, the source is the repository that the report names."""
    revision: Fact | None = None
    exclude: tuple[str, ...] = ()
    submodules: dict[str, str] = {}
    flags: tuple[Flag, ...] = ()
    leaves_room: bool = False
    """Whether to write [env] even if it is empty, so that what is added later comes before the steps."""


def write_draft(
    report: Report, ctx: Context | None = None, files: Files | None = None, path: str | None = None
) -> Draft:
    """Draft the likeliest recipe. `files` are the project's, at `path`. With no `ctx`, nothing is looked up."""
    way = ways_of(report, files, is_from_windows(report))[0]
    choices = Choices(way=way, path=path, flags=likely_flags(report, way))
    toml = TomlWriter()
    toml.comment("Drafted by `lab draft`. Line numbers are the report's. Read it before you run it.")
    return lay_out(toml, report, ctx, choices, setup_of(report, way))


def likely_flags(report: Report, way: Way) -> tuple[Flag, ...]:
    """The reporter's flags and linker, without those that the steps' options have already."""
    flags = read_flags(report).given
    if (linker := environment.linker(report)) and not any("-fuse-ld" in flag.text for flag in flags):
        flags += placed([f"-fuse-ld={linker.value}"], str(linker))
    options = " ".join(way.build.options).replace("=-", " -").split()
    given = " ".join([*options, *(flag.text for flag in flags)])
    if re.search(r"_FORTIFY_SOURCE=[1-9]", given) and not re.search(r"(?<!\S)-O", given):
        flags += placed(["-O2"], "_FORTIFY_SOURCE does nothing without it")
    return tuple(flag for flag in flags if flag.text not in options)


def is_from_windows(report: Report) -> bool:
    system = platform.system(report)
    return system is not None and system.value == "windows"


def setup_of(report: Report, way: Way, compiler: str | None = None) -> Setup:
    """The reporter's platform, tools and libraries, with what the way of building needs."""
    setup = Setup()
    if system := platform.system(report):
        setup.facts["os"] = _fact(system)
    _tools(report, setup, way, compiler)
    if way.only:
        setup.differences.append(f"The recipe builds only {way.only}.")
    if not way.build.windows:
        _platform(report, setup)
        _libraries(report, setup, way.project)
    return setup


def lay_out(toml: TomlWriter, report: Report, ctx: Context | None, choices: Choices, setup: Setup) -> Draft:
    toml.value("description", "Reproduces a bug report")
    _source(toml, report, choices, setup)
    _system(toml, setup)
    if choices.way.build.windows:
        _write_windows(toml, report, setup)
    else:
        write_linux(toml, ctx, setup)
    if choices.flags or choices.leaves_room:
        toml.table("env")
    _flags(toml, report, choices.flags, setup)
    write_steps(toml, choices.way)
    _expect(toml, report, choices.way.failing)
    write_reporter(toml, setup)
    return replace(toml.draft(), differences=tuple(setup.differences))


def _source(toml: TomlWriter, report: Report, choices: Choices, setup: Setup) -> None:
    repository, named = origin.repository(report), origin.revision(report)
    setup.others |= {"commit": named.value} if named else {}
    is_unknown = repository is None and choices.path is None
    toml.table("source", disabled=is_unknown)
    if choices.path is not None:
        remark = f"the report is about {named.value} ({named})" if named and not choices.revision else ""
        toml.script("path", choices.path, remark)
    elif repository:
        toml.value("git", repository.value, repository)
    else:
        toml.fill_in("git", "", "the report names no repository; or run with --source DIR", disabled=True)
    if revision := choices.revision or (_fact(named) if named and choices.path is None else None):
        toml.value("rev", revision.value, revision.why, disabled=is_unknown)
    elif choices.path is None:
        toml.fill_in("rev", MARK, "the report names no commit", disabled=is_unknown)
        for commit in origin.other_commits(report):
            toml.comment(f"{commit.value} may be a submodule's commit ({commit})")
    elif choices.exclude:
        toml.value("exclude", choices.exclude)
    if choices.submodules:
        toml.value("submodules", dict(choices.submodules), "they could not be fetched")


def _system(toml: TomlWriter, setup: Setup) -> None:
    toml.table("container")
    system = setup.facts.get("os")
    if system is None:
        toml.fill_in("os", "linux", "the report names no operating system")
    elif system.value in ("linux", "windows"):
        toml.value("os", system.value, system.why)
    else:
        name = system.value.replace("macos", "macOS")
        toml.fill_in("os", "linux", f"the report is from {name}, which lab cannot run ({system.why})")
        setup.differences.append(f"The report is from {name}, which lab cannot run, so the recipe has Linux.")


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


def _tools(report: Report, setup: Setup, way: Way, compiler: str | None) -> None:
    project, windows = way.project, way.build.windows

    def add(tool: str, otherwise: str | None = "") -> None:
        found = environment.versions(report, tool)
        if len(found) == 1:
            setup.tools[tool] = _fact(found[0])
        elif otherwise is not None:
            setup.tools[tool] = Fact("*")
            doubt = "which one failed? " + "; ".join(map(str, found[:5]))
            setup.undecided[tool] = doubt if found else otherwise or "the report gives no version"

    compiler = compiler or environment.compiler(report, windows)
    if not compiler and (setup.fact("os") or "").lower() in ("macos", "freebsd", "openbsd"):
        compiler = "clang"
    if compiler in DRIVERS:
        add(compiler)
    elif not windows:
        add("gcc", "the report names no compiler")
    add("cuda", "" if report.find(_USES_CUDA) else None)
    own = project.tools if project else {}
    for tool in filter(None, (each.tool for each in SYSTEMS)):
        if tool in own or (way.system and tool == way.system.tool):
            add(tool, None if tool in own or project else "")
    if not windows:
        add("binutils", None)
    if (linker := environment.linker(report)) and not windows:
        add(linker.value)
    wanted = {name: Fact(*why) for name, why in own.items() if name != "gcc"}
    if not way.build.ninja and way.system and "ninja" in way.system.tools(replace(way.build, ninja=True)):
        wanted.pop("ninja", None)
    if way.system and not project:
        wanted |= {name: Fact(*why) for name, why in way.system.tools(way.build).items()}
        setup.apt |= way.system.apt(way.build)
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


def _flags(toml: TomlWriter, report: Report, flags: tuple[Flag, ...], setup: Setup) -> None:
    for name in dict.fromkeys(flag.variable for flag in flags):
        own = [flag for flag in flags if flag.variable == name]
        toml.value(name, " ".join(flag.text for flag in own), "; ".join(dict.fromkeys(flag.why for flag in own)))
    if left_out := read_flags(report).left_out:
        setup.differences.append(f"Flags that are of the reporter's machine are left out: {' '.join(left_out)}")
    if (command := failing_command(report)) and command.value:
        setup.others["flags"] = command.value


def _expect(toml: TomlWriter, report: Report, step: str) -> None:
    error = report.error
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
    if error.kind == "test" and error.line and (check := expected_text(report, error)):
        toml.value("error", check, "the check that failed")
    for other in report.findings.errors[1:5]:
        toml.comment(f"Also line {other.log_line}: {other.message[:100]}")


def _fact(cited: Cited) -> Fact:
    return Fact(cited.value, str(cited))
