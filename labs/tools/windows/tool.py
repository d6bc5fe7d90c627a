"""What every Windows tool has: an entry in the lock, its part of the environment, and a check that it works."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from typing import ClassVar

from labs.inputs.locker import Locker
from labs.model.errors import LabError, UsageError, did_you_mean
from labs.model.lock import Entry
from labs.model.platform import WINDOWS
from labs.model.recipe import ToolSpec
from labs.model.versions import matches, nearest
from labs.store.context import Context

TOOLS_DIR = r"C:\lab"


class WindowsTool:
    """A subclass of `InstalledTool` or of `UnpackedTool`. Neither a recipe nor a lock chooses its server."""

    options: ClassVar[tuple[str, ...]] = ()
    definition: ClassVar[str]
    """The name of its Dockerfile in dockerfiles/windows."""
    licence: ClassVar[str | None] = None
    needs_msvc: ClassVar[bool] = False
    version_command: ClassVar[str] = ""
    """Its first line with a dotted number gives the version."""
    smoke_test: ClassVar[str] = ""

    def __init__(self, name: str, spec: ToolSpec) -> None:
        self.name, self.spec = name, spec
        self.version = spec.version.removeprefix("==")
        """The request, until the tool is resolved."""
        self.entry: Entry | None = None

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @classmethod
    def versions(cls) -> list[str]:
        """The versions in lab's own tables."""
        return []

    @classmethod
    def published_versions(cls, ctx: Context) -> list[str]:
        """The versions that its maker's server lists."""
        return []

    @property
    def folder(self) -> str:
        return rf"{TOOLS_DIR}\{self.name}"

    @property
    def request(self) -> str:
        """The lock's key."""
        return f"{WINDOWS.conda} {self.name}={self.spec.version}" + (f" vs={self.spec.vs}" if self.spec.vs else "")

    def components(self, known: Collection[str]) -> list[str]:
        for name in self.spec.components:
            if name not in known:
                raise UsageError(f"{self.name} has no component {name!r} on Windows.", did_you_mean(name, known))
        return sorted(set(self.spec.components))

    def resolve(self, ctx: Context, locker: Locker) -> None:
        raise NotImplementedError

    def adopt(self, entry: Entry) -> None:
        """Take the version and files that a lock holds. Raises if they do not answer the request."""
        raise NotImplementedError

    def downloads(self) -> list[tuple[str, str | None]]:
        """For `--dry-run`: each file that it fetches, with its sha256 if that is known."""
        raise NotImplementedError

    def arguments(self) -> dict[str, str]:
        """The values for the ARG lines of its Dockerfile."""
        raise NotImplementedError

    def setup(self) -> list[str]:
        """The cmd lines that put it in the environment."""
        return [rf'set "PATH={self.folder}\bin;%PATH%"']

    def warnings(self, tools: Mapping[str, WindowsTool], scripts: str) -> list[str]:
        return []

    def agrees_with(self, reported: str) -> bool:
        return any(matches(self.version, word) for word in re.findall(r"\d+(?:\.\d+)+", reported))


def no_such_version(name: str, request: str, known: Collection[str], advice: str = "") -> LabError:
    exact = request.removeprefix("==")
    near = nearest(exact, list(known)) if known else []
    if not near:
        return LabError(f"lab finds no {name} for Windows.", "Check the network, and the mirrors in the settings.")
    return LabError(
        f"lab finds no {name} {exact} for Windows. The nearest are {', '.join(near)}.",
        f"Choose one, as in --set {name}={near[-1]}{advice}.",
    )
