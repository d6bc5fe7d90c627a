"""Taking a compiler's command line apart."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from labs.model.plan import SOURCE_DIR

Flag = tuple[str, ...]
"""An option, with its value if that is a word of its own."""

_SOURCE = re.compile(r"\.(c|cc|cpp|cxx|cp|c\+\+|C|i|ii|cu|m|mm|[fF](90|95|03|08)?)$")
_NAMES_A_PATH = re.compile(r"-(?:I|isystem|iquote|idirafter|include-pch|include|imacros|J)=?(.*)")
_TAKES_A_VALUE = re.compile(
    r"-([oxDUIJLl]|M[FTQ]|X[a-z]+|i(system|quote|dirafter|nclude|nclude-pch|macros|sysroot)|mllvm|target|arch"
    r"|gencode|ccbin|-param|-sysroot)"
)
# These say where the output goes and how messages look, or are for the linker.
_BESIDE_THE_POINT = re.compile(
    r"-([cSE]|o.*|M.*|[Ll].*|Wl,.*|Wp,-M.*|Xlinker|shared|pipe|save-temps.*|Wfatal-errors|fsyntax-only"
    r"|f(diagnostics-|color-diagnostics|max-errors|error-limit|message-length|report-bug|crash-diagnostics).*)"
)
_WARNING_AS_ERROR = re.compile(r"\[-Werror(?:=|,-W)([\w+-]+=?)\]")


@dataclass(frozen=True)
class Compile:
    driver: str
    flags: tuple[Flag, ...]
    sources: tuple[str, ...]


def take_apart(argv: Sequence[str]) -> Compile:
    flags: list[Flag] = []
    sources: list[str] = []
    remaining = iter(argv[1:])
    for word in remaining:
        if word.startswith(("-", "@")):
            flag = (word, next(remaining, "")) if _TAKES_A_VALUE.fullmatch(word) else (word,)
            if not _BESIDE_THE_POINT.fullmatch(word):
                flags.append(flag)
        elif _SOURCE.search(word):
            sources.append(word)
    return Compile(argv[0], tuple(flags), tuple(sources))


def words(flags: Iterable[Flag]) -> list[str]:
    return [word for flag in flags for word in flag]


def is_the_projects(path: str) -> bool:
    return not path.startswith("/") or f"{posixpath.normpath(path)}/".startswith(f"{SOURCE_DIR}/")


def standalone_flags(flags: Iterable[Flag], message: str) -> tuple[Flag, ...]:
    """The flags less those that name the project's files, and with -Werror narrowed to the message's warning.

    Once macros are expanded, other warnings appear that the real build never had.
    """
    warning = _WARNING_AS_ERROR.search(message)
    kept: list[Flag] = []
    for flag in flags:
        path = _NAMES_A_PATH.fullmatch("".join(flag))
        if flag == ("-Werror",):
            kept += [(f"-Werror={warning[1]}",)] if warning else []
        elif not flag[0].startswith("@") and not (path and is_the_projects(path[1])):
            kept.append(flag)
    return tuple(dict.fromkeys(kept))


def likely_enough(flags: tuple[Flag, ...]) -> list[tuple[Flag, ...]]:
    """Subsets that often show the failure, the quickest to compile first. The last has all the flags."""
    patterns = (r"-std=|-x|-Werror=", r"-std=|-x|-W|-pedantic|-[Ii]", r"(?!-[DUg])", "")
    subsets = [tuple(flag for flag in flags if re.match(pattern, flag[0])) for pattern in patterns]
    return list(dict.fromkeys(subsets))
