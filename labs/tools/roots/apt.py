"""A base with Debian packages added. Its own apt chooses and installs them, in containers with no network."""

from __future__ import annotations

import functools
import posixpath
import re
import shlex
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

import msgspec

from labs import guest
from labs.inputs.locker import DAY, Locker
from labs.model.errors import LabError, UsageError
from labs.model.lock import Entry, LockedFile
from labs.model.plan import PREFIX_DIR, Layer
from labs.model.platform import LINUX, Platform
from labs.model.recipe import Container
from labs.store.context import Context
from labs.store.home import digest
from labs.store.parallel import in_parallel
from labs.tools import layer_edit
from labs.tools.builder import ToolBuilder
from labs.tools.environment import ToolEnvironment
from labs.tools.roots.base_image import BaseImage, image_environment
from labs.tools.roots.dpkg import grown_root
from labs.tools.roots.root import Root

if TYPE_CHECKING:
    from labs.inputs.apt_sources import AptSource

_REVISION = 1
_PREPARE = guest.text("roots/apt.sh")
_SOLVE = "apt-get -qq update; apt-get -qq --print-uris install {requests} > $LAB_PREFIX/packages"
_INSTALL = _PREPARE + "apt-get -qq install /src/packages/*.deb"


def apt_requests(container: Container, by_tool: Mapping[str, Sequence[str]]) -> list[str]:
    return sorted({*container.apt, *(request for requests in by_tool.values() for request in requests)})


def apt_key(platform: Platform, requests: Sequence[str], container: Container, base: str) -> str:
    """The lock's key for the packages that are added to the base with this digest."""
    words = [
        *(platform.conda, "apt", *requests),
        *(f"+{name}" for name in sorted(container.apt_components)),
        *([f"@{container.apt_snapshot}"] if container.apt_snapshot else []),
        f"base={base[:16]}",
    ]
    return " ".join(words)


class AptRoot(Root):
    def __init__(self, base: BaseImage, container: Container, by_tool: Mapping[str, Sequence[str]]) -> None:
        self.base, self.container, self.users = base, container, list(by_tool)
        self.requests = apt_requests(container, by_tool)
        self.components, self.snapshot = sorted(container.apt_components), container.apt_snapshot

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        self.base.resolve(ctx, locker, builder)
        key = apt_key(LINUX, self.requests, self.container, self.base.needs[0])

        def solve() -> Entry:
            found, before = self._solve(ctx, builder), locker.known.get(key)
            return before if before and before.files == found.files else found

        self.entry = locker.entry(key, solve, names=["apt", *self.users], fresh_for=DAY)

    def version_of(self, package: str) -> str | None:
        return self.entry.version_of(package)

    def _sources(self, ctx: Context, base: Layer) -> list[AptSource]:
        from labs.inputs import apt_sources

        if layer_edit.locate(base.path, "/usr/bin/apt-get") is None:
            raise LabError(f"There is no apt in {self.base.label}.", "`apt` needs a Debian or Ubuntu base.")
        parts = layer_edit.locate(base.path, "/etc/apt/sources.list.d")
        names = sorted(path.name for path in parts.iterdir()) if parts and parts.is_dir() else []
        texts = {}
        for name in ("sources.list", *(f"sources.list.d/{name}" for name in names)):
            path = layer_edit.locate(base.path, f"/etc/apt/{name}")
            if path and path.is_file() and name.endswith((".list", ".sources")):
                texts[name] = path.read_text(encoding="utf-8", errors="replace")
        return apt_sources.reachable(ctx, apt_sources.parse_sources(texts), self.snapshot)

    def _solve(self, ctx: Context, builder: ToolBuilder) -> Entry:
        from labs.inputs.apt_sources import fetch_index

        asked = " ".join(self.requests)
        ctx.require_network(f"a solution for {asked}")
        builder.require_containers(f"Resolving {asked}")
        base = self.base.install(ctx, builder)
        ctx.observer.doing(f"Resolving {asked}")
        sources = list(enumerate(self._sources(ctx, base[0])))
        with ctx.store.scratch() as scratch:
            indexes = in_parallel(
                ctx, lambda item: fetch_index(ctx, item[1], self.components, scratch / str(item[0])), sources
            )
            for name in self.components:
                if not any(name in source.components for source, _ in indexes):
                    raise UsageError(f"None of the image's apt sources has the component {name!r}.")
            inputs, stanzas = {"sources/all.sources": scratch / "sources"}, []
            for number, (source, files) in enumerate(indexes):
                stanzas.append(source.stanza(f"copy:/src/archive/{number}"))
                inputs |= {f"archive/{number}/{path}": file for path, file in files.items()}
            (scratch / "sources").write_bytes("\n".join(stanzas).encode())
            answer, script = scratch / "answer", _PREPARE + _SOLVE.format(requests=shlex.join(self.requests))
            answer.mkdir()
            builder.run_script(
                f"resolve {asked}", script, root=base, inputs=inputs, into=answer, prefix=PREFIX_DIR
            )
            packages = _listed(layer_edit.read(answer, "packages"))
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        return Entry(channel=f"apt:{self.snapshot or now}", files=tuple(packages))

    def install(self, ctx: Context, builder: ToolBuilder) -> tuple[Layer, ...]:
        base = functools.cache(lambda: self.base.install(ctx, builder)[0])
        sources = functools.cache(lambda: self._sources(ctx, base()))

        def fetch(file: LockedFile) -> Path:
            from labs.inputs.apt_sources import fetch_package

            return fetch_package(ctx, sources(), file, (self.entry.channel or "").partition(":")[2])

        self.layer = (
            base()
            if not self.entry.files
            else grown_root(
                ctx,
                builder,
                base=base,
                base_needs=self.base.needs,
                files=self.entry.files,
                key_of=lambda files: digest("apt", self.base.key, files, _REVISION),
                fetch=fetch,
                script=_INSTALL,
                label=f"{self.base.label} with {' '.join(self.requests)}",
            )
        )
        return (self.layer,)

    def environment(self) -> ToolEnvironment:
        return image_environment(self.layer.path)


def _listed(printed: str) -> list[LockedFile]:
    """The files in the lines of `apt-get --print-uris`: URI, NAME_VERSION_ARCH.deb, size and hash."""
    files = []
    for line in printed.splitlines():
        if line.startswith("'"):
            found = re.fullmatch(r"'copy:/src/archive/\d+/(\S+)' ([^_]+)_([^_]+)_\S+ \d+ SHA256:(\S+)", line)
            path, name, version, sha256 = map(unquote, found.groups()) if found else ("",) * 4
            fields = {"name": name, "version": version, "file": posixpath.normpath(path), "sha256": sha256}
            try:
                files.append(msgspec.convert(fields, LockedFile))
            except msgspec.ValidationError as error:
                raise LabError(f"apt lists a package without a sha256, or with an odd name: {line}") from error
    return sorted(files, key=lambda file: file.name)
