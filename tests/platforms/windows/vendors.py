"""Microsoft's and NVIDIA's servers on loopback, with packages that are made here in the vendors' formats."""

import hashlib
import io
import json
import subprocess
import zipfile
from pathlib import Path
from urllib.parse import quote

from labs.inputs.conda import host_program

MICROSOFT, NVIDIA = "download.visualstudio.microsoft.com", "developer.download.nvidia.com"
SERVERS = (MICROSOFT, NVIDIA, "aka.ms", "github.com", "cmake.org")
REDIST = f"{NVIDIA}/compute/cuda/redist"

_KITS = "Windows Kits/10"
_SDK = {
    "Windows SDK for Windows Store Apps Headers": f"{_KITS}/Include/10.0.22621.0/um/Windows.h",
    "Windows SDK for Windows Store Apps Libs": f"{_KITS}/Lib/10.0.22621.0/um/x64/kernel32.Lib",
    "Windows SDK for Windows Store Apps Tools": f"{_KITS}/bin/10.0.22621.0/x64/rc.exe",
    "Universal CRT Headers Libraries and Sources": f"{_KITS}/include/10.0.22621.0/ucrt/stdio.h",
    "Windows SDK Desktop Libs x64": f"{_KITS}/lib/10.0.22621.0/ucrt/x64/ucrt.lib",
    "Windows SDK Desktop Libs arm64": f"{_KITS}/Lib/10.0.22621.0/um/arm64/unwanted.lib",
}
_WIX = """<Wix xmlns="http://schemas.microsoft.com/wix/2006/wi">
<Product Id="*" Name="Made up" Language="1033" Version="1.0.0" Manufacturer="lab" UpgradeCode="{guid}">
<Package InstallerVersion="200" Compressed="yes"/><Media Id="1" Cabinet="{cabinet}" EmbedCab="yes"/>
<Directory Id="TARGETDIR" Name="SourceDir"><Directory Id="ProgramFilesFolder">{opened}
<Component Id="c" Guid="{guid}"><File Id="f" Name="{name}" Source="f"/></Component>
{closed}</Directory></Directory><Feature Id="all" Level="1"><ComponentRef Id="c"/></Feature>
</Product></Wix>"""


def mirror_settings(url):
    return "[mirrors.urls]\n" + "".join(f'"https://{server}/" = "{url}/{server}/"\n' for server in SERVERS)


def zipped(files) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return content.getvalue()


