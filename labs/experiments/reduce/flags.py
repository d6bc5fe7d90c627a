"""Which of a failed compile's flags a reduction keeps."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable

from labs.compilers.command import Flag
from labs.diagnostics.commands import warning_behind
from labs.model.plan import SOURCE_DIR

_NAMES_A_PATH = re.compile(
    r"(?:-(?:I|isystem|iquote|idirafter|include-pch|include|imacros|J|optf)|--options-file|@)=?(.*)"
)
# These say where the output goes and how messages look, or are for the linker.
_BESIDE_THE_POINT = re.compile(
    r"-([cSE]|ptx|cubin|fatbin|o(?!ptf).*|M.*|[Ll](?!ineinfo).*|Wl,.*|Wp,-M.*|Xlinker|shared|pipe|save-temps.*"
    r"|Wfatal-errors|-compile|-output-.*"
    r"|f(syntax-only|diagnostics-|color-diagnostics|max-errors|error-limit|message-length|report-bug|crash-diag).*)"
)


def compile_flags(flags: Iterable[Flag]) -> tuple[Flag, ...]:
    return tuple(flag for flag in flags if not _BESIDE_THE_POINT.fullmatch(flag[0]))


def is_the_projects(path: str) -> bool:
    return not path.startswith("/") or f"{posixpath.normpath(path)}/".startswith(f"{SOURCE_DIR}/")


def standalone_flags(flags: Iterable[Flag]) -> tuple[Flag, ...]:
    """The flags less those that name the project's files."""
    paths = ((flag, _NAMES_A_PATH.fullmatch("".join(flag))) for flag in flags)
    return tuple(dict.fromkeys(flag for flag, path in paths if not (path and is_the_projects(path[1]))))


def likely_enough(flags: tuple[Flag, ...], message: str) -> list[tuple[Flag, ...]]:
    """Sets of flags that may show the failure, the quickest to compile first. The last is `flags` itself.

    -Werror is first narrowed to the message's warning: once macros are expanded, others appear that the real build
    never had. But the good compiler may not know that warning, or may give it only when it is asked for by name.
    """
    warning = warning_behind(message)
    instead = [(f"-Werror={warning}",)] if warning else []
    narrowed = tuple(each for flag in flags for each in (instead if flag == ("-Werror",) else [flag]))
    patterns = (r"--?std\b|-x|-Werror=", r"--?std\b|-x|-W|--?pedantic|-[Ii]", r"(?!-[DU]|-g$)", "")
    subsets = (
        tuple(flag for flag in whole if re.match(pattern, flag[0]))
        for whole in (narrowed, flags)
        for pattern in patterns
    )
    return list(dict.fromkeys(subsets))
