"""CUDA from NVIDIA's local installers, which hold all their files, with its MSBuild integration."""

from __future__ import annotations

import re
from collections.abc import Mapping

from labs.model.versions import version_key
from labs.tools.cuda_support import architecture_warnings, release_of
from labs.tools.windows.tool import Installer, WindowsTool

_SERVER = "https://developer.download.nvidia.com/compute/cuda"
_RELEASES = {
    "10.1.243": Installer(url=f"{_SERVER}/10.1/Prod/local_installers/cuda_10.1.243_426.00_win10.exe"),
    "11.1.1": Installer(url=f"{_SERVER}/11.1.1/local_installers/cuda_11.1.1_456.81_win10.exe"),
    "12.5.0": Installer(
        url=f"{_SERVER}/12.5.0/local_installers/cuda_12.5.0_555.85_windows.exe",
        sha256="731031604ec1646431f2869938f1adf06cca738114b4e05d4d564acae376d090",
    ),
    "12.5.1": Installer(url=f"{_SERVER}/12.5.1/local_installers/cuda_12.5.1_555.85_windows.exe"),
}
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
        return _RELEASES[self.version]

    def arguments(self) -> dict[str, str]:
        release = release_of(self.version)
        names = ["nvcc", "cudart", "visual_studio_integration"]
        names += ["thrust"] if version_key(release) >= version_key("12") else []  # earlier, part of nvcc
        names += [package for name in self.components(_COMPONENTS) for package in _COMPONENTS[name]]
        return {"PACKAGES": " ".join(f"{name}_{release}" for name in names), "FOLDER": self.folder}

    def setup(self) -> list[str]:
        names = ("CUDA_PATH", f"CUDA_PATH_V{release_of(self.version).replace('.', '_')}")
        return [*super().setup(), *(f'set "{name}={self.folder}"' for name in names)]

    def warnings(self, tools: Mapping[str, WindowsTool], scripts: str) -> list[str]:
        found = architecture_warnings(self.version, scripts)
        msvc = tools["msvc"]
        if version_key(self.version) < version_key("11.6") and version_key(msvc.version) >= version_key("19.30"):
            found.append(f"nvcc {release_of(self.version)} accepts msvc up to 19.29, not {msvc.version}.")
        return found

    def agrees_with(self, reported: str) -> bool:
        """nvcc numbers its builds apart from the toolkit's updates: only the release is the same."""
        return re.findall(r"release (\d+\.\d+)", reported) == [release_of(self.version)]
