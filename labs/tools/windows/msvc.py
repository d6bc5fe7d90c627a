"""MSVC and the Windows SDK, unpacked from the packages in Microsoft's manifest. They have no MSBuild."""

from __future__ import annotations

import math
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from labs import guest
from labs.inputs.locker import Locker
from labs.model.errors import LabError, UsageError
from labs.model.lock import Entry, LockedFile
from labs.model.platform import WINDOWS
from labs.model.recipe import ToolSpec
from labs.model.versions import newest_match, version_key
from labs.store.context import Context
from labs.store.parallel import in_parallel
from labs.tools.windows.tool import TOOLS_DIR, WindowsTool, no_such_version
from labs.tools.windows.unpacked import CaselessTree, Downloads, RunScript, UnpackedTool, below
from labs.tools.windows.vs_manifest import SERVER, TABLE, VsManifest, VsPackage, manifests

BUILD_TOOLS = r"C:\BuildTools"
VCVARSALL = rf"{BUILD_TOOLS}\VC\Auxiliary\Build\vcvarsall.bat"

_SDK_FOLDER = rf"{TOOLS_DIR}\winsdk"
_REDIST = "CRT.Redist.X64"
_PACKAGES = (
    *("Tools.HostX64.TargetX64", "Tools.HostX64.TargetX64.Res"),
    *("CRT.Headers", "CRT.x64.Desktop", "CRT.x64.Store", _REDIST),
)
_COMPONENTS = {"asan": ("ASAN",), "atl": ("ATL",), "mfc": ("ATL", "MFC")}
_SDK_INSTALLERS = re.compile(
    r"(windows sdk for windows store apps (tools|headers|headers onecoreuap|libs)|windows sdk desktop libs x64"
    r"|universal crt headers libraries and sources|windows sdk (desktop|onecoreuap) headers \w+)-x86_en-us\.msi"
)


