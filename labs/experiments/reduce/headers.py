"""Making one file of a source and its headers, from the preprocessor's output."""

from __future__ import annotations

import re
from collections.abc import Callable

from labs.experiments.reduce.command import is_the_projects

PREPROCESS = ("-E", "-dI", "-dD")
"""With these, the output also shows each #include and #define."""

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


def included(text: str) -> list[str]:
    return _INCLUDE.findall(text)


def inlined(preprocessed: str, keep: Callable[[str], bool] | None) -> str:
    """The text with no line markers. The system headers that `keep` accepts stay #include lines.

    Kept headers make the file small from the start, and let each compiler use its own library.
    """
    lines: list[str] = []
    hidden, file = [False], ""
    is_named = is_kept = False  # of the last #include, until its file is entered
    for line in preprocessed.split("\n"):
        if marker := _MARKER.match(line):
            file, flags = marker[1], marker[2].split()
            if "1" in flags:
                is_system = "3" in flags and not is_the_projects(file) and not file.startswith("<")
                if is_kept and not is_system:
                    lines.pop()
                # A system header that no line names is one that the compiler includes by itself.
                hidden.append(hidden[-1] or (is_system and (is_kept or (keep is not None and not is_named))))
                is_named = is_kept = False
            elif "2" in flags and len(hidden) > 1:
                hidden.pop()
        elif hidden[-1] or not line.strip():
            continue
        elif header := _INCLUDE.match(line):
            # A header that was included before is not entered again, and its line may be of no use here.
            if is_kept:
                lines.pop()
            is_named, is_kept = True, bool(keep and keep(header[1]))
            lines += [f"#include <{header[1]}>"] * is_kept
        else:
            if is_kept:
                lines.pop()
            is_named = is_kept = False
            macro = _MACRO.match(line)
            if not macro or (keep and _CONFIGURES_HEADERS.fullmatch(macro[1]) and not file.startswith("<")):
                lines.append(line)
    return "\n".join(lines[:-1] if is_kept else lines) + "\n"