class Vendors:
    def __init__(self, folder: Path):
        self.folder = folder

    def put(self, path, content: bytes) -> str:
        """Returns the sha256."""
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    def payload(self, name, content):
        path = f"{MICROSOFT}/download/pr/{hashlib.sha256(content).hexdigest()}/{name.lower()}"
        return {"fileName": name, "url": f"https://{quote(path)}", "sha256": self.put(path, content).upper()}

    def toolset(self, toolset, compiler=b""):
        """The packages of a toolset such as "14.42.17.12", in which one folder is spelt in several ways."""
        version = f"{toolset[:5]}.12345"
        top = f"Contents/VC/Tools/MSVC/{version}"
        programs = {"cl.exe": compiler, "version.txt": version.replace("14", "19", 1), "vctip.exe": ""}
        contents = {
            "Tools.HostX64.TargetX64": {f"{top}/bin/Hostx64/x64/{name}": data for name, data in programs.items()},
            "Tools.HostX64.TargetX64.Res": {f"{top}/bin/HostX64/x64/1033/clui.dll": ""},
            "Tools.HostX64.TargetARM64": {f"{top}/bin/Hostx64/arm64/cl.exe": ""},
            "CRT.Headers": {f"{top}/include/string": "", f"{top}/include/a%20b.h": "", "manifest.json": ""},
            "CRT.x64.Desktop": {f"{top}/lib/x64/libcmt.lib": ""},
            "CRT.x64.Store": {f"{top}/lib/x64/oldnames.lib": ""},
            "CRT.Redist.X64": {f"Contents/VC/Redist/MSVC/{version}/debug_nonredist/x64/CRT/vcruntime140d.dll": ""},
        }
        packages = []
        for part, files in contents.items():
            name = f"Microsoft.VC.{toolset}.{part}.base"
            package = {
                "id": name,
                "version": version,
                "type": "Vsix",
                "dependencies": {"other": {"type": "Optional"}},
            }
            if part.endswith(".Res"):
                czech = self.payload(f"{name}.csy.vsix", zipped({f"{top}/bin/HostX64/x64/1029/clui.dll": ""}))
                packages.append({**package, "language": "cs-CZ", "payloads": [czech]})
                package["language"] = "en-US"
            packages.append({**package, "payloads": [self.payload(f"{name}.vsix", zipped(files))]})
        return packages

    def sdk(self, ctx):
        """Real MSI files, each with a CAB file beside it."""
        programs, work = Path(host_program(ctx, "msitools", "wixl")).parent, self.folder / "work"
        work.mkdir()
        payloads = []

        def run(program, *arguments):
            return subprocess.run(
                [programs / program, *arguments], cwd=work, check=True, capture_output=True
            ).stdout

        for title, path in _SDK.items():
            *folders, name = path.split("/")
            cabinet = hashlib.sha256(title.encode()).hexdigest()[:32] + ".cab"
            opened = "".join(f'<Directory Id="d{n}" Name="{folder}">' for n, folder in enumerate(folders))
            fields = {"opened": opened, "closed": "</Directory>" * len(folders), "name": name, "cabinet": cabinet}
            (work / "f").write_text(title)
            (work / "a.wxs").write_text(_WIX.format(guid="12345678-1234-1234-1234-123456789012", **fields))
            run("wixl", "-o", "a.msi", "a.wxs")
            payloads.append(self.payload(cabinet, run("msiinfo", "extract", "a.msi", cabinet)))
            run("msibuild", "a.msi", "-q", f"UPDATE `Media` SET `Cabinet` = '{cabinet}'")  # without "#": outside
            payloads.append(self.payload(f"{title}-x86_en-us.msi", (work / "a.msi").read_bytes()))
        payloads = [{**payload, "fileName": f"Installers\\{payload['fileName']}"} for payload in payloads]
        return [{"id": "Win11SDK_10.0.22621", "version": "10.0.22621.7", "type": "Exe", "payloads": payloads}]

    def channel(self, major, packages):
        manifest = {"info": {"productDisplayVersion": f"{major}.14.0"}, "packages": packages}
        payload = {**self.payload("VisualStudio.vsman", json.dumps(manifest).encode()), "sha256": "0" * 64}
        channel = {"channelItems": [{"type": "ChannelProduct"}, {"type": "Manifest", "payloads": [payload]}]}
        self.put(
            f"aka.ms/vs/{major}/{'stable' if major == 18 else 'release'}/channel", json.dumps(channel).encode()
        )

    def cuda(self, release, components):
        """`components` holds the files of each one. Every release has the integration with MSBuild."""
        manifest = {"release_date": "2025-01-01"}
        msbuild = {"visual_studio_integration": {"visual_studio_integration/MSBuildExtensions/CUDA.props": ""}}
        for name, files in {**components, **msbuild}.items():
            top = f"{name}-windows-x86_64-{release}-archive"
            path = f"{name}/windows-x86_64/{top}.zip"
            sha256 = self.put(f"{REDIST}/{path}", zipped({f"{top}/{file}": data for file, data in files.items()}))
            manifest[name] = {"version": release, "windows-x86_64": {"relative_path": path, "sha256": sha256}}
        manifest["nvidia_fs"] = {"version": "1", "linux-x86_64": {}}
        self.put(f"{REDIST}/redistrib_{release}.json", json.dumps(manifest).encode())

    def real_nvcc(self, wheel):
        """CUDA 13.0.2, with the nvcc.exe and ptxas.exe of NVIDIA's wheel."""
        with zipfile.ZipFile(wheel) as archive:
            names = ("bin/nvcc.exe", "bin/nvcc.profile", "bin/ptxas.exe")
            files = {name: archive.read(f"nvidia/cu13/{name}") for name in names}
        self.cuda("13.0.2", {"cuda_nvcc": files, "cuda_cudart": {"lib/cudart.lib": ""}})
