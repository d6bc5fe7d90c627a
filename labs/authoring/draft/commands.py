"""How the reporter built the project. Only options are taken from the report, never commands."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from labs.authoring.draft.report import Cited, Report
from labs.buildsystems.known import SYSTEMS, system_named
from labs.buildsystems.system import BuildSystem

_REST = r"((?:[\\^`] *\n|[^\n]){0,4000})"
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s"';|&`])+|[;|&`]""")
# Nothing that bash, cmd or PowerShell would expand, even between quotes.
_INERT = re.compile(r"[\w .,:;+=/@-]*", re.ASCII)
_ABSOLUTE = re.compile(r"(?:[=;, ]|-[IL])(?:/\w+/|/(?:usr|opt)\b|[A-Za-z]:/|\.\./)")
_NAMES_A_TOOL = re.compile(r"-DCMAKE_(?:\w+_COMPILER(?:_LAUNCHER)?|MAKE_PROGRAM|TOOLCHAIN_FILE)[:=]")


@dataclass
class Build:
    system: Cited | None
    options: list[Cited] = field(default_factory=list)
    left_out: list[Cited] = field(default_factory=list)  # options that mean something only on their machine
    has_command: bool = False
    folder: Cited | None = None
    ninja: Cited | None = None
    configuration: Cited | None = None


def build_of(report: Report) -> Build:
    signs = [*((each, each.signs) for each in SYSTEMS), *((each, each.call) for each in SYSTEMS if each.call)]
    found = (replace(cited[0], value=each.name) for each, pattern in signs if (cited := report.find_all(pattern)))
    build = Build(system=next(found, None))
    if build.system is None or not (system := system_named(build.system.value)).option:
        return build
    name = system.name
    arguments = _configure_arguments(report, system)
    build.has_command = bool(arguments)
    for word in arguments:
        if re.fullmatch(system.option, word.value):
            (
                build.options if is_portable(word.value.replace("//", "", name == "bazel")) else build.left_out
            ).append(word)
        elif word.value.startswith("--preset"):
            build.left_out.append(word)
        elif name == "cmake" and re.fullmatch(r"-S(?:\./)?\w[\w-]*(?:/\w[\w-]*)*", word.value):
            folder = _inside_clone(report, word.value[2:].removeprefix("./"))
            build.folder = replace(word, value=folder) if folder else None
    build.ninja = report.find(r"-G ?\W?Ninja|^ninja: \w+|^\[\d+/\d+\] (?:Building|Linking)")
    build.configuration = report.find(r"--config (Debug|Release|RelWithDebInfo|MinSizeRel)\b")
    return build


def is_portable(option: str) -> bool:
    return bool(_INERT.fullmatch(option)) and not _ABSOLUTE.search(option) and not _NAMES_A_TOOL.match(option)


def _inside_clone(report: Report, folder: str) -> str:
    """A path from the folder in which the repository was cloned, as one from the repository's top."""
    top, _, rest = folder.partition("/")
    name = re.escape(top)
    is_clone = report.find(rf"git clone .*(?:[/:]{name}(?:\.git)?/?| {name})(?: +-.*| *&&.*| *)$")
    return rest if is_clone and not report.find(rf"\bcd (?:\./)?{name}\b") else folder


def _configure_arguments(report: Report, system: BuildSystem) -> list[Cited]:
    """The arguments of the command that configured the failing build."""
    commands = {}
    for found in report.matches(system.call + _REST):
        arguments = _arguments(report, *found.span(1))
        if any(word.value.startswith(("-", ".")) or re.fullmatch(system.option, word.value) for word in arguments):
            commands[replace(report.cite(found), value=str(found.start()))] = arguments
    chosen = report.nearest(commands)
    return commands[chosen] if chosen else []


def _arguments(report: Report, start: int, end: int) -> list[Cited]:
    words: list[Cited] = []
    for found in _WORD.finditer(report.text, start, end):
        if found[0] in ("\\", "^", "`") and not report.text[found.end() : end].split("\n")[0].strip():
            continue
        if found[0] in (";", "|", "&", "`", "--"):  # the last starts CMake's output, where lines were joined
            break
        word = re.sub(r""""([^"]*)"|'([^']*)'""", r"\1\2", found[0])
        cited = replace(report.cite(found), value=word)
        if words and words[-1].value in ("-D", "-S", "--preset"):
            flag = words.pop()
            cited = replace(cited, value=flag.value + word, quote=f"{flag.quote} {cited.quote}")
        words.append(cited)
    return words
