"""GCC, Clang, gfortran and the GNU assembler, with their internal errors."""

from __future__ import annotations

import re

from msgspec.structs import replace

from labs.compilers import DRIVER, HELPER, SOURCE_SUFFIX
from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats import languages
from labs.diagnostics.formats.common import ERROR_CUE, FOLLOW_UP, source_excerpt, unwrapped
from labs.diagnostics.identity import names_something
from labs.model.findings import Diagnostic

CUES = (
    ERROR_CUE,
    languages.CUE,
    r": (?:[Ww]arning|sorry, unimplemented):",
    r"\n(?:cc1\w*: out of memory|virtual memory exhausted|LLVM ERROR)",
)

_SEVERITY = re.compile(
    r": (?:fatal |Fatal )?([Ee]rror|[Ww]arning|internal compiler error|sorry, unimplemented|note):(?: +|$)"
)
# Another job's error, printed before this one had ended its line.
_GLUED_ERROR = re.compile(r"[\]' ][\w./+-]+:\d+:\d+: (?:fatal )?error: ")
# What the two that run the linker say is read with the linkers.
_PROGRAM = re.compile(
    rf"(?:^|[-/\\ ])(?!collect2|lto-wrapper)(?:{DRIVER}|{HELPER})$|^<(?:command.line|built-in)>$"
)
_SOURCE = re.compile(rf"(?:{SOURCE_SUFFIX}|\.h|\.hpp)$")
_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:[\\/][^:]*$")
_OPTION = re.compile(r" \[(?:-Werror[=,])?(-[Wf][^\] ]*|[a-z][^\] ,]*)\]$")
_FOLLOW_UPS = (
    "linker command failed",
    "too many errors emitted",
    "clang frontend command failed",
    "unable to execute command: Segmentation",
    "unable to execute command: Abort",
    "assembler command failed",
)
_SCOPE = re.compile(r"(?:^|: )In [a-z ]{1,30} '(.*)")
_CLANG_SCOPE = re.compile(r"\d+\.\s.*(?:function|declaration|body|definition) '@?([^']*)'")
_CLANG_FRAME = re.compile(r" *#\d+ 0x\w+ (?:\(anonymous namespace\)::)?(?!llvm::(?:sys|CrashRec))(\w+::[\w:~]+)")
_SYSTEM_HEADER = re.compile(r"/include/c\+\+/|^/(?:usr|opt)/(?:.*/)?include/")
_INSTANTIATION = re.compile(r"(\S+?:\d+):\d+: +(?:required from |note: in .*(?:requested|required) here)")
_FORTRAN_PLACE = re.compile(r"(\S+):(\d+):\d+(?:-\d+)?:$")


def parse(at: Cursor) -> Diagnostic | None:
    line = at.line
    found = _SEVERITY.search(line) or _SEVERITY.search(line := languages.in_english(line))
    if found is None:
        return _without_place(at)
    start = 0
    if found[1] in ("warning", "note") and (glued := _GLUED_ERROR.search(line, found.end())):
        start, found = glued.start() + 1, _SEVERITY.search(line, glued.start()) or found
    file, number = _place(line[start : found.start()])
    if file is None and not _PROGRAM.search(line[: found.start()]):
        return None
    severity = found[1]
    message = unwrapped(line[found.end() :], at)
    if severity == "note" or message.startswith(_FOLLOW_UPS):
        return _clang_crash(at) if message.startswith("clang frontend") else FOLLOW_UP
    code = None
    if message[-1:] == "]" and (option := _OPTION.search(message)):
        name = option[1].rstrip("=")
        if name[0] == "-" or "-Werror=" in option[0]:
            message, code = message[: option.start()], name if name[0] == "-" else f"-W{name}"
    if severity[0] in "wW":
        return Diagnostic(message=message, file=file, line=number, code=code, kind="warning")
    if severity[0] not in "eE":
        message = f"{severity}: {message}"
    origin = _origin(at) if file and _SYSTEM_HEADER.search(file) else None
    error = Diagnostic(message=message, file=file, line=number, code=code, origin=origin)
    if severity[0] in "eE" and names_something(message):
        return error
    return replace(error, scope=_scope(at), excerpt=source_excerpt(at))


def _origin(at: Cursor) -> str | None:
    """GCC lists the way into a template above the error, and Clang below it."""
    for lines in (at.preceding(40), at.following(80)):
        for line in lines:
            if ": error: " in line:
                break
            if (found := _INSTANTIATION.match(line)) and not _SYSTEM_HEADER.search(found[1]):
                return found[1]
    return None


def _place(text: str) -> tuple[str | None, int | None]:
    """Reads `file:line:column`, and passes over other jobs' output that landed before it."""
    file, _, number = text.rpartition(":")
    if not number.isdecimal() or len(number) > 9:
        return (text, None) if " " not in text and _SOURCE.search(text) else (None, None)
    rest, _, inner = file.rpartition(":")
    if inner.isdecimal() and len(inner) <= 9:
        file, number = rest, inner
    if " " in file:
        if windows := _WINDOWS_PATH.search(file):
            file = windows[0]
        elif not file.startswith(("/", "./", "../", "{", "<")) or ": " in file:
            file = file.rpartition(" ")[2]
    return file, int(number)


def _scope(at: Cursor) -> str | None:
    """The function named by the nearest `In function '...'`, without its types."""
    for line in at.preceding(8):
        if ": At " in line or ": error: " in line:
            break
        if found := _SCOPE.search(line):
            return found[1].partition("(")[0].partition(" [with")[0].rstrip("':").rpartition(" ")[2]
    return None


def _clang_crash(at: Cursor) -> Diagnostic:
    """Clang's driver reports the crash, under a stack dump that says where."""
    scope = frame = None
    for line in at.preceding(300):
        if line.startswith("Stack dump:"):
            break
        if found := _CLANG_SCOPE.match(line):
            scope = scope or found[1]
        elif found := _CLANG_FRAME.match(line):
            frame = found[1]
    where = f"in {frame}" if frame else "clang frontend command failed"
    return Diagnostic(message=f"internal compiler error: {where}", scope=scope)


def _without_place(at: Cursor) -> Diagnostic | None:
    line = at.line
    if line.startswith(("fatal error: error in backend", "LLVM ERROR: ", "virtual memory exhausted")) or (
        line.startswith("cc1") and ": out of memory" in line
    ):
        return Diagnostic(message=line.removeprefix("fatal error: "))
    if line.startswith("error: ") and "[-Werror," in line and (option := _OPTION.search(line)):  # about a flag
        return Diagnostic(message=line[len("error: ") : option.start()], code=option[1])
    if line.startswith("fatal error: too many errors"):
        return FOLLOW_UP
    if line.startswith(("Error: ", "Fatal Error: ")):
        for earlier in at.preceding(8):
            if place := _FORTRAN_PLACE.match(earlier):
                return Diagnostic(message=line.partition(": ")[2], file=place[1], line=int(place[2]))
    return None
