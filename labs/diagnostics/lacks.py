"""What a log says that the build did not find."""

from __future__ import annotations

import re
from collections.abc import Iterator

from labs.model.needs import Kind, Need, pkg_config_needs

_NAME = r"([\w.+-]{1,80})"
_PATH = r"([\w./+-]{1,200})"
_PROGRAM = rf"(?:/usr/bin/|/bin/)?{_NAME}"

# Messages of compilers, linkers, shells and interpreters, after quotes have been made straight.
_COMPLAINTS: tuple[tuple[Kind, str], ...] = (
    ("header", rf"(?i:error): {_PATH}: No such file or directory"),
    ("header", rf"error: '{_PATH}' file not found"),
    ("header", rf"(?:cannot open source file|Can't open included file) '{_PATH}'"),
    ("library", rf"(?:cannot find|unable to find library) -l{_NAME}"),
    ("file", rf"(?:cannot find -l:|error while loading shared libraries: ){_NAME}"),
    ("file", r"(?:No rule to make target|cannot find|ninja: error:) '?(/usr/[\w./+-]{1,200})"),
    ("file", r"(?:failed to load external entity|Attempt to load network entity) '?(https?://[^\s']{1,200})"),
    ("fortran", r"(?:Cannot|Can't) open module file '(\w{1,80})\.mod'"),
    ("pkg-config", rf"Package '?{_NAME}'? was not found in the pkg-config"),
    ("pkg-config", rf"Package '{_NAME}',? (?:required by '[^']{{0,80}}', )?not found"),
    ("pkg-config", rf"No package '{_NAME}' found"),
    ("python", r"No module named '?([\w.]{1,80})"),
    ("perl", r"Can't locate ([\w/]{1,80}\.pm) in @INC"),
    ("m4", r"(?:undefined (?:or overquoted )?macro: |macro ')([A-Z]\w{2,80})(?:$|' not found)"),
    ("m4", r"line \d+: (?:'\s*)?([A-Z][A-Z0-9]{1,20}_\w{2,80})(?:\(|: command not found)"),
    ("program", rf"Can't exec '{_PROGRAM}': No such file"),
    ("program", rf"{_PROGRAM}: bad interpreter"),
    ("program", rf"WARNING: '{_NAME}' is missing on your system"),
    ("program", rf"command '{_PROGRAM}' failed: No such file"),
    ("program", rf"FileNotFoundError: .{{0,80}}: '{_NAME}'$"),
    ("library", r"(?:but the target was not found|links to:?(?: target)?)\s+'?CUDA::(\w{1,80})"),
    ("program", r"^Could not find (curl|zip|unzip|tar)\. Please install"),  # vcpkg's bootstrap script
    # Meson
    ("pkg-config", rf"ERROR: Dependency '{_NAME}' not found"),
    ("program", rf"ERROR: Program(?:\(s\))? \[?'{_PROGRAM}"),
    ("library", rf"ERROR: \S+ (?:shared or static |static |shared )?library '{_NAME}' not found"),
    ("header", rf"ERROR: \S+ header '{_PATH}' not (?:found|usable)"),
    ("python", r"ERROR: .{0,80} is missing modules: ([\w.]{1,80})"),
    ("program", r"ERROR: .{0,200}?(?i:(pkg-config)) (?:binary )?(?:for machine .{0,40})?not found"),
    # Autoconf
    ("program", r"The (pkg-config) script could not be found"),
)
_NO_PROGRAM = re.compile(
    rf"(?:^|: )'?{_PROGRAM}'?: (?:[Cc]ommand not found|not found)$"
    rf"|^(?:\S*make(?:\[\d+\])?|\S*env): '?{_PROGRAM}'?: No such file or directory$"
)
_NO_TOOL = {
    r"No CMAKE_Fortran_COMPILER|Unknown compiler\(s\): \[\['gfortran|[Nn]o .{0,20}Fortran compiler": "gfortran",
    r"No CMAKE_CUDA_COMPILER|Failed to find nvcc|Could not find .?nvcc|suitable CUDA compiler": "nvcc",
    r"No CMAKE_C(?:XX)?_COMPILER|no acceptable C compiler": "gcc",
    r"could not find git for|Git program not found": "git",
    r"unable to find a build program corresponding to 'Ninja|Could not detect Ninja": "ninja",
}

