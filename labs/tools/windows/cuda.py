"""CUDA: NVIDIA's archives from 11.4 on, and its local installers for the releases before."""

from __future__ import annotations

import re
from collections.abc import Mapping

import msgspec

from labs.inputs.locker import Locker
from labs.model.errors import LabError
from labs.model.lock import Entry, LockedFile
from labs.model.recipe import ToolSpec
from labs.model.versions import newest_match, version_key
from labs.store.context import Context
from labs.tools.cuda.support import architecture_warnings, release_of
from labs.tools.windows.installed import InstalledTool, Installer
from labs.tools.windows.listings import read_listing
from labs.tools.windows.tool import WindowsTool, no_such_version
from labs.tools.windows.unpacked import CaselessTree, Downloads, RunScript, UnpackedTool

_SERVER = "https://developer.download.nvidia.com/compute/cuda"
_FIRST_ARCHIVES = "11.4"
# The end of each installer's name: the driver that comes with it, and the system.
_INSTALLERS = {
    "10.1.243": "426.00_win10",
    "10.2.89": "441.22_win10",
    "11.0.3": "451.82_win10",
    "11.1.1": "456.81_win10",
    "11.2.2": "461.33_win10",
    "11.3.1": "465.89_win10",
}
_ACCEPTED_SINCE = {"11.6": "19.30", "12.4": "19.40"}
_LIBRARIES = ("cublas", "cufft", "curand", "cusolver", "cusparse", "npp", "nvjpeg")
_COMPONENTS = {
    **{name: (f"lib{name}", name, f"{name}_dev") for name in _LIBRARIES},
    **{name: (f"cuda_{name}", name) for name in ("cuobjdump", "cupti", "nvdisasm", "nvtx")},
    "nvrtc": ("cuda_nvrtc", "nvrtc", "nvrtc_dev"),
    "nvml": ("cuda_nvml_dev", "nvml_dev"),
}
"""Each one's archive, and then its packages in the installer."""
_CORE = ("cuda_nvcc", "cuda_cudart")
_IN_SOME_RELEASES = ("cuda_cccl", "cccl", "cuda_thrust", "cuda_crt", "libnvvm")


def has_archives(request: str) -> bool:
    number = request.removeprefix("==").removesuffix(".*")
    return number in ("*", "11") or version_key(number) >= version_key(_FIRST_ARCHIVES)


class Cuda(WindowsTool):
    """What CUDA is, whether it is installed or unpacked."""

    options = ("components",)
    licence = "nvidia"
    needs_msvc = True
    version_command = "nvcc --version"
    # Not through nvcc, which needs cl: a pair that rejects each other is the user's finding.
    smoke_test = r"""
>hello.ptx echo .version 6.3
>>hello.ptx echo .target sm_75
>>hello.ptx echo .address_size 64
>>hello.ptx echo .visible .entry hello() { ret; }
call ptxas -arch=sm_75 hello.ptx -o hello.cubin
"""

    @classmethod
    def published_versions(cls, ctx: Context) -> list[str]:
        def parse(page: bytes) -> list[str]:
            return [name.decode() for name in re.findall(rb"redistrib_(\d+\.\d+\.\d+)\.json", page)]

        listed = read_listing(ctx, f"{_SERVER}/redist/", "NVIDIA's list of CUDA releases", parse, list[str])
        return sorted(set(filter(has_archives, listed or ())), key=version_key)

    @property
    def release(self) -> str:
        return release_of(self.version).replace("*", "UNRESOLVED")

    @property
    def folder(self) -> str:
        return rf"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v{self.release}"

    def setup(self) -> list[str]:
        names = ("CUDA_PATH", f"CUDA_PATH_V{self.release.replace('.', '_')}")
        path = rf'set "PATH={self.folder}\bin;{self.folder}\bin\x64;%PATH%"'  # CUDA 13's DLLs are in the second
        return [path, *(f'set "{name}={self.folder}"' for name in names)]

    def warnings(self, tools: Mapping[str, WindowsTool], scripts: str) -> list[str]:
        if not re.match(r"\d+\.\d", self.version):
            return []
        found, msvc = architecture_warnings(self.version, scripts), tools["msvc"]
        for cuda, cl in _ACCEPTED_SINCE.items():
            if version_key(self.version) < version_key(cuda) and version_key(msvc.version) >= version_key(cl):
                return [*found, f"nvcc {self.release} rejects {msvc}, and any from {cl} on."]
        return found

    def agrees_with(self, reported: str) -> bool:
        """nvcc numbers its builds apart from the toolkit's updates: only the release is the same."""
        return re.findall(r"release (\d+\.\d+)", reported) == [self.release]


