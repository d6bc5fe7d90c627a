"""What a tool or a root adds to a container: variables, search paths, wrappers and links."""

from __future__ import annotations

from msgspec import Struct

from labs.model.plan import FILES_DIR

BIN_DIR = f"{FILES_DIR}/bin"
"""First on PATH. The files and links under "bin/" are here."""


class ToolEnvironment(Struct, frozen=True, kw_only=True):
    """What one tool adds. `search` holds PATH and its kin, whose parts are joined over all tools."""

    search: dict[str, tuple[str, ...]] = {}
    env: dict[str, str] = {}
    files: dict[str, str] = {}
    links: dict[str, str] = {}
