"""A distribution's archive: its signed indexes, and the packages that they list."""

from __future__ import annotations

import functools
import gzip
import lzma
import re
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import msgspec

from labs.inputs import apt_sources
from labs.inputs.apt_mirrors import mirrors
from labs.inputs.apt_sources import AptSource, url_in
from labs.inputs.archive_keys import keys_in_package, own_keys, require_verifier, signed_text
from labs.inputs.deb_index import Package, PackageIndex, parse_packages
from labs.inputs.download import (
    Absent,
    Busy,
    fetch,
    first_that_answers,
    patiently,
    transfer_now,
    without_credentials,
)
from labs.model.distros import Distro
from labs.model.errors import LabError, UsageError
from labs.model.lock import LockedFile
from labs.model.platform import Cpu
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest
from labs.store.parallel import in_parallel

_FRESH_FOR = 3600
_COMPONENTS = {"debian": ("main",), "ubuntu": ("main", "universe")}
_KEYRINGS = {"debian": "debian-archive-keyring", "ubuntu": "ubuntu-keyring"}

_Hashes = dict[str, str]
"""The sha256 of each index file of a suite, by its path."""


def timestamp() -> str:
    return time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())


class DistroArchive:
    """The release with its updates and security fixes. Nothing is fetched until it is asked for."""

    def __init__(
        self,
        ctx: Context,
        distro: Distro,
        cpu: Cpu = Cpu.AMD64,
        components: Sequence[str] = (),
        snapshot: str | None = None,
        fresh: bool = False,
    ) -> None:
        self.ctx, self.distro, self.cpu, self.snapshot, self.fresh = ctx, distro, cpu, snapshot, fresh
        self.components = tuple(dict.fromkeys((*_COMPONENTS[distro.family], *components)))
        self._is_port = distro.family == "ubuntu" and cpu not in (Cpu.AMD64, Cpu.I386)

    def index(self) -> PackageIndex:
        lists = []
        for source, hashes in self._releases:
            for component in self.components:
                if name := self._package_list(hashes, component):
                    lists.append((source, hashes, name))
                elif source == self._releases[0][0]:
                    if not self._package_list(hashes, "main"):
                        raise LabError(f"{self.distro.name} has no packages for {self.cpu.debian}.")
                    raise UsageError(f"{self.distro.name} has no component {component!r}.")
        parts = in_parallel(self.ctx, lambda item: self._packages(*item), lists)
        return PackageIndex(self.distro.name, (package for part in parts for package in part))

    def contents(self) -> list[Path]:
        """The gzip files that say which package holds each file."""
        folders = ("", *(f"{component}/" for component in self.components))  # Ubuntu has one for them all
        names = [f"{folder}Contents-{kind}.gz" for folder in folders for kind in (self.cpu.debian, "all")]
        source, hashes = self._releases[0]  # updates are few, and seldom add a file
        wanted = [name for name in names if name in hashes]
        return in_parallel(self.ctx, lambda name: self._index_file(source, hashes, name), wanted)

    def fetch(self, file: LockedFile, locked_at: str = "") -> Path:
        """Mirrors drop a package once it is superseded. Snapshots of the time of locking still have it."""

        def from_any(sources: Callable[[], Iterable[AptSource]]) -> Path:
            def urls() -> list[str]:
                return list(dict.fromkeys(url_in(self.ctx, source, file.file) for source in sources()))

            return fetch(self.ctx, file.sha256, file.file.rpartition("/")[2], urls)

        def usual() -> list[AptSource]:
            return [source for sources in self._candidates.values() for source in sources]

        last_day = self.distro.last_day
        when = min(locked_at or last_day, last_day) if last_day else locked_at
        try:
            return from_any(usual)
        except LabError as error:
            if isinstance(error, Busy) or not when:  # the snapshot service limits its clients, so spare it
                raise
        return from_any(lambda: [*self._past(when), *usual()])

    def _suites(self, uri: str, security_uri: str) -> list[AptSource]:
        codename = self.distro.codename
        suites = {codename: uri, f"{codename}-updates": uri, f"{codename}-security": security_uri}
        return [AptSource(uri=at, suite=suite) for suite, at in suites.items()][: 1 if codename == "sid" else None]

    def _past(self, when: str) -> list[AptSource]:
        family = self.distro.family
        uri = apt_sources.snapshot_uri(family, family, when)
        return self._suites(uri, apt_sources.snapshot_uri(family, f"{family}-security", when))

    @functools.cached_property
    def _candidates(self) -> dict[str, list[AptSource]]:
        """The suites as each server would have them, by its URL. The one that last served them comes first."""
        family = self.distro.family
        uris = [] if self.snapshot else mirrors(self.ctx, "ubuntu-ports" if self._is_port else family)
        if not uris:
            past = self._past(self.snapshot or f"{timestamp()[:8]}T000000Z")
            return {past[0].uri: past}
        proven = cache.get(self.ctx.store, "mirrors", digest(family, self._is_port), str)
        uris.sort(key=lambda uri: digest(uri) != proven)
        return {uri: self._suites(uri, uri + "-security" * (family == "debian")) for uri in uris}

    @functools.cached_property
    def _releases(self) -> list[tuple[AptSource, _Hashes]]:
        ctx, distro = self.ctx, self.distro
        key = digest(distro.name, self._is_port, self.snapshot, ctx.settings.mirrors)
        with ctx.store.lock(f"release-{key[:32]}"):
            last = cache.get(ctx.store, "releases", key, tuple[float, list[tuple[AptSource, _Hashes]]])
            if last and ctx.offline:
                return last[1]
            is_recent = last and not self.fresh and time.time() - last[0] < _FRESH_FOR
            if last and is_recent and last[1][0][0].uri in self._candidates:
                return last[1]
            ctx.require_network(f"the index of {distro.name}")
            require_verifier()
            ctx.observer.doing(f"Reading the index of {distro.name}")
            found = patiently(ctx, self._first_signed)
            cache.put(ctx.store, "releases", key, (time.time(), found))
            cache.put(ctx.store, "mirrors", digest(distro.family, self._is_port), digest(found[0][0].uri))
        del self._candidates  # so that the proven one is first
        return found

    def _first_signed(self) -> list[tuple[AptSource, _Hashes]]:
        """The indexes of the first server that a known key has signed, which rules out a vendor's."""
        candidates = dict(self._candidates)
        if self.distro.last_day and not self.snapshot:
            past = self._past(self.distro.last_day)
            candidates[past[0].uri] = past
        return first_that_answers(
            candidates,
            lambda uri: self._signed(candidates[uri]),
            f"Cannot read the index of {self.distro.name}",
            f"Check the network, or set `{self.distro.family}` under [mirrors] in the settings. "
            "A mirror that signs with a key of its own needs `keyring` there too.",
        )

    def _signed(self, sources: list[AptSource]) -> list[tuple[AptSource, _Hashes]]:
        texts = in_parallel(self.ctx, self._release_file, sources)
        keys = own_keys(self.ctx) or self._archive_keys(sources[0], texts[0])
        return [
            (source, _hashes(signed_text(text, keys, source.suite), source.suite))
            for source, text in zip(sources, texts, strict=True)
            if text or source == sources[0]
        ]

    def _release_file(self, source: AptSource) -> bytes:
        """A source's Release file. Empty for updates that the mirror does not carry."""
        with self.ctx.store.scratch() as scratch:
            url = url_in(self.ctx, source, f"{source.folder}InRelease")
            try:
                transfer_now(self.ctx, url, scratch / "InRelease", f"the index of {source.suite}")
            except Absent:
                if source.suite == self.distro.codename:
                    raise
                return b""
            return (scratch / "InRelease").read_bytes()

    def _archive_keys(self, source: AptSource, release: bytes) -> bytes:
        """The host need not have a keyring: the archive's own is searched for the keys that lab knows."""
        name, unchecked = _KEYRINGS[self.distro.family], _hashes(release.decode(errors="replace"), source.suite)
        listed, server = self._package_list(unchecked, "main"), without_credentials(source.uri)
        if not listed:
            raise LabError(f"{server} has no packages of {self.distro.name} for {self.cpu.debian}.")
        package = next((one for one in self._packages(source, unchecked, listed) if one.name == name), None)
        if package is None:
            raise LabError(f"{server} has no {name}, so its index cannot be checked.")
        file = locked_file(package)
        path = fetch(self.ctx, file.sha256, name, lambda: [url_in(self.ctx, source, file.file)])
        return keys_in_package(self.ctx, path, self.distro.family)

    def _package_list(self, hashes: _Hashes, component: str) -> str | None:
        forms = (f"{component}/binary-{self.cpu.debian}/Packages.{end}" for end in ("xz", "gz"))
        return next((name for name in forms if name in hashes), None)

    def _index_file(self, source: AptSource, hashes: _Hashes, name: str) -> Path:
        return apt_sources.fetch_listed(self.ctx, source, name, hashes[name])

    def _packages(self, source: AptSource, hashes: _Hashes, name: str) -> list[Package]:
        key = digest(hashes[name], Package.__struct_fields__)
        packages = cache.get(self.ctx.store, "deb-packages", key, list[Package])
        if packages is None:
            packed = self._index_file(source, hashes, name).read_bytes()
            text = lzma.decompress(packed) if name.endswith(".xz") else gzip.decompress(packed)
            packages = parse_packages(text.decode(errors="replace"))
            cache.put(self.ctx.store, "deb-packages", key, packages)
        return packages


def locked_file(package: Package) -> LockedFile:
    fields = {"name": package.name, "version": package.version}
    try:
        return msgspec.convert({**fields, "file": package.file, "sha256": package.sha256}, LockedFile)
    except msgspec.ValidationError as error:
        raise LabError(f"The archive lists {package.name} with an odd name or hash: {error}") from error


def _hashes(release: str, suite: str) -> _Hashes:
    """A Release file's hashes. `Valid-Until` is ignored: mirrors lag, and the lock freezes the packages anyway."""
    if suite not in re.findall(r"^(?:Suite|Codename): (\S+)", release, re.MULTILINE):
        raise LabError(f"The mirror's index of {suite} is that of another release.")
    return apt_sources.listed_hashes(release)
