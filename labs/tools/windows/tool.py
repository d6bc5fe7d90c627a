"""What a Windows tool is: an installer, the image definition that runs it, and its part of the environment."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from typing import ClassVar

from msgspec import Struct

from labs.inputs.download import fetch_unhashed
from labs.inputs.locker import Locker, incomplete
from labs.model.errors import LabError, UsageError, did_you_mean
from labs.model.lock import Entry, LockedFile
from labs.model.platform import WINDOWS
from labs.model.recipe import ToolSpec
from labs.model.versions import matches, nearest, newest_match, version_key
from labs.store.context import Context

TOOLS_DIR = r"C:\lab"


class Installer(Struct, frozen=True, kw_only=True):
    url: str
    sha256: str | None = None
    """None where none is published. The first fetch then records one in the lock."""

    @property
    def file(self) -> str:
        return self.url.rpartition("/")[2]


class WindowsTool:
    """Neither a recipe nor a lock chooses a URL or an installer's argument: they only pick from lab's tables."""

    options: ClassVar[tuple[str, ...]] = ()
    definition: ClassVar[str] = "tool"
    """Its Dockerfile and install script in dockerfiles/windows."""
    licence: ClassVar[str | None] = None
    needs_msvc: ClassVar[bool] = False
    releases: ClassVar[Mapping[str, object]]
    """By version."""
    unlisted: ClassVar[str | None] = None
    """The form of the other versions that may be asked for, where the installer's URL follows from the version."""
    version_command: ClassVar[str]
    """Its first line with a dotted number gives the version."""
    smoke_test: ClassVar[str] = ""

    def __init__(self, name: str, spec: ToolSpec) -> None:
        self.name, self.spec = name, spec
        self.version = self._choose(spec.version)
        self.sha256 = ""

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @classmethod
    def versions(cls) -> list[str]:
        return sorted(cls.releases, key=version_key)

    def _choose(self, request: str) -> str:
        exact = request.removeprefix("==")
        if chosen := newest_match(request, self.releases):
            return chosen
        if self.unlisted and re.fullmatch(self.unlisted, exact, re.ASCII):
            return exact
        near = nearest(exact, self.versions())
        raise LabError(
            f"lab knows no {self.name} {exact} for Windows. The nearest are {', '.join(near)}.",
            f"Choose one, as in --set {self.name}={near[-1]}"
            + (", or write a release's version in full." if self.unlisted else "."),
        )

    def components(self, known: Collection[str]) -> list[str]:
        for name in self.spec.components:
            if name not in known:
                raise UsageError(f"{self.name} has no component {name!r} on Windows.", did_you_mean(name, known))
        return sorted(set(self.spec.components))

    @property
    def folder(self) -> str:
        return rf"{TOOLS_DIR}\{self.name}"

    def installer(self) -> Installer:
        raise NotImplementedError

    def arguments(self) -> dict[str, str]:
        """For the ARG lines of its Dockerfile."""
        raise NotImplementedError

    def setup(self) -> list[str]:
        """The cmd lines that put it in the environment."""
        return [rf'set "PATH={self.folder}\bin;%PATH%"']

    def warnings(self, tools: Mapping[str, WindowsTool], scripts: str) -> list[str]:
        return []

    def agrees_with(self, reported: str) -> bool:
        return any(matches(self.version, word) for word in re.findall(r"\d+(?:\.\d+)+", reported))

    @property
    def request(self) -> str:
        """The lock's key."""
        return f"{WINDOWS.conda} {self.name}={self.spec.version}" + (f" vs={self.spec.vs}" if self.spec.vs else "")

    def adopt(self, entry: Entry) -> None:
        """Take the version that a lock holds, which may be older than the newest that answers the request."""
        version = entry.version_of(self.name) or ""
        if len(entry.files) != 1 or not matches(self.spec.version, version) or self._choose(version) != version:
            raise incomplete(self.request)
        self.version = version
        if self.installer().sha256 not in (None, entry.files[0].sha256):
            raise incomplete(self.request)
        self.sha256 = entry.files[0].sha256

    def resolve(self, ctx: Context, locker: Locker) -> None:
        def pin() -> Entry:
            installer = self.installer()
            sha256 = installer.sha256 or fetch_unhashed(ctx, installer.url, installer.file)[1]
            return Entry(
                files=(LockedFile(name=self.name, version=self.version, file=installer.file, sha256=sha256),)
            )

        given = self.installer()
        self.adopt(locker.entry(self.request, pin, names=[self.name], fresh_for=math.inf, given=given))
