"""The shell scripts and C sources that run inside containers. They are the files of this folder."""

from __future__ import annotations

import re
import shlex
from pathlib import Path


def path(name: str) -> Path:
    return Path(__file__).parent / name


def text(name: str, **variables: object) -> str:
    """Read a file. For a shell script, `variables` are quoted and assigned at its top, after any `#!` line."""
    lines = path(name).read_text(encoding="utf-8").splitlines(keepends=True)
    top = 1 if lines[0].startswith("#!") else 0
    lines[top:top] = (f"{variable}={shlex.quote(str(value))}\n" for variable, value in variables.items())
    return "".join(lines)


def code(*names: str, **variables: object) -> str:
    """Shell scripts joined for `bash -c`. They lose their comments, which a step's `pkill -f` could match."""
    first, *others = names
    return re.sub(r"(?m)^ *#(?: .*)?\n", "", text(first, **variables) + "".join(map(text, others)))
