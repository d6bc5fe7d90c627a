"""Lays out a drafted recipe, table by table."""

from __future__ import annotations

import shlex

from labs.authoring.draft import environment, origin
from labs.authoring.draft.commands import Build, build_of, flags
from labs.authoring.draft.expectation import expected_text, failing_step, line_of
from labs.authoring.draft.report import Report
from labs.authoring.toml_writer import MARK, Draft, TomlWriter

_UNKNOWN_COMMAND = "echo This step is still to be filled in && exit 2"
_TESTS = {
    "cmake": "ctest --test-dir build --output-on-failure",
    "meson": "meson test -C build --print-errorlogs",
    "autotools": "make check",
    "make": "make check",
}


def write_draft(report: Report) -> Draft:
    toml = TomlWriter()
    build = build_of(report)
    error = report.findings.errors[0] if report.findings.errors else None
    step = failing_step(report, error) if error else "build"
    toml.comment("Drafted by `lab draft`. Line numbers are the report's. Read it before you run it.")
    toml.value("description", "Reproduces a bug report")
    _source(toml, report)
    windows = _container(toml, report)
    _toolchain(toml, report, build, windows)
    if variables := flags(report):
        toml.table("env")
        for name, cited in variables.items():
            toml.value(name, cited.value, cited)
    step = _steps(toml, build, step, windows)
    _expect(toml, report, step)
    return toml.draft()


def _source(toml: TomlWriter, report: Report) -> None:
    repository, revision = origin.repository(report), origin.revision(report)
    toml.table("source", disabled=repository is None)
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


def _container(toml: TomlWriter, report: Report) -> bool:
    system = environment.system(report)
    toml.table("container")
    if system is None:
        toml.fill_in("os", "linux", "the report names no operating system")
    elif system.value == "macos":
        toml.fill_in("os", "linux", f"the report is from macOS, which lab cannot run ({system})")
    else:
        toml.value("os", system.value, system)
    windows = system is not None and system.value == "windows"
    if not windows and (image := environment.image(report)):
        toml.value("image", image.value, f"if the distribution matters; {image}", disabled=True)
    return windows


def _toolchain(toml: TomlWriter, report: Report, build: Build, windows: bool) -> None:
    toml.table("toolchain")
    compiler = environment.compiler(report, windows)
    if compiler in ("gcc", "clang"):
        _version(toml, report, compiler, compiler)
    elif not windows:
        toml.fill_in("gcc", "*", "the report names no compiler")
    if report.find(
        r"\bnvcc\b|\bptxas\b|\.cu\b|Found CUDA|CUDA compiler|cuda_runtime\.h|-D\w*CUDA\w*=(?:ON|TRUE|1)"
    ):
        _version(toml, report, "cuda", "cuda")
    elif found := environment.versions(report, "cuda"):
        toml.value("cuda", found[0].value, found[0])
    system = build.system.value if build.system else None
    if system in ("cmake", "meson"):
        _version(toml, report, system, system)
    if build.ninja or system == "meson":
        toml.value("ninja", "*", build.ninja or "runs the build")
    if system == "autotools":
        for tool in ("autoconf", "automake", "libtool", "pkg-config"):
            toml.value(tool, "*", "makes ./configure in a checkout")
    if windows and compiler != "gcc":
        if compiler == "clang":
            toml.value("compiler", "clang")
        toml.table("toolchain.msvc")
        _version(toml, report, "msvc", "version")
        for option in ("vs", "winsdk"):
            _version(toml, report, option, option, optional=True)


def _version(toml: TomlWriter, report: Report, tool: str, key: str, optional: bool = False) -> None:
    found = environment.versions(report, tool)
    if len(found) == 1:
        toml.value(key, found[0].value, found[0])
    else:
        why = "which one failed? " + "; ".join(map(str, found[:5])) if found else "the report gives no version"
        toml.fill_in(key, "*", why, disabled=optional)


def _steps(toml: TomlWriter, build: Build, failing: str, windows: bool) -> str:
    """Writes the steps up to the one that fails, and returns that one's name."""
    if build.system is None:
        _step(toml, "build" if failing == "configure" else failing)
        toml.fill_in("run", _UNKNOWN_COMMAND, "the report does not show how the project is built")
        return "build" if failing == "configure" else failing
    system = build.system.value
    if system != "make":
        _step(toml, "configure")
        for option in filter(None, (build.folder, *build.options)):
            toml.comment(option)
        for option in build.left_out:
            toml.comment(f"Left out, as it may depend on the reporter's machine: {option}")
        toml.value("run", _configure_command(build, system, windows), build.system)
    _step(toml, "build")
    configuration = build.configuration.value if build.configuration else None
    if system == "cmake":
        command = "cmake --build build" + (f" --config {configuration}" if configuration else "")
        toml.value("run", command, build.configuration or "")
    else:
        toml.value("run", "meson compile -C build" if system == "meson" else "make", build.system)
    if failing == "test":
        _step(toml, "test")
        toml.value(
            "run", _TESTS[system] + (f" -C {configuration or 'Debug'}" if windows and system == "cmake" else "")
        )
    elif failing == "run":
        _step(toml, "run")
        toml.fill_in("run", _UNKNOWN_COMMAND, "the command that fails once the project is built")
    return "build" if failing == "configure" and system == "make" else failing


def _step(toml: TomlWriter, name: str) -> None:
    toml.table("step", repeated=True)
    toml.value("name", name)


def _configure_command(build: Build, system: str, windows: bool) -> str:
    if system == "cmake":
        words = ["cmake", "-S", build.folder.value if build.folder else ".", "-B", "build"]
        words += ["-G", "Ninja"] if build.ninja else []
    else:
        words = ["meson", "setup", "build"] if system == "meson" else ["./configure"]
    words += [option.value for option in build.options]
    if windows:  # options hold nothing that cmd expands between double quotes
        return " ".join(word if shlex.quote(word) == word else f'"{word}"' for word in words)
    return ("[ -x configure ] || autoreconf -fi; " if system == "autotools" else "") + shlex.join(words)


def _expect(toml: TomlWriter, report: Report, step: str) -> None:
    error = report.findings.errors[0] if report.findings.errors else None
    text = error and (error.scope if error.kind == "test" else expected_text(report, error))
    toml.table("expect", disabled=not text)
    if error is None or not text:
        toml.fill_in("error", "", "no error was recognised in the report", disabled=True)
        return
    toml.value("step", step)
    where = f"line {line_of(report, error, text)}" + (f": {error.code}" if error.code else "")
    toml.value("test" if error.kind == "test" else "error", text, where)
    for other in report.findings.errors[1:5]:
        toml.comment(f"Also line {other.log_line}: {other.message[:100]}")
