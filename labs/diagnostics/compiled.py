"""Which source files a log shows being compiled."""

from __future__ import annotations

import re
from pathlib import Path

from labs.compilers import SOURCE_SUFFIX
from labs.diagnostics.stream import clean_blocks

_COMPILED = re.compile(rf"(?<![\w+-])([\w+-]{{1,200}})(?:{SOURCE_SUFFIX}|\.l?o|\.obj)(?![\w+])")


def files_compiled(log: Path) -> set[str]:
    """The names of the sources and objects in a log, without folder or suffix."""
    return {name for block in clean_blocks(log) for name in files_named(block)}


def files_named(text: str) -> list[str]:
    """The same for some lines, in order. Automake puts a target's name first, so each tail counts too."""
    names = dict.fromkeys(_COMPILED.findall(text))
    return [*names, *(name[dash.end() :] for name in names for dash in re.finditer("-", name))]