class Msvc(WindowsTool):
    """What MSVC is, whether it is installed or unpacked."""

    options = ("vs", "winsdk", "components")
    licence = "microsoft"
    version_command = "cl"
    smoke_test = r"""
>hello.cpp echo #include "windows.h"
>>hello.cpp echo #include "string"
>>hello.cpp echo int main() { return std::string().size() + !GetCurrentProcessId(); }
call cl /nologo /EHsc hello.cpp
hello.exe
"""

    @classmethod
    def published_versions(cls, ctx: Context) -> list[str]:
        return [version for manifest in manifests(ctx) for version in manifest.toolsets()]

    @property
    def series(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @property
    def sdk(self) -> str:
        """The build number of the Windows SDK: the recipe's, else one from the compiler's period."""
        if asked := self.spec.winsdk:
            if not re.fullmatch(r"(10\.0\.)?\d{5}(\.0)?", asked, re.ASCII):
                raise UsageError(f"msvc: {asked!r} is no Windows SDK.", 'Write it as in winsdk = "10.0.22621".')
            return asked.removeprefix("10.0.")[:5]
        periods: dict[str, str] = TABLE["sdk"]
        begun = [first for first in periods if version_key(first) <= version_key(self.series)]
        return periods[begun[-1] if begun else max(periods)]


class UnpackedMsvc(Msvc, UnpackedTool):
    server = SERVER

    @property
    def folder(self) -> str:
        return BUILD_TOOLS

    @property
    def request(self) -> str:
        return " ".join([super().request, *(f"+{name}" for name in self.components(_COMPONENTS)), "unpacked"])

    @property
    def _packages(self) -> list[str]:
        extra = {library for name in self.components(_COMPONENTS) for library in _COMPONENTS[name]}
        return [*_PACKAGES, *(f"{library}.{part}" for library in sorted(extra) for part in ("Headers", "X64"))]

    @property
    def parts(self) -> list[str]:
        toolset = re.sub(r"^19\.", "14.", self.series)
        return [f"Microsoft.VC.{toolset}.*.{name}.base, from Microsoft's manifest" for name in self._packages]

    def pin(self, ctx: Context) -> Entry:
        offered: set[str] = set()
        request = self.spec.version.removeprefix("==")
        for manifest in manifests(ctx, request, self.spec.vs):
            toolsets = manifest.toolsets()
            if series := newest_match(".".join(request.split(".")[:2]), toolsets):
                return Entry(channel="microsoft", files=tuple(self._files(manifest, toolsets[series])))
            offered |= toolsets.keys()
        advice = ", or use a Windows host" if self.series in TABLE["cl"] else ""
        raise no_such_version("msvc", request, sorted(offered, key=version_key), advice)

    def _files(self, manifest: VsManifest, toolset: str) -> Iterator[LockedFile]:
        for part in self._packages:
            name = f"Microsoft.VC.{toolset}.{part}"
            found = manifest.package(f"{name}.base") or manifest.package(name)
            package = found or (_shared_redist(manifest) if part == _REDIST else None)
            if not (package and package.payloads):
                raise LabError(f"Microsoft's manifest has no {name}.", "Try another version of msvc.")
            yield from (payload.locked(package.id, package.version) for payload in package.payloads)

    def locked_version(self, entry: Entry) -> str:
        """The version in a lock entry. A build number stays as asked, since only cl itself can confirm it."""
        series, request = "19." + entry.files[0].version.partition(".")[2].partition(".")[0], self.version
        return request if request.startswith(f"{series}.") and "*" not in request else series

    def unpack(self, downloads: Downloads, tree: CaselessTree, run: RunScript | None) -> None:
        for archive in downloads.values():
            # vctip.exe sends telemetry, and outlives the compiler that starts it.
            tree.unzip(
                archive, lambda name: None if "/vctip.exe" in name.lower() else below("Contents/", unquote(name))
            )
        files = tree.files()
        compiler = next((name for name in files if name.endswith("/bin/hostx64/x64/cl.exe")), None)
        if compiler is None:
            raise LabError(f"The packages of {self} hold no cl.exe.")
        for name, path in files.items():  # so that a program finds them, also in a Debug build
            beside = files[compiler].with_name(path.name)
            if re.fullmatch(r"vc/redist/msvc/[^/]+/(debug_nonredist/)?x64/[^/]+/[^/]+\.dll", name):
                shutil.copyfile(path, tree.place(beside.relative_to(tree.root).as_posix()))
        toolset = "\\".join([BUILD_TOOLS, *files[compiler].relative_to(tree.root).parts[:-4]])
        # nvcc looks for both, and recipes call them. Microsoft's own need the installer's registry.
        tree.write_batch("VC/Auxiliary/Build/vcvars64.bat", [f"call {VCVARSALL} x64"])
        tree.write_batch(
            "VC/Auxiliary/Build/vcvarsall.bat",
            [
                rf'if /i not "%1"=="x64" if /i not "%1"=="amd64" echo MSVC for %1>{TOOLS_DIR}\run\gap.txt',
                "if defined VCToolsInstallDir exit /b 0",
                rf"call {_SDK_FOLDER}\environment.bat",
                f'set "VCINSTALLDIR={BUILD_TOOLS}\\VC\\"',
                f'set "VCToolsInstallDir={toolset}\\"',
                rf'set "PATH={toolset}\bin\Hostx64\x64;%PATH%"',
                rf'set "INCLUDE={toolset}\include;{toolset}\atlmfc\include;%INCLUDE%"',
                rf'set "LIB={toolset}\lib\x64;{toolset}\atlmfc\lib\x64;%LIB%"',
            ],
        )

    def setup(self) -> list[str]:
        # /Zi needs a server that cl cannot reach under Wine (C1902). /Z7 puts the same facts in the object file.
        return [f"call {VCVARSALL} x64", 'set "_CL_=/Z7"']


def _shared_redist(manifest: VsManifest) -> VsPackage | None:
    """The run-time DLLs of a toolset that has none under its own name."""
    shared = manifest.package("Microsoft.VisualCpp.CRT.Redist.X64")
    base = (name for name in (shared.dependencies if shared else ()) if name.lower().endswith(".base"))
    return next(filter(None, map(manifest.package, base)), shared)


class WindowsSdk(UnpackedTool):
    """A layer of its own, so that a bisect of MSVC unpacks it once."""

    server = SERVER

    def __init__(self, msvc: Msvc) -> None:
        super().__init__("winsdk", ToolSpec(version=f"10.0.{msvc.sdk}"))
        self.msvc = msvc

    @property
    def request(self) -> str:
        return f"{WINDOWS.conda} winsdk=10.0.{self.msvc.sdk}"

    @property
    def parts(self) -> list[str]:
        return [f"The MSI and CAB files of Win1?SDK_10.0.{self.msvc.sdk} for x64, from Microsoft's manifest"]

    def resolve(self, ctx: Context, locker: Locker) -> None:
        self.spec = ToolSpec(version=f"10.0.{self.msvc.sdk}")  # which may follow from the version just found
        self.adopt(locker.entry(self.request, lambda: self.pin(ctx), names=["msvc"], fresh_for=math.inf))

    def pin(self, ctx: Context) -> Entry:
        offered: set[str] = set()
        for manifest in manifests(ctx, self.msvc.version, self.msvc.spec.vs):
            sdks = {
                one.id.partition("_")[2]: one for one in manifest.packages if one.id.lower().startswith("win1")
            }
            if package := sdks.get(self.spec.version):
                return Entry(channel="microsoft", files=tuple(self._files(ctx, package)))
            offered |= {version for version in sdks if re.fullmatch(r"[\d.]+", version)}
        raise no_such_version("winsdk", self.spec.version, sorted(offered))

    def _files(self, ctx: Context, package: VsPackage) -> list[LockedFile]:
        """A package's files. Only an MSI file itself says which of the hundreds of CAB files are its own."""
        payloads = {payload.name.lower(): payload for payload in package.payloads}
        chosen = (payload for name, payload in payloads.items() if _SDK_INSTALLERS.fullmatch(name))
        files = [payload.locked(payload.name, self.spec.version) for payload in chosen]
        if not files:
            raise LabError(f"Microsoft's manifest lists no headers or libraries for {package.id}.")
        tables = b"".join(in_parallel(ctx, lambda file: self.download(ctx, file).read_bytes().lower(), files))
        cabinets = (one for name, one in payloads.items() if name.endswith(".cab") and name.encode() in tables)
        return [*files, *(payload.locked(payload.name, self.spec.version) for payload in cabinets)]

    def unpack(self, downloads: Downloads, tree: CaselessTree, run: RunScript | None) -> None:
        assert run
        extracted = Path(tree.root.parent, "extracted")
        extracted.mkdir()
        inputs = {file.name: path for file, path in downloads.items()}
        run(f"unpack {self}", guest.text("wine/extract_msi.sh"), inputs, extracted)
        tree.take(extracted, lambda name: "".join(re.split("(?i)windows kits/10/", name)[1:]))
        shutil.rmtree(extracted)
        header = next(
            filter(None, (re.fullmatch(r"include/([\d.]+)/um/windows\.h", name) for name in tree.files())), None
        )
        if header is None:
            raise LabError(f"The packages of {self} hold no windows.h.")
        programs, headers, libraries = (rf"{self.folder}\{part}\{header[1]}" for part in ("bin", "Include", "Lib"))
        included = ";".join(rf"{headers}\{part}" for part in ("ucrt", "um", "shared", "winrt", "cppwinrt"))
        tree.write_batch(
            "environment.bat",
            [
                f'set "WindowsSdkDir={self.folder}\\"',
                f'set "WindowsSDKVersion={header[1]}\\"',
                rf'set "PATH={programs}\x64;{programs}\x64\ucrt;%PATH%"',
                f'set "INCLUDE={included}"',
                rf'set "LIB={libraries}\ucrt\x64;{libraries}\um\x64"',
            ],
        )

    def setup(self) -> list[str]:
        return []
