"""What a compiler refuses before it reads any code: an option, a host compiler, or a file that is not there."""

from __future__ import annotations

import re
from pathlib import Path

from labs.diagnostics.facts import end_of
from labs.model.findings import Diagnostic

_UNKNOWN_OPTION = re.compile(
    r"(?:error: (?:unrecognized command.line option|unknown (?:argument:?|warning option))"
    r"|fatal +: Unknown option) ['‘](-[^'’]+)|error: ['‘]?(-Werror=[\w=+-]+)['’]?: no option"
)


def unknown_options(output: str) -> set[str]:
    return {one or other for one, other in _UNKNOWN_OPTION.findall(output)}


def refuses_host(log: Path) -> bool:
    """Whether CUDA's headers stopped a compile at the host compiler's version, even one of CMake's own."""
    return bool(re.search(r"#error:?\s+--\s+unsupported[\w\s]{1,60}version", end_of(log)))


def lacks_a_file(error: Diagnostic) -> bool:
    """Whether a file was missing, or was only partly written."""
    return bool(re.search(r"(?i)No such file|file not found|cannot (?:find|open)|file truncated", error.message))
