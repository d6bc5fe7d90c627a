"""How the reporter built the project. Only options are taken from the report, never commands."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from labs.authoring.draft.report import Cited, Report

_SYSTEMS = (
    ("bazel", r"\bbazel(?:isk)? (?:build|test|run)\b|Build did NOT complete|\bbazel-out/"),
    ("python", r"Building (?:wheel|editable) for |running build_ext|setup\.py (?:build|install|bdist|develop)"),
    ("meson", r"The Meson build system|\bmeson setup\b|meson\.build:\d+"),
    (
        "cmake",
        r"compiler identification is|CMake (?:Error|Warning)|CMakeFiles[\\/]|CMAKE_INTDIR|Building CX*X? object"
        r"|Build files have been written|\bcmake(?:\.exe)? +(?:\.+|-[A-Z]|--build|--preset)|Test project ",
    ),
    ("autotools", r"^checking for [\w. -]+\.\.\. |\./configure\b|^configure: error"),
    (
        "make",
        r"\bg?make(?:\[\d+\])?: (?:\*\*\*|Entering)|^(?:\$ )?make(?: +-j ?\d*)?$"
        r"|^[$+] (?:\w+=.* )?g?make\b|`make`",
    ),
    ("python", r"\bpip3? (?:install|wheel)\b"),
)
_REST = r"((?:[\\^`] *\n|[^\n]){0,4000})"
_CONFIGURE = {
    "cmake": rf"(?<![\w.-])cmake(?:\.exe)? +(?![A-Za-z]+ [A-Za-z\d]|--build|--version|--install|-[EP] )"
    rf"(?!.*--(?:check-build-system|regenerate-during-build)){_REST}",
    "meson": rf"\bmeson (?:setup|build){_REST}",
    "autotools": rf"\./configure\b{_REST}",
    "make": rf"(?:^|[$+`] ?)g?make +(?=.*=){_REST}",
    "bazel": rf"\bbazel(?:isk)? (?:build|test|run){_REST}",
}
_OPTION = {
    "cmake": re.compile(r"-D[A-Za-z_][\w.+-]*(?::[A-Z]+)?=.*"),
    "meson": re.compile(r"-D[\w.:+-]+=.*|--buildtype=\w+"),
    "autotools": re.compile(r"--(?:enable|disable|with|without)-[\w-]+(?:=.*)?|(?:C|CXX|CPP|LD)FLAGS=.*"),
    "make": re.compile(r"(?!(?:CC|CXX|SHELL|MAKE\w*|AR|LD|RM)=)[A-Z][A-Z0-9_]*=(?:\w*|-.*)"),
    "bazel": re.compile(r"(?://|:|@)[\w/:.@+-]*|--(?:(?:cxx|c|link)opt|config|define|compilation_mode)=.*"),
}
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
    found = (replace(cited[0], value=name) for name, pattern in _SYSTEMS if (cited := report.find_all(pattern)))
    build = Build(system=next(found, None))
    if build.system is None or build.system.value not in _CONFIGURE:
        return build
    name = build.system.value
    arguments = _configure_arguments(report, name)
    build.has_command = bool(arguments)
    for word in arguments:
        if _OPTION[name].fullmatch(word.value):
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


def _configure_arguments(report: Report, system: str) -> list[Cited]:
    """The arguments of the command that configured the failing build."""
    commands = {}
    for found in report.matches(_CONFIGURE[system]):
        arguments = _arguments(report, *found.span(1))
        if any(word.value.startswith(("-", ".")) or _OPTION[system].fullmatch(word.value) for word in arguments):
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
