"""Which source files a log shows being compiled."""

from __future__ import annotations

import re
from pathlib import Path

from labs.compilers import SOURCE_SUFFIX
from labs.diagnostics.stream import clean_blocks

_COMPILED = re.compile(rf"(?<![\w+-])([\w+-]{{1,200}})(?:{SOURCE_SUFFIX}|\.l?o|\.obj)(?![\w+])")


def files_compiled(log: Path) -> set[str]:
    """The names, without folder or suffix. Automake puts a target's name before them, so each tail counts too."""
    names = {name for block in clean_blocks(log) for name in _COMPILED.findall(block)}
    return names | {name[dash.end() :] for name in names for dash in re.finditer("-", name)}