# The results of checks, which a build may well go on from.
_CHECKS: tuple[tuple[Kind, str], ...] = (
    (
        "header",
        r"^(?:checking for|-- Looking for(?: \S+ include)?) ([\w/.+-]{1,200}\.h\w*)(?:\.\.\. no| - not found)",
    ),
    ("header", r"^checking ([\w/.+-]{1,200}\.h\w*) usability\.\.\. no"),
    ("library", rf"^checking for \S+ in -l{_NAME}\.\.\. no"),
    ("library", rf"^-- Looking for \S+ in {_NAME} - not found"),
    ("name", rf"^[Cc]hecking for {_NAME}(?: [^\n]{{0,40}})?\.\.\. ?(?:no|not found|false|missing)$"),
    ("cmake", rf"^-- Could NOT find {_NAME}"),
    ("pkg-config", rf"^-- Checking for (?:module|one of the modules) '{_NAME}"),
    ("pkg-config", rf"[Dd]ependency {_NAME} (?:for \S+ machine )?found: NO"),
    ("header", rf"^(?:Has header|Check usable header) '{_PATH}'.{{0,80}}: NO"),
    ("library", rf"^Library {_NAME} found: NO"),
    ("program", rf"^Program {_NAME}.{{0,80}} found: NO"),
)

_STOPS = re.compile(r"^configure: error:|^\S*meson\.build:[\d:]+ ERROR:", re.MULTILINE)
_BUILDING = re.compile(
    r"^(?:\S*make(?:\[\d+\])?: \*\*\*|FAILED: |ninja: build stopped|\S+:\d+:\d+: (?:fatal )?error: )", re.M
)
_CMAKE_ERROR = re.compile(
    r"^CMake Error.*\n(?:(?:[ \t].*|[A-Z_a-z0-9]+(?: \(ADVANCED\))?|Please set .*)?\n)*", re.M
)


def plain(log: str) -> str:
    """The log without colours or pip's indentation, and with every quote a straight single one."""
    text = re.sub(r"[‘’“”`\"]", "'", re.sub(r"\x1b\[[\d;]*[A-Za-z]|\r", "", log)) + "\n"
    indent = re.search(r"(?m)^( {1,8})(?:CMake Error|The Meson build system)", text)
    return re.sub(rf"(?m)^{indent[1]}", "", text) if indent else text


def needs_in_log(log: str) -> list[Need]:
    """What the build stopped for want of. That leaves out the checks that a configure step went on from."""
    text = plain(log)
    stop = stopping_message(text)
    found = [*complaints(stop or text), *_missing_programs(text), *_cmake_needs(stop)]
    found += [Need("program", name) for words, name in _NO_TOOL.items() if re.search(words, stop)]
    for modules in re.findall(r"Package requirements \((.{1,500}?)\) were not met", stop):
        found += pkg_config_needs(modules)
    for parts in re.findall(r"dependency Boost \(.{0,200}?missing: ([\w, ]{1,200})\)", text) if stop else ():
        found += [Need("library", f"boost_{part}") for part in parts.split(", ")]
    if stop:  # a macro that was never expanded is a command that the shell goes on from
        found += [need for need in complaints(text) if need.kind == "m4"]
    return list(dict.fromkeys(found))


def needs_in_fragment(text: str) -> list[Need]:
    """What a part of a message says is missing, as an [expect] quotes it."""
    headers = re.findall(r"[\w/+-]+\.h(?:pp|h|xx)?(?=: No such|' file not)", text)
    return [*failed_checks(plain(f"{text}\n-- {text}")), *(Need("header", name) for name in headers)]


