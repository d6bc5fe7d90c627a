"""One module per log format.

A module's `CUES` are patterns that find its lines in a block of text, so that all other lines cost
no Python. Cues that start with a colon (which white space must follow) share one pass over the text,
as do those that start with a newline (which stands for the start of a line, after any indentation).
Any other cue costs a pass of its own, and must start with a literal.

Each line found is offered to every `parse` in turn, until one returns a result.
"""

from __future__ import annotations

from typing import Protocol

from labs.diagnostics.cursor import Cursor
from labs.diagnostics.formats import (
    build_tools,
    cmake,
    crashes,
    cuda,
    gcc,
    git,
    linkers,
    messages,
    msvc,
    nvcc,
    packaging,
    python,
    rust,
    sanitizers,
    shell,
    tests,
    unity,
    utilities,
)
from labs.model.findings import Diagnostic


class Format(Protocol):
    @property
    def CUES(self) -> tuple[str, ...]: ...

    def parse(self, at: Cursor) -> Diagnostic | None: ...


FORMATS: tuple[Format, ...] = (
    gcc,
    msvc,
    nvcc,
    linkers,
    cmake,
    tests,
    unity,
    sanitizers,
    cuda,
    crashes,
    python,
    rust,
    packaging,
    build_tools,
    shell,
    utilities,
    git,
    messages,
)
