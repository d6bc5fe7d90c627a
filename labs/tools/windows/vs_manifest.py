"""Microsoft's manifests, which list each package of a Visual Studio release with the hashes of its files."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import msgspec
from msgspec import Struct

from labs.model.errors import LabError
from labs.model.lock import LockedFile
from labs.model.recipe_file import parse_toml
from labs.model.versions import matches, version_key
from labs.store.context import Context
from labs.tools.windows.listings import read_listing

SERVER = "https://download.visualstudio.microsoft.com"
TABLE = parse_toml(Path(__file__).with_name("visual_studio.toml").read_text(encoding="utf-8"), "visual_studio")
YEARS = {"16": "2019", "17": "2022", "18": "2026"}
CHANNELS = {major: f"https://aka.ms/vs/{major}/{'stable' if major == '18' else 'release'}" for major in YEARS}
"""Each gives the newest release of its major version, which also carries many older toolsets."""

_COMPILER = re.compile(r"microsoft\.vc\.(14\.(\d+)(?:\.\d+)*)\.tools\.hostx64\.targetx64(?:\.base)?")
_KEPT = re.compile(r"microsoft\.(vc\.14\.|visualcpp\.crt\.redist|visualstudio\.component\.vc\.14\.)|win1[01]sdk_")


class Payload(Struct, rename="camel"):
    file_name: str = ""
    url: str = ""
    sha256: str = ""

    @property
    def name(self) -> str:
        return re.split(r"[/\\]", self.file_name)[-1]

    def locked(self, name: str, version: str) -> LockedFile:
        file = quote(unquote(urlsplit(self.url).path).lstrip("/"))
        fields = {"name": re.sub(r"[^\w.]+", "-", name), "version": version, "sha256": self.sha256.lower()}
        try:
            return msgspec.convert({**fields, "file": file}, LockedFile)
        except msgspec.ValidationError as error:
            raise LabError(f"Microsoft's manifest lists {name} with an odd name or hash: {error}") from error


class VsPackage(Struct):
    id: str
    version: str = ""
    chip: str = "neutral"
    language: str = "neutral"
    payloads: list[Payload] = []
    dependencies: dict[str, Any] = {}


class _Info(Struct, rename="camel"):
    product_display_version: str = ""


class VsManifest(Struct):
    packages: list[VsPackage]
    info: _Info = msgspec.field(default_factory=_Info)

    def package(self, name: str) -> VsPackage | None:
        """The x64, English one of those with this id."""
        named = [package for package in self.packages if package.id.lower() == name.lower()]
        return min(
            named,
            key=lambda one: (one.language.lower() != "en-us", one.chip.lower() != "x64", one.chip != "neutral"),
            default=None,
        )

    def toolsets(self) -> dict[str, str]:
        """For each version of cl, such as "19.42", the newest toolset's part of its packages' ids."""
        found = (match for package in self.packages if (match := _COMPILER.fullmatch(package.id.lower())))
        return {f"19.{match[2]}": match[1] for match in sorted(found, key=lambda match: version_key(match[1]))}


class _ChannelItem(Struct):
    type: str = ""
    payloads: list[Payload] = []


class _Channel(Struct, rename="camel"):
    channel_items: list[_ChannelItem]


def _manifest_url(content: bytes) -> str:
    items = msgspec.json.decode(content, type=_Channel).channel_items
    return next((payload.url for item in items if item.type == "Manifest" for payload in item.payloads), "")


def _parse(content: bytes) -> VsManifest:
    # Its hash is not checked: the one that the channel states is not that of the bytes served.
    manifest = msgspec.json.decode(content, type=VsManifest)
    return VsManifest([package for package in manifest.packages if _KEPT.match(package.id.lower())], manifest.info)


def _read(ctx: Context, url: str | None, release: str) -> VsManifest | None:
    return read_listing(ctx, url, f"the manifest of Visual Studio {release}", _parse, VsManifest) if url else None


def newest_manifest(ctx: Context, major: str) -> VsManifest | None:
    what = f"the channel of Visual Studio {major}"
    return _read(ctx, read_listing(ctx, f"{CHANNELS[major]}/channel", what, _manifest_url, str), major)


def release_asked(vs: str | None) -> str:
    """The option `vs` as "*", a major version, or a major and a minor."""
    asked = ".".join((vs or "*").split(".")[:2])
    return next((major for major, year in YEARS.items() if year == asked), asked)


def manifests(ctx: Context, version: str = "*", vs: str | None = None) -> Iterator[VsManifest]:
    """Those that may hold this version of cl, the likeliest first. Each is fetched only when it is reached.

    A channel has a toolset's last serviced build. So a build number, or a minor release in `vs`, puts the manifest
    of the toolset's own release first.
    """
    asked, series = release_asked(vs), ".".join(version.split(".")[:2])
    own = [release for release in reversed(TABLE["cl"].get(series, [])) if matches(asked, release)]
    majors = [major for major in reversed(CHANNELS) if matches(asked.partition(".")[0], major)]
    majors.sort(key=lambda major: not any(matches(major, release) for release in own))
    own = [release for release in ([asked] if "." in asked else own) if release in TABLE["manifest"]]
    for release in [*own, *majors] if version != series or "." in asked else [*majors, *own]:
        if release in CHANNELS:
            found = newest_manifest(ctx, release)
        else:
            found = _read(ctx, f"{SERVER}/download/pr/{TABLE['manifest'][release]}/VisualStudio.vsman", release)
        if found and ("." not in asked or matches(asked, found.info.product_display_version.partition(" ")[0])):
            yield found
