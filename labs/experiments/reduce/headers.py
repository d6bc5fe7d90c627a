"""Making one file of a source and its headers, from the preprocessor's output."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping

from labs.experiments.reduce.flags import is_the_projects
from labs.tools.cuda.origins import CUDA_DIR

_MARKER = re.compile(r'# (?:line )?\d+ "(.*)"((?: \d)*)\s*$')
_INCLUDE = re.compile(r'^[ \t]*#\s*(?:include(?:_next)?|import)\s*[<"]([^>"]+)[>"]', re.MULTILINE)
_MACRO = re.compile(r"#(?:define|undef) (\w+)")
_CONFIGURES_HEADERS = re.compile(r"_\w+_(SOURCE|BITS)|_GLIBCXX_\w+|_LIBCPP_\w+|__STDC_\w+_MACROS|NDEBUG")
_STANDARD = re.compile(
    r"[a-z_]+|(sys|arpa|netinet)/\w+\.h|(std\w+|assert|complex|ctype|dirent|dlfcn|errno|fcntl|fenv|float|inttypes"
    r"|limits|locale|math|poll|pthread|setjmp|signal|strings?|termios|threads|time|unistd|wchar|wctype)\.h"
)


def is_standard(header: str) -> bool:
    """Whether every compiler has it: the C++ library, ISO C and the common part of POSIX."""
    return bool(_STANDARD.fullmatch(header))


def comes_with_cuda(header: str) -> bool:
    """Whether a machine that has the CUDA toolkit has it."""
    return is_standard(header) or bool(re.match(r"cu|nv|thrust/|cooperative_groups|mma\.h", header))


def included(text: str) -> list[str]:
    return _INCLUDE.findall(text)


def inlined(preprocessed: str, keep: Callable[[str], bool] | None, *, is_cuda: bool = False) -> str:
    """The text with no line markers. The system headers that `keep` accepts stay #include lines.

    Kept headers make the file small from the start, and let each compiler use its own library.
    """
    lines: list[str] = []
    hidden, file = [False], ""
    is_named = is_kept = False  # of the last #include, until its file is entered
    waiting: list[str] = []  # that line, until it is known to name a system header
    of_the_system: set[str] = set()  # the headers that kept ones include
    for line in preprocessed.split("\n"):
        if marker := _MARKER.match(line):
            is_implicit = not is_named or file.startswith("<")
            file, flags = marker[1], marker[2].split()
            if "1" in flags:
                is_system = "3" in flags and not is_the_projects(file) and not file.startswith("<")
                is_system |= file.startswith(f"{CUDA_DIR}/")
                lines += waiting if is_system and not is_implicit else []
                # What the compiler includes by itself can be put in too, but CUDA's would then be there twice.
                is_left_out = (keep is not None or is_cuda) if is_implicit else is_kept
                hidden.append(hidden[-1] or (is_system and is_left_out))
                is_named, is_kept, waiting = False, False, []
            elif "2" in flags and len(hidden) > 1:
                hidden.pop()
        elif hidden[-1] or not line.strip():
            of_the_system.update(_INCLUDE.findall(line) if line.endswith((">", "*/")) else ())
        elif header := _INCLUDE.match(line):
            is_named, is_kept = True, bool(keep and keep(header[1]))
            waiting = [f"#include <{header[1]}>"] * is_kept
            # A header that was included before is not entered again, so it may be the project's. If it is known
            # to be the system's it stays: another compiler's headers may not have included it already.
            if header[1] in of_the_system and "<" in header[0]:
                lines += waiting
                waiting = []
        else:
            is_named, is_kept, waiting = False, False, []
            macro = _MACRO.match(line)
            if not macro or (keep and _CONFIGURES_HEADERS.fullmatch(macro[1]) and not file.startswith("<")):
                lines.append(line)
    return "\n".join(lines) + "\n"


def own_files(preprocessed: str) -> list[str]:
    """The project's headers that the preprocessor read."""
    markers = filter(None, map(_MARKER.match, preprocessed.split("\n")))
    entered = (marker[1] for marker in markers if marker[2].startswith(" 1") and not marker[1].startswith("<"))
    return list(dict.fromkeys(filter(is_the_projects, entered)))


def pasted(text: str, headers: Mapping[str, str]) -> str:
    """The text with each of these headers in place of its first #include, and with macros and #if as they are.

    It serves where expanding macros hides the failure, and for CUDA code that differs between host and device.
    """
    unused = dict(headers)

    def paste(line: re.Match[str]) -> str:
        paths = [path for path in headers if f"/{path}".endswith(f"/{line[1].lstrip('./')}")]
        path = next((path for path in paths if path in unused), None)
        if path is None:
            return "" if paths else line[0]
        return _INCLUDE.sub(paste, re.sub(r"(?m)^\s*#\s*pragma\s+once\b", "", unused.pop(path))) + "\n"

    return _INCLUDE.sub(paste, text)
