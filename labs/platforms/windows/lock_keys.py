"""The lock's entries for a Windows recipe that belong to no tool of its own."""

from __future__ import annotations

from labs.model.platform import LINUX, WINDOWS
from labs.model.recipe import Recipe
from labs.tools.windows.toolchain import WindowsToolchain

IMAGE_KEY = f"{WINDOWS.conda} image "
"""The start of the key of a container's base image."""
WINE_KEY, MSITOOLS_KEY = f"{LINUX.conda} wine=*", f"{LINUX.conda} msitools"


def keys_under_wine(recipe: Recipe) -> list[str]:
    """The keys of all the entries that a run under Wine needs."""
    tools = WindowsToolchain(recipe, for_wine=True).tools
    unpackers = [MSITOOLS_KEY] if "msvc" in tools else []
    return [f"{LINUX.conda} base", WINE_KEY, *unpackers, *(tool.request for tool in tools.values())]