def stopping_message(text: str) -> str:
    """The message with which CMake, Meson or a configure script gave up, if one did. `text` is `plain`."""
    blocks = "".join(_CMAKE_ERROR.findall(text))
    if blocks and "Configuring incomplete" in text:
        # These two say what is missing before the error, and not in it.
        if re.search(r"A required package was not found|None of the required", blocks):
            blocks += text[: text.find("CMake Error")].rpartition("-- Checking for ")[2]
        return blocks
    if _BUILDING.search(text[-20_000:]) and not re.search(r"(?m)^configure: error:", text):
        return blocks
    if first := _STOPS.search(text):
        return blocks + text[first.start() :]
    # A script may give up in words of its own, after its last check.
    checks = list(re.finditer(r"(?mi)^ *(?:checking|testing|looking for) .{1,200}(?:\.\.\.|: (?:yes|no))", text))
    return blocks + (text[checks[-1].start() :][:2000] if checks else "")


def complaints(text: str) -> list[Need]:
    return _in_order(text, _COMPLAINTS)


def failed_checks(text: str) -> list[Need]:
    """All that a log did not find, whether it mattered or not, in the log's order."""
    programs = [Need("program", name) for _, name in _not_found(text.splitlines())]
    return [*programs, *_in_order(text, _COMPLAINTS + _CHECKS)]


def _in_order(text: str, patterns: tuple[tuple[Kind, str], ...]) -> list[Need]:
    lines = "\n".join(line[:1000] for line in text.splitlines() if _TELLING.search(line))
    found = [
        (match.start(), Need(kind, match[1]))
        for kind, pattern in patterns
        for match in re.finditer(pattern, lines, re.MULTILINE)
    ]
    return [need for _, need in sorted(found, key=lambda pair: pair[0])]


_TELLING = re.compile(
    r"(?i)\bno\b|not|can't|unable|missing|macro|error|fail|false|entity|bad |checking for|line \d"
)


def _not_found(lines: list[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(lines):
        if line.endswith(("found", "directory")) and (found := _NO_PROGRAM.search(line[-300:])):
            yield number, found[1] or found[2]


def _missing_programs(text: str) -> Iterator[Need]:
    """A Makefile's `$(shell git describe)` may fail and do no harm, so the failure has to follow."""
    lines = text.rstrip().splitlines()
    for number, name in _not_found(lines):
        after = lines[number + 1 : number + 12]
        is_fatal = len(after) < 2 or any(re.search(r"(?:Error |code=|status:? )127\b", line) for line in after)
        if is_fatal or name.endswith("-config") or "FAILED: " in "".join(lines[max(0, number - 4) : number]):
            yield Need("program", name)


def _cmake_needs(stop: str) -> Iterator[Need]:
    text = " ".join(stop.split())
    for name, missing in re.findall(
        rf"Could (?:NOT|not) find {_NAME}(?: \(missing: ([^)]{{1,500}})\)|[,:] )", text
    ):
        parts = [word for word in missing.split() if word.islower()]
        yield from (Need("library", f"boost_{part}") for part in parts if name == "Boost")
        if name.startswith("Python") and "NumPy" in missing:
            yield Need("python", "numpy")
        yield Need("cmake", name)
    for name in re.findall(rf"package configuration file provided by '{_NAME}'", text):
        yield Need("cmake", name)
    for modules in re.findall(r"required packages were not found: ((?:- \S{1,80} ?)+)", text):
        yield from pkg_config_needs(modules.replace("- ", ""))
    for modules in re.findall(r"None of the required '([^']{1,500})' found", text):
        yield from pkg_config_needs(modules)[:1]
    for names in re.findall(r"Could not find \w+ using the following (?:files|names): ([\w./+-]{1,200})", text):
        yield Need("header" if "." in names else "name", names)
    for path in re.findall(r"(?:references the file|Config file at) '(/usr/[^']{1,200})'", text):
        yield Need("file", path)
    if re.search(r"pkg-config tool not found", text):
        yield Need("program", "pkg-config")
