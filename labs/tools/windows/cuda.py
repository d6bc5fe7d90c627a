"""CUDA from NVIDIA's local installers, which hold all their files, with its MSBuild integration."""

from __future__ import annotations

import re
from collections.abc import Mapping

from labs.model.versions import version_key
from labs.tools.cuda.support import architecture_warnings, release_of
from labs.tools.windows.tool import Installer, WindowsTool

_SERVER = "https://developer.download.nvidia.com/compute/cuda"
# The end of each installer's name: the driver that comes with it, and the system.
_RELEASES = {
    "10.1.243": "426.00_win10",
    "10.2.89": "441.22_win10",
    "11.0.3": "451.82_win10",
    "11.1.1": "456.81_win10",
    "11.2.2": "461.33_win10",
    "11.3.1": "465.89_win10",
    "11.4.4": "472.50_windows",
    "11.5.2": "496.13_windows",
    "11.6.2": "511.65_windows",
    "11.7.1": "516.94_windows",
    "11.8.0": "522.06_windows",
    "12.0.1": "528.33_windows",
    "12.1.1": "531.14_windows",
    "12.2.2": "537.13_windows",
    "12.3.2": "546.12_windows",
    "12.4.1": "551.78_windows",
    "12.5.0": "555.85_windows",
    "12.5.1": "555.85_windows",
}
_SHA256 = {"12.5.0": "731031604ec1646431f2869938f1adf06cca738114b4e05d4d564acae376d090"}
_ACCEPTED_SINCE = {"11.6": "19.30", "12.4": "19.40"}
_LIBRARIES = ("cublas", "cufft", "curand", "cusolver", "cusparse", "npp", "nvjpeg", "nvrtc")
_COMPONENTS = {
    **{name: (name, f"{name}_dev") for name in _LIBRARIES},
    **{name: (name,) for name in ("cuobjdump", "cupti", "nvdisasm", "nvtx")},
    "nvml": ("nvml_dev",),
}


class Cuda(WindowsTool):
    options = ("components",)
    definition = "cuda"
    licence = "nvidia"
    needs_msvc = True
    releases = _RELEASES
    version_command = "nvcc --version"
    # Not through nvcc, which needs cl: a pair that rejects each other is the user's finding.
    smoke_test = r"""
>hello.ptx echo .version 6.3
>>hello.ptx echo .target sm_75
>>hello.ptx echo .address_size 64
>>hello.ptx echo .visible .entry hello() { ret; }
call ptxas -arch=sm_75 hello.ptx -o hello.cubin
"""

    @property
    def folder(self) -> str:
        return rf"C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v{release_of(self.version)}"

    def installer(self) -> Installer:
        version = self.version
        folder = f"{release_of(version)}/Prod" if version.startswith("10.") else version
        url = f"{_SERVER}/{folder}/local_installers/cuda_{version}_{_RELEASES[version]}.exe"
        return Installer(url=url, sha256=_SHA256.get(version))

    def arguments(self) -> dict[str, str]:
        release = release_of(self.version)
        names = ["nvcc", "cudart", "visual_studio_integration"]
        names += ["thrust"] if version_key(release) >= version_key("11.3") else []  # earlier, part of nvcc
        names += [package for name in self.components(_COMPONENTS) for package in _COMPONENTS[name]]
        return {"PACKAGES": " ".join(f"{name}_{release}" for name in names), "FOLDER": self.folder}

    def setup(self) -> list[str]:
        names = ("CUDA_PATH", f"CUDA_PATH_V{release_of(self.version).replace('.', '_')}")
        return [*super().setup(), *(f'set "{name}={self.folder}"' for name in names)]

    def warnings(self, tools: Mapping[str, WindowsTool], scripts: str) -> list[str]:
        found = architecture_warnings(self.version, scripts)
        msvc = tools["msvc"]
        for cuda, cl in _ACCEPTED_SINCE.items():
            if version_key(self.version) < version_key(cuda) and version_key(msvc.version) >= version_key(cl):
                return [*found, f"nvcc {release_of(self.version)} rejects {msvc}, and any from {cl} on."]
        return found

    def agrees_with(self, reported: str) -> bool:
        """nvcc numbers its builds apart from the toolkit's updates: only the release is the same."""
        return re.findall(r"release (\d+\.\d+)", reported) == [release_of(self.version)]