class InstalledCuda(Cuda, InstalledTool):
    """CUDA from its installer: a release before 11.4, or a later one whose installer a lock of 0.2.0 names."""

    definition = "cuda"
    releases = _INSTALLERS

    def _choose(self, request: str) -> str:
        return request.removeprefix("==") if has_archives(request) else super()._choose(request)

    def installer(self) -> Installer:
        file = f"cuda_{self.version}_{_INSTALLERS.get(self.version)}.exe"
        if self.entry and self.version not in _INSTALLERS:
            file = self.entry.files[0].file
            if not re.fullmatch(rf"cuda_{re.escape(self.version)}_[\d.]+_windows\.exe", file):
                raise LabError(f"{file} is no installer of {self}.", "`lab lock --update cuda` mends the lock.")
        folder = f"{self.release}/Prod" if self.version.startswith("10.") else self.version
        return Installer(url=f"{_SERVER}/{folder}/local_installers/{file}")

    def arguments(self) -> dict[str, str]:
        names = ["nvcc", "cudart", "visual_studio_integration"]
        names += ["thrust"] if version_key(self.release) >= version_key("11.3") else []  # earlier, part of nvcc
        names += [package for name in self.components(_COMPONENTS) for package in _COMPONENTS[name][1:]]
        return {"PACKAGES": " ".join(f"{name}_{self.release}" for name in names), "FOLDER": self.folder}


class UnpackedCuda(Cuda, UnpackedTool):
    server = f"{_SERVER}/redist"

    @property
    def request(self) -> str:
        return " ".join([super().request, *(f"+{name}" for name in self.components(_COMPONENTS)), "unpacked"])

    @property
    def _archives(self) -> list[str]:
        return [*_CORE, *(_COMPONENTS[name][0] for name in self.components(_COMPONENTS))]

    @property
    def parts(self) -> list[str]:
        return [f"{name}, from NVIDIA's manifest" for name in (*self._archives, "cuda_cccl")]

    def pin(self, ctx: Context) -> Entry:
        request = self.spec.version.removeprefix("==")
        is_exact = re.fullmatch(r"\d+\.\d+\.\d", request)
        version = request if is_exact else newest_match(request, self.published_versions(ctx))
        listed = version and _manifest(ctx, version)
        if not listed:
            raise no_such_version(self.name, request, self.published_versions(ctx))
        names = [*self._archives, *(name for name in _IN_SOME_RELEASES if name in listed)]
        return Entry(channel=f"nvidia:{version}", files=tuple(_archive(listed, name) for name in names))

    def locked_version(self, entry: Entry) -> str:
        version = (entry.channel or "").partition(":")[2]
        return version if re.fullmatch(r"[\d.]+", version, re.ASCII) else ""

    def unpack(self, downloads: Downloads, tree: CaselessTree, run: RunScript | None) -> None:
        for archive in downloads.values():
            # Some releases leave out the folder x64, which the installer has and MSBuild counts on.
            tree.unzip(archive, lambda name: re.sub(r"^lib/(?=[^/]+\.lib$)", "lib/x64/", name.partition("/")[2]))


class CudaForMsbuild(UnpackedTool):
    """The files through which MSBuild calls nvcc."""

    definition = "cuda-msbuild"
    server = UnpackedCuda.server
    _ARCHIVE = "visual_studio_integration"

    def __init__(self, cuda: UnpackedCuda) -> None:
        super().__init__("cuda-msbuild", ToolSpec())
        self.cuda = cuda

    def __str__(self) -> str:
        return f"{self.cuda} for MSBuild"

    @property
    def request(self) -> str:
        return super().request.replace("*", self.cuda.version)

    @property
    def folder(self) -> str:
        return self.cuda.folder

    @property
    def parts(self) -> list[str]:
        return [f"{self._ARCHIVE}, from NVIDIA's manifest"]

    def resolve(self, ctx: Context, locker: Locker) -> None:
        self.adopt(locker.entry(self.request, lambda: self.pin(ctx), names=["cuda"], fresh_for=float("inf")))

    def pin(self, ctx: Context) -> Entry:
        return Entry(channel="nvidia", files=(_archive(_manifest(ctx, self.cuda.version), self._ARCHIVE),))

    def unpack(self, downloads: Downloads, tree: CaselessTree, run: RunScript | None) -> None:
        def rename(name: str) -> str | None:
            found = re.search(r"(?i)/MSBuildExtensions/.+", name)
            return found and f"extras/{self._ARCHIVE}{found[0]}"

        for archive in downloads.values():
            tree.unzip(archive, rename)

    def setup(self) -> list[str]:
        return []


def _manifest(ctx: Context, version: str) -> dict[str, LockedFile]:
    """A release's archives for Windows, by component. Empty if NVIDIA has no such release."""

    def parse(content: bytes) -> dict[str, LockedFile]:
        files = {}
        for name, part in msgspec.json.decode(content, type=dict[str, object]).items():
            if isinstance(part, dict) and "sha256" in (archive := part.get("windows-x86_64", {})):
                fields = {"file": archive.get("relative_path"), "sha256": archive["sha256"]}
                files[name] = msgspec.convert({"name": name, "version": part.get("version"), **fields}, LockedFile)
        return files

    url = f"{UnpackedCuda.server}/redistrib_{version}.json"
    return read_listing(ctx, url, f"the manifest of CUDA {version}", parse, dict[str, LockedFile]) or {}


def _archive(listed: Mapping[str, LockedFile], name: str) -> LockedFile:
    if name not in listed:
        raise LabError(
            f"NVIDIA's manifest has no {name} for Windows in this release.", "Try another update of it."
        )
    return listed[name]
