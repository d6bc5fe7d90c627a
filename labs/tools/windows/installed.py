"""Windows tools that need their installer. Only Windows containers have them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import ClassVar

from msgspec import Struct

from labs.inputs.download import fetch_unhashed
from labs.inputs.locker import Locker, incomplete
from labs.model.lock import Entry, LockedFile
from labs.model.recipe import ToolSpec
from labs.model.versions import matches, newest_match, version_key
from labs.store.context import Context
from labs.tools.windows.tool import WindowsTool, no_such_version


class Installer(Struct, frozen=True, kw_only=True):
    url: str
    sha256: str | None = None
    """None where none is published. The first fetch then records one in the lock."""

    @property
    def file(self) -> str:
        return self.url.rpartition("/")[2]


class InstalledTool(WindowsTool):
    """A tool whose installer runs in an image build. That has a network, so a recipe only picks from tables."""

    definition = "tool"
    releases: ClassVar[Mapping[str, object]]
    """By version."""
    unlisted: ClassVar[str | None] = None
    """The form of the other versions that may be asked for, where the installer's URL follows from the version."""

    def __init__(self, name: str, spec: ToolSpec) -> None:
        super().__init__(name, spec)
        self.version = self._choose(spec.version)

    @classmethod
    def versions(cls) -> list[str]:
        return sorted(cls.releases, key=version_key)

    def _choose(self, request: str) -> str:
        if chosen := newest_match(request, self.releases):
            return chosen
        if self.unlisted and re.fullmatch(self.unlisted, request.removeprefix("=="), re.ASCII):
            return request.removeprefix("==")
        advice = ", or write a release's version in full" if self.unlisted else ""
        raise no_such_version(self.name, request, self.versions(), advice)

    def installer(self) -> Installer:
        raise NotImplementedError

    @property
    def sha256(self) -> str | None:
        return self.entry.files[0].sha256 if self.entry else self.installer().sha256

    def downloads(self) -> list[tuple[str, str | None]]:
        return [(self.installer().url, self.sha256)]

    def adopt(self, entry: Entry) -> None:
        version = entry.version_of(self.name) or ""
        if len(entry.files) != 1 or not matches(self.spec.version, version) or self._choose(version) != version:
            raise incomplete(self.request)
        self.version, self.entry = version, entry
        if self.installer().sha256 not in (None, entry.files[0].sha256):
            raise incomplete(self.request)

    def pin(self, ctx: Context) -> Entry:
        installer = self.installer()
        sha256 = installer.sha256 or fetch_unhashed(ctx, installer.url, installer.file)[1]
        return Entry(files=(LockedFile(name=self.name, version=self.version, file=installer.file, sha256=sha256),))

    def resolve(self, ctx: Context, locker: Locker) -> None:
        known = self.installer() if self.request not in locker.known else None
        entry = locker.entry(
            self.request, lambda: self.pin(ctx), names=[self.name], fresh_for=math.inf, given=known
        )
        self.adopt(entry)
