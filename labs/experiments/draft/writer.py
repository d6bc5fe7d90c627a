"""Lays out a drafted recipe, table by table."""

from __future__ import annotations

import shlex

from labs.experiments.draft import environment, origin
from labs.experiments.draft.commands import Build, build_of, flags
from labs.experiments.draft.expectation import expected_text, failing_step, line_of
from labs.experiments.draft.report import Report
from labs.experiments.draft.sheet import MARK, Draft, Sheet

_UNKNOWN_COMMAND = "echo This step is still to be filled in && exit 2"
_TESTS = {
    "cmake": "ctest --test-dir build --output-on-failure",
    "meson": "meson test -C build --print-errorlogs",
    "autotools": "make check",
    "make": "make check",
}


def write_draft(report: Report) -> Draft:
    sheet = Sheet()
    build = build_of(report)
    error = report.findings.errors[0] if report.findings.errors else None
    step = failing_step(report, error) if error else "build"
    sheet.comment("Drafted by `lab draft`. Line numbers are the report's. Read it before you run it.")
    sheet.value("description", "Reproduces a bug report")
    _source(sheet, report)
    windows = _container(sheet, report)
    _toolchain(sheet, report, build, windows)
    if variables := flags(report):
        sheet.table("env")
        for name, cited in variables.items():
            sheet.value(name, cited.value, cited)
    step = _steps(sheet, build, step, windows)
    _expect(sheet, report, step)
    return sheet.draft()


def _source(sheet: Sheet, report: Report) -> None:
    repository, revision = origin.repository(report), origin.revision(report)
    sheet.table("source", disabled=repository is None)
    if repository:
        sheet.value("git", repository.value, repository)
    else:
        sheet.fill_in("git", "", "the report names no repository; or run with --source DIR", disabled=True)
    if revision:
        sheet.value("rev", revision.value, revision, disabled=repository is None)
        return
    sheet.fill_in("rev", MARK, "the report names no commit", disabled=repository is None)
    for commit in origin.other_commits(report):
        sheet.comment(f"{commit.value} may be a submodule's commit ({commit})")


def _container(sheet: Sheet, report: Report) -> bool:
    system = environment.system(report)
    sheet.table("container")
    if system is None:
        sheet.fill_in("os", "linux", "the report names no operating system")
    elif system.value == "macos":
        sheet.fill_in("os", "linux", f"the report is from macOS, which lab cannot run ({system})")
    else:
        sheet.value("os", system.value, system)
    windows = system is not None and system.value == "windows"
    if not windows and (image := environment.image(report)):
        sheet.value("image", image.value, f"if the distribution matters; {image}", disabled=True)
    return windows


def _toolchain(sheet: Sheet, report: Report, build: Build, windows: bool) -> None:
    sheet.table("toolchain")
    compiler = environment.compiler(report, windows)
    if compiler in ("gcc", "clang"):
        _version(sheet, report, compiler, compiler)
    elif not windows:
        sheet.fill_in("gcc", "*", "the report names no compiler")
    if report.find(
        r"\bnvcc\b|\bptxas\b|\.cu\b|Found CUDA|CUDA compiler|cuda_runtime\.h|-D\w*CUDA\w*=(?:ON|TRUE|1)"
    ):
        _version(sheet, report, "cuda", "cuda")
    elif found := environment.versions(report, "cuda"):
        sheet.value("cuda", found[0].value, found[0])
    system = build.system.value if build.system else None
    if system in ("cmake", "meson"):
        _version(sheet, report, system, system)
    if build.ninja or system == "meson":
        sheet.value("ninja", "*", build.ninja or "runs the build")
    if system == "autotools":
        for tool in ("autoconf", "automake", "libtool", "pkg-config"):
            sheet.value(tool, "*", "makes ./configure in a checkout")
    if windows and compiler != "gcc":
        if compiler == "clang":
            sheet.value("compiler", "clang")
        sheet.table("toolchain.msvc")
        _version(sheet, report, "msvc", "version")
        for option in ("vs", "winsdk"):
            _version(sheet, report, option, option, optional=True)


def _version(sheet: Sheet, report: Report, tool: str, key: str, optional: bool = False) -> None:
    found = environment.versions(report, tool)
    if len(found) == 1:
        sheet.value(key, found[0].value, found[0])
    else:
        why = "which one failed? " + "; ".join(map(str, found[:5])) if found else "the report gives no version"
        sheet.fill_in(key, "*", why, disabled=optional)


def _steps(sheet: Sheet, build: Build, failing: str, windows: bool) -> str:
    """Writes the steps up to the one that fails, and returns that one's name."""
    if build.system is None:
        _step(sheet, "build" if failing == "configure" else failing)
        sheet.fill_in("run", _UNKNOWN_COMMAND, "the report does not show how the project is built")
        return "build" if failing == "configure" else failing
    system = build.system.value
    if system != "make":
        _step(sheet, "configure")
        for option in filter(None, (build.folder, *build.options)):
            sheet.comment(option)
        for option in build.left_out:
            sheet.comment(f"Left out, as it may depend on the reporter's machine: {option}")
        sheet.value("run", _configure_command(build, system, windows), build.system)
    _step(sheet, "build")
    configuration = build.configuration.value if build.configuration else None
    if system == "cmake":
        command = "cmake --build build" + (f" --config {configuration}" if configuration else "")
        sheet.value("run", command, build.configuration or "")
    else:
        sheet.value("run", "meson compile -C build" if system == "meson" else "make", build.system)
    if failing == "test":
        _step(sheet, "test")
        sheet.value(
            "run", _TESTS[system] + (f" -C {configuration or 'Debug'}" if windows and system == "cmake" else "")
        )
    elif failing == "run":
        _step(sheet, "run")
        sheet.fill_in("run", _UNKNOWN_COMMAND, "the command that fails once the project is built")
    return "build" if failing == "configure" and system == "make" else failing


def _step(sheet: Sheet, name: str) -> None:
    sheet.table("step", repeated=True)
    sheet.value("name", name)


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


def _expect(sheet: Sheet, report: Report, step: str) -> None:
    error = report.findings.errors[0] if report.findings.errors else None
    text = error and (error.scope if error.kind == "test" else expected_text(report, error))
    sheet.table("expect", disabled=not text)
    if error is None or not text:
        sheet.fill_in("error", "", "no error was recognised in the report", disabled=True)
        return
    sheet.value("step", step)
    where = f"line {line_of(report, error, text)}" + (f": {error.code}" if error.code else "")
    sheet.value("test" if error.kind == "test" else "error", text, where)
    for other in report.findings.errors[1:5]:
        sheet.comment(f"Also line {other.log_line}: {other.message[:100]}")
