"""MSVC with MSBuild, from the installer of the Build Tools release whose own toolset it is."""

from __future__ import annotations

import re
from collections.abc import Mapping

from msgspec.structs import replace

from labs.model.errors import UsageError
from labs.model.lock import Entry
from labs.model.versions import matches, newest_match
from labs.store.context import Context
from labs.tools.windows.installed import InstalledTool, Installer
from labs.tools.windows.msvc import VCVARSALL, Msvc
from labs.tools.windows.tool import WindowsTool, no_such_version
from labs.tools.windows.vs_manifest import CHANNELS, SERVER, TABLE, YEARS, newest_manifest, release_asked

_COMPONENT = "Microsoft.VisualStudio.Component"
_OPTIONAL = {"asan": "VC.ASAN", "atl": "VC.ATL", "mfc": "VC.ATLMFC"}
# Those from before Visual Studio 2019 come as components of a later one: its id, -vcvars_ver, MSBuild's name.
_OLDER = {"19.00": ("VC.140", "14.0", "v140"), "19.16": ("VC.v141.x86.x64", "14.16", "v141")}
_NEWEST = max(CHANNELS)


class BuildTools(Msvc, InstalledTool):
    """A toolset that is newer than lab's table comes from the newest installer, as its manifest names it."""

    definition = "msvc"
    releases = TABLE["cl"]
    # With or without the build number. Only the installed cl can confirm that part.
    unlisted = rf"({'|'.join(map(re.escape, TABLE['cl']))}|19\.[5-9]\d)(\.\d+){{0,2}}"

    def _choose(self, request: str) -> str:
        """The toolset for a request. With `vs`, the newest is that release's own."""
        asked = release_asked(self.spec.vs)
        own = (series for series, releases in TABLE["cl"].items() if any(matches(asked, vs) for vs in releases))
        return newest_match(request, own) or super()._choose(request)

    @property
    def release(self) -> str:
        """The release of Visual Studio, such as "17.12"."""
        offered: list[str] = TABLE["cl"].get(self.series, [_NEWEST])
        asked = release_asked(self.spec.vs)
        fitting = [vs for vs in offered if matches(asked, vs) or matches(vs, asked)]
        if not fitting:
            raise UsageError(
                f"msvc {self.series} comes with Visual Studio {' or '.join(offered)}, not {asked}.",
                "Leave `vs` out, and lab picks the release.",
            )
        return fitting[-1]

    @property
    def is_listed(self) -> bool:
        return self.release in TABLE["bootstrapper"]

    def installer(self) -> Installer:
        if not self.is_listed:
            return Installer(url=f"{CHANNELS[_NEWEST]}/vs_BuildTools.exe")
        path = TABLE["bootstrapper"][self.release]
        folder = path.split("/")[1]
        return Installer(url=f"{SERVER}/download/pr/{path}", sha256=folder if len(folder) == 64 else None)

    def pin(self, ctx: Context) -> Entry:
        if self.is_listed:
            return super().pin(ctx)
        manifest = newest_manifest(ctx, _NEWEST)
        toolsets = manifest.toolsets() if manifest else {}
        if not manifest or self.series not in toolsets:
            raise no_such_version(self.name, self.series, toolsets)
        has_own_component = manifest.package(f"{_COMPONENT}.VC.{toolsets[self.series]}.x86.x64")
        return replace(super().pin(ctx), channel=f"toolset:{toolsets[self.series]}" if has_own_component else None)

    def arguments(self) -> dict[str, str]:
        names = ["VC.Tools.x86.x64", f"Windows{11 if int(self.sdk) >= 22000 else 10}SDK.{self.sdk}"]
        names += _OLDER.get(self.series, ())[:1]
        if toolset := re.fullmatch(r"toolset:([\d.]+)", (self.entry and self.entry.channel) or "", re.ASCII):
            names.append(f"VC.{toolset[1]}.x86.x64")
        names += [_OPTIONAL[name] for name in self.components(_OPTIONAL)]
        return {"COMPONENTS": " ".join(f"{_COMPONENT}.{name}" for name in names), "SDK": f"10.0.{self.sdk}.0"}

    def setup(self) -> list[str]:
        command = f"call {VCVARSALL} x64 10.0.{self.sdk}.0"
        if not self.is_listed:  # MSBuild would take the installer's newest toolset
            number = self.series.replace("19.", "14.", 1)
            return [f"{command} -vcvars_ver={number}", *self._generator(f"version={number}")]
        if self.series not in _OLDER:
            return [command]
        _, number, toolset = _OLDER[self.series]
        return [f"{command} -vcvars_ver={number}", *self._generator(toolset)]

    def _generator(self, toolset: str) -> list[str]:
        major = self.release[:2]
        return [
            f'set "CMAKE_GENERATOR=Visual Studio {major} {YEARS[major]}"',
            f'set "CMAKE_GENERATOR_TOOLSET={toolset}"',
        ]

    def warnings(self, tools: Mapping[str, WindowsTool], scripts: str) -> list[str]:
        if self.series not in _OLDER or not re.search("msbuild|visual studio", scripts, re.IGNORECASE):
            return []
        toolset = _OLDER[self.series][2]
        if toolset in scripts:
            return []
        return [f"MSBuild uses msvc {self.series} only if asked: -T {toolset}, or /p:PlatformToolset={toolset}."]
