"""The checks of a tool's options and of its version, on any platform."""

from __future__ import annotations

import msgspec

from labs.model.errors import LabError, UsageError
from labs.model.recipe import ToolSpec


def check_options(name: str, spec: ToolSpec, options: tuple[str, ...], where: str = "") -> None:
    takes = ("version", *options)
    if unknown := next((key for key in msgspec.to_builtins(spec) if key not in takes), None):
        raise UsageError(f"toolchain.{name} has no option {unknown!r}{where}.", f"It takes: {', '.join(takes)}.")


def wrong_version(name: str, locked: str, spec: ToolSpec, reported: str | None) -> LabError:
    asked = f"The lock says {name} {locked}" if locked else f"The recipe asks for {name} {spec.version}"
    return LabError(f"{asked}, but the tool reports {reported!r}.")
