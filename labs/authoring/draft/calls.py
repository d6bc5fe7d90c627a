"""The calls of build tools that a report shows. They are read word by word, and never run as they stand."""

from __future__ import annotations

import re

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.draft.report import Cited, Report
from labs.buildsystems.known import SYSTEMS
from labs.buildsystems.system import BuildSystem
from labs.privacy.redact import redact

CUDA_HOME = "/usr/local/cuda"

_REST = r"((?:[\\^`] *\n|[^\n]){0,4000})"
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s"';|&`])+|[;|&`'"]""")
# Nothing that bash, cmd or PowerShell would expand, even between quotes.
_INERT = re.compile(r"[\w .,:;+=/@-]*", re.ASCII)
_ABSOLUTE = re.compile(r"(?:[=;, ]|-[IL])(?:/\w+/|/(?:usr|opt)\b|[A-Za-z]:/|\.\./)")
_THEIR_CUDA = re.compile(r"\$[({]?CUDA\w*[)}]?|/(?:usr/local|opt)/cuda(?:-[\d.]+)?")
_NAMES_A_TOOL = re.compile(r"-DCMAKE_(?:\w+_COMPILER(?:_LAUNCHER)?|MAKE_PROGRAM|TOOLCHAIN_FILE)[:=]")


class ShownCall(Struct, frozen=True, kw_only=True):
    system: BuildSystem
    line: int
    options: tuple[Cited, ...] = ()
    left_out: tuple[Cited, ...] = ()
    """Options that mean something only on the reporter's machine."""
    folder: str = ""
    file: str = ""
    words: tuple[str, ...] = ()
    """The other arguments. Each may be a target, a folder, or the rest of a sentence."""

    @property
    def is_plain(self) -> bool:
        return not (self.options or self.left_out or self.folder or self.file)


def system_of(report: Report) -> tuple[BuildSystem, Cited] | None:
    """The build system that the report shows at work, or else one that it calls."""
    signs = [*((each, each.signs) for each in SYSTEMS), *((each, each.call) for each in SYSTEMS if each.call)]
    return next(((system, cited[0]) for system, pattern in signs if (cited := report.find_all(pattern))), None)


def calls_of(report: Report, system: BuildSystem) -> list[ShownCall]:
    """The report's calls of a build system. Those with options come first, then the nearest before the error."""
    matches = report.matches(system.call + _REST) if system.call and system.option else []
    calls = [_call(report, system, found) for found in matches]
    error = report.error_line or 0
    return sorted(calls, key=lambda call: (call.is_plain, call.line > error, abs(error - call.line)))


def portable(option: str) -> str | None:
    """The option with lab's CUDA folder for the reporter's. None if it is of their machine, or holds a secret."""
    bare = _THEIR_CUDA.sub("cuda", option)
    is_local = not _INERT.fullmatch(bare) or _ABSOLUTE.search(bare) or _NAMES_A_TOOL.match(bare)
    return None if is_local or redact(option) != option else _THEIR_CUDA.sub(CUDA_HOME, option)


def _call(report: Report, system: BuildSystem, found: re.Match[str]) -> ShownCall:
    options, left_out, words = list[Cited](), list[Cited](), list[str]()
    places = dict.fromkeys(filter(None, (system.folder_option, system.file_option)), "")
    start, end = found.span(1)
    if (quote := found[0][0]) in "'\"" and quote in found[1]:  # a command that a sentence quotes
        end = start + found[1].index(quote)
    for word in _arguments(report, start, end, joined=("-D", "--preset", *places)):
        if flag := next(filter(word.value.startswith, places), None):
            places[flag] = word.value.removeprefix(flag)
        elif re.fullmatch(system.option, word.value) and (kept := portable(word.value)):
            options.append(replace(word, value=kept))
        elif re.fullmatch(system.option, word.value) or word.value.startswith("--preset"):
            left_out.append(word)
        elif not word.value.startswith("-"):
            words.append(word.value)
    return ShownCall(
        system=system,
        line=report.cite(found).line,
        options=tuple(options),
        left_out=tuple(left_out),
        folder=_inside_clone(report, places.get(system.folder_option, "")),
        file=_inside_clone(report, places.get(system.file_option, "")),
        words=tuple(words),
    )


def _inside_clone(report: Report, path: str) -> str:
    """A path from the repository's top. Empty for one that leads out of it, or is the top itself."""
    path = path.removeprefix("./").rstrip("/")
    if not re.fullmatch(r"\w[\w.-]*(?:/\w[\w.-]*)*", path, re.ASCII):
        return ""
    top, _, rest = path.partition("/")
    name = re.escape(top)
    is_clone = report.find(rf"git clone .*(?:[/:]{name}(?:\.git)?/?| {name})(?: +-.*| *&&.*| *)$")
    return rest if is_clone and not report.find(rf"\bcd (?:\./)?{name}\b") else path


def _arguments(report: Report, start: int, end: int, joined: tuple[str, ...]) -> list[Cited]:
    """The words up to the command's end. Each of the options in `joined` makes one word with its value."""
    words: list[Cited] = []
    for found in _WORD.finditer(report.text, start, end):
        if found[0] in ("\\", "^", "`") and not report.text[found.end() : end].split("\n")[0].strip():
            continue
        if found[0] in (";", "|", "&", "`", "'", '"', "--"):  # "--" starts CMake's output, where lines were joined
            break
        word = re.sub(r""""([^"]*)"|'([^']*)'""", r"\1\2", found[0])
        cited = replace(report.cite(found), value=word)
        if words and words[-1].value in joined:
            flag = words.pop()
            cited = replace(cited, value=flag.value + word, quote=f"{flag.quote} {cited.quote}")
        words.append(cited)
    return words
