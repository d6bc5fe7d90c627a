"""The CUDA releases that come from elsewhere than conda-forge, and the components that every origin has."""

from __future__ import annotations

import re

from msgspec import Struct

from labs.model.lock import LockedFile
from labs.model.plan import TOOLS_DIR
from labs.model.platform import LINUX
from labs.model.versions import major, newest_match, version_key

CUDA_DIR = f"{TOOLS_DIR}/cuda"
NVIDIA, DEBIAN = "nvidia", "debian"
"""Their channels in a lock."""
TARGET_DIR = f"targets/{LINUX.cpu.machine}-linux"
"""Where a toolkit keeps its `include` and `lib`."""


class Component(Struct, frozen=True):
    conda: str
    runfile: str
    """Its folder in NVIDIA's installer."""
    needs: tuple[str, ...] = ()
    headers: str | None = None
    """A pattern for the names by which its headers are included."""
    libraries: tuple[str, ...] = ()
    """How the names of its libraries start, after "lib"."""
    programs: tuple[str, ...] = ()


COMPONENTS = {
    "compute-sanitizer": Component("cuda-sanitizer-api", "cuda_sanitizer_api", programs=("compute-sanitizer",)),
    "cublas": Component("libcublas-dev", "libcublas", (), r"(?:cu|nv)blas\w*\.h", ("cublas", "nvblas")),
    "cufft": Component("libcufft-dev", "libcufft", (), r"(?:cufft\w*|cudalibxt)\.h", ("cufft",)),
    "cuobjdump": Component("cuda-cuobjdump", "cuda_cuobjdump", ("nvdisasm",), programs=("cuobjdump",)),
    "cupti": Component("cuda-cupti-dev", "cuda_cupti", (), r"(?:cupti|nvperf)\w*\.h", ("cupti", "nvperf")),
    "curand": Component("libcurand-dev", "libcurand", (), r"curand\w*\.h", ("curand",)),
    "cusolver": Component(
        "libcusolver-dev", "libcusolver", ("cublas", "cusparse"), r"cusolver\w*\.h", ("cusolver",)
    ),
    "cusparse": Component("libcusparse-dev", "libcusparse", (), r"cusparse(?:_v2)?\.h", ("cusparse",)),
    "npp": Component("libnpp-dev", "libnpp", (), r"npp\w*\.h", ("npp",)),
    "nvdisasm": Component("cuda-nvdisasm", "cuda_nvdisasm", programs=("nvdisasm",)),
    "nvjpeg": Component("libnvjpeg-dev", "libnvjpeg", (), r"nvjpeg\.h", ("nvjpeg",)),
    "nvml": Component("cuda-nvml-dev", "cuda_nvml_dev", (), r"nvml\.h", ("nvidia-ml",)),
    "nvrtc": Component("cuda-nvrtc-dev", "cuda_nvrtc", (), r"nvrtc\.h", ("nvrtc",)),
    "nvtx": Component("cuda-nvtx-dev", "cuda_nvtx", (), r"nvtx3/.+|nvToolsExt\w*\.h", ("nvToolsExt", "nvtx3")),
}
LIBRARY_FLAGS = ("-lcuda", *(f"-l{name}" for each in COMPONENTS.values() for name in each.libraries))
"""How the flags that link with any of the toolkit's libraries start."""


def component_with(name: str) -> str | None:
    """The component that has a header, a program, or a library, as in -lcublas, libcublas.so or CUDA::cublas."""
    library = re.sub(r"^(?:-l|lib|CUDA::|CUDA_)|(?:_LIBRARY|\.a|\.so[.\d]*)$", "", name)
    for key, each in COMPONENTS.items():
        is_library = re.fullmatch(r"[\w-]+", library) and (library == key or library.startswith(each.libraries))
        if is_library or name in each.programs or (each.headers and re.fullmatch(each.headers, name)):
            return key
    return None


DEBIAN_VERSIONS = ("11.2.152", "11.8.89")
"""What Debian 11 and 12 package."""


def _runfile(nvcc: str, folder: str, name: str, sha256: str) -> LockedFile:
    file = f"{folder}/local_installers/cuda_{name}_linux.run"
    return LockedFile(name="cuda-runfile", version=nvcc, file=file, sha256=sha256)


# By NVIDIA's name for the release; `version` is what its nvcc reports. The hashes are those that Spack records.
RUNFILES = {
    "10.1.243": _runfile(
        "10.1.243",
        "10.1/Prod",
        "10.1.243_418.87.00",
        "e7c22dc21278eb1b82f34a60ad7640b41ad3943d929bebda3008b72536855d31",
    ),
    "11.1.1": _runfile(
        "11.1.105",
        "11.1.1",
        "11.1.1_455.32.00",
        "3eae6727086024925ebbcef3e9a45ad379d8490768fd00f9c2d8b6fd9cd8dd8f",
    ),
    "11.8.0": _runfile(
        "11.8.89",
        "11.8.0",
        "11.8.0_520.61.05",
        "9223c4af3aebe4a7bbed9abd9b163b03a1b34b855fbc2b4a0d1b706ac09a5a16",
    ),
    "12.5.0": _runfile(
        "12.5.40",
        "12.5.0",
        "12.5.0_555.42.02",
        "90fcc7df48226434065ff12a4372136b40b9a4cbf0c8602bb763b745f22b7a99",
    ),
    "12.5.1": _runfile(
        "12.5.82",
        "12.5.1",
        "12.5.1_555.42.06",
        "b5e0a779e089c86610051141c4cf498beef431858ec63398107391727ecbdb04",
    ),
}


def older_versions() -> list[str]:
    """The releases from before conda-forge had nvcc, oldest first."""
    runfiles = (file.version for file in RUNFILES.values() if major(file.version) < 12)
    return sorted({*runfiles, *DEBIAN_VERSIONS}, key=version_key)


def named_runfile(request: str) -> LockedFile | None:
    """The installer of a release that is asked for by NVIDIA's name for it, as in "12.5.1"."""
    return RUNFILES.get(request.removeprefix("=="))


def older_version(request: str) -> str | None:
    return None if request == "*" else newest_match(request, older_versions())


def older_runfile(request: str) -> LockedFile | None:
    version = older_version(request)
    return next((file for file in RUNFILES.values() if file.version == version), None)
