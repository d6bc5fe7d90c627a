"""MSVC, from the Build Tools release whose own toolset it is, so that MSBuild has no other to fall back on."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from labs.model.errors import UsageError
from labs.model.recipe import ToolSpec
from labs.model.recipe_file import parse_toml
from labs.model.versions import matches, version_key
from labs.tools.windows.tool import Installer, WindowsTool

BUILD_TOOLS = r"C:\BuildTools"

_TABLE = parse_toml(Path(__file__).with_name("visual_studio.toml").read_text(encoding="utf-8"), "visual_studio")
_SERVER = "https://download.visualstudio.microsoft.com/download/pr"
_COMPONENT = "Microsoft.VisualStudio.Component"
_OPTIONAL = {"asan": "VC.ASAN", "atl": "VC.ATL", "mfc": "VC.ATLMFC"}
_YEARS = {"16": "2019", "17": "2022"}
# Those from before Visual Studio 2019 come as components of a later one: its id, -vcvars_ver, MSBuild's name.
_OLDER = {"19.00": ("VC.140", "14.0", "v140"), "19.16": ("VC.v141.x86.x64", "14.16", "v141")}


class Msvc(WindowsTool):
    options = ("vs", "winsdk", "components")
    definition = "msvc"
    licence = "microsoft"
    releases = _TABLE["cl"]
    # With the build number, as a report gives it. Only the installed cl can confirm that part.
    unlisted = f"({'|'.join(map(re.escape, _TABLE['cl']))})(\\.\\d+){{1,2}}"
    version_command = "cl"
    smoke_test = r"""
>hello.cpp echo #include "windows.h"
>>hello.cpp echo #include "string"
>>hello.cpp echo int main() { return std::string().size() + !GetCurrentProcessId(); }
call cl /nologo /EHsc hello.cpp
hello.exe
"""

    def __init__(self, name: str, spec: ToolSpec) -> None:
        super().__init__(name, spec)
        if spec.winsdk and not re.fullmatch(r"(10\.0\.)?\d{5}(\.0)?", spec.winsdk, re.ASCII):
            raise UsageError(f"msvc: {spec.winsdk!r} is no Windows SDK.", 'Write it as in winsdk = "10.0.22621".')

    @property
    def series(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @property
    def release(self) -> str:
        """Of Visual Studio, such as "17.12"."""
        offered: list[str] = _TABLE["cl"][self.series]
        asked = ".".join((self.spec.vs or "*").split(".")[:2])
        fitting = [vs for vs in offered if matches(asked, vs) or asked == _YEARS[vs[:2]]]
        if not fitting:
            raise UsageError(
                f"msvc {self.series} comes with Visual Studio {' or '.join(offered)}, not {asked}.",
                "Leave `vs` out, and lab picks the release.",
            )
        return fitting[-1]

    @property
    def sdk(self) -> str:
        """Its build number."""
        if self.spec.winsdk:
            return self.spec.winsdk.removeprefix("10.0.")[:5]
        release = version_key(self.release)
        if release >= version_key("17.4"):
            return "19041" if self.series in _OLDER else "22621"
        return "17763" if release < version_key("16.9") or self.series == "19.00" else "19041"

    def installer(self) -> Installer:
        path = _TABLE["bootstrapper"][self.release]
        folder = path.split("/")[1]
        return Installer(url=f"{_SERVER}/{path}", sha256=folder if len(folder) == 64 else None)

    def arguments(self) -> dict[str, str]:
        names = ["VC.Tools.x86.x64", f"Windows{11 if int(self.sdk) >= 22000 else 10}SDK.{self.sdk}"]
        names += _OLDER.get(self.series, ())[:1]
        names += [_OPTIONAL[name] for name in self.components(_OPTIONAL)]
        return {"COMPONENTS": " ".join(f"{_COMPONENT}.{name}" for name in names), "SDK": f"10.0.{self.sdk}.0"}

    def setup(self) -> list[str]:
        command = rf"call {BUILD_TOOLS}\VC\Auxiliary\Build\vcvarsall.bat x64 10.0.{self.sdk}.0"
        if self.series not in _OLDER:
            return [command]
        _, number, toolset = _OLDER[self.series]
        major = self.release[:2]
        return [
            f"{command} -vcvars_ver={number}",
            f'set "CMAKE_GENERATOR=Visual Studio {major} {_YEARS[major]}"',
            f'set "CMAKE_GENERATOR_TOOLSET={toolset}"',
        ]

    def warnings(self, tools: Mapping[str, WindowsTool], scripts: str) -> list[str]:
        if self.series not in _OLDER or not re.search("msbuild|visual studio", scripts, re.IGNORECASE):
            return []
        toolset = _OLDER[self.series][2]
        if toolset in scripts:
            return []
        return [f"MSBuild uses msvc {self.series} only if asked: -T {toolset}, or /p:PlatformToolset={toolset}."]
