"""What each CUDA release accepts: host compilers, GPU architectures and drivers."""

from __future__ import annotations

import re

from msgspec import Struct

from labs.model.recipe import Recipe, ToolSpec
from labs.model.versions import major, version_key


class Support(Struct, frozen=True):
    gcc: int
    """The newest major version that crt/host_config.h lets through; likewise `clang`."""
    clang: int
    architectures: tuple[int, ...]
    """As `nvcc --list-gpu-arch` gives them."""
    driver: str
    """The oldest Linux driver that runs its programs."""


_MAXWELL_TO_TURING = (50, 52, 53, 60, 61, 62, 70, 72, 75)
_CUDA_12 = (*_MAXWELL_TO_TURING, 80, 86, 87, 89, 90)
_CUDA_13 = (75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121)

# By the first release that the row holds for. tests/tools/cuda/test_releases.py checks rows against real toolkits.
_TABLE = {
    "10.1": Support(8, 8, (30, 32, 35, 37, *_MAXWELL_TO_TURING), "418.39"),
    "11.1": Support(10, 10, (35, 37, *_MAXWELL_TO_TURING, 80, 86), "450.80.02"),
    "11.2": Support(10, 11, (35, 37, *_MAXWELL_TO_TURING, 80, 86), "450.80.02"),
    "11.8": Support(11, 14, (35, 37, *_CUDA_12), "450.80.02"),
    "12.0": Support(12, 14, _CUDA_12, "525.60.13"),
    "12.1": Support(12, 15, _CUDA_12, "525.60.13"),
    "12.2": Support(12, 16, _CUDA_12, "525.60.13"),
    "12.4": Support(13, 17, _CUDA_12, "525.60.13"),
    "12.6": Support(13, 18, _CUDA_12, "525.60.13"),
    "12.8": Support(14, 19, (*_CUDA_12, 100, 101, 120), "525.60.13"),
    "12.9": Support(14, 19, (*_CUDA_12, 100, 101, 103, 120, 121), "525.60.13"),
    "13.0": Support(15, 20, _CUDA_13, "580"),
    "13.1": Support(15, 21, _CUDA_13, "580"),
}
_NEWEST_KNOWN = "13.2"

_NAMED_ARCHITECTURE = re.compile(r"\b(?:sm|compute)_(\d{2,3})[af]?\b")
_ARCHITECTURE_LIST = re.compile(r"""(?:CUDA_ARCHITECTURES(?::\w+)?|CUDAARCHS)=["']?([\w;\\-]+)""")
_NATIVE = re.compile(r"""(?:(?<!\S)-arch[= ]|--gpu-architecture[= ]|CUDA_ARCHITECTURES(?::\w+)?=)["']?native\b""")


def release_of(cuda: str) -> str:
    """The release of a version: "12.4" for "12.4.131"."""
    return ".".join(cuda.split(".")[:2])


def support(cuda: str) -> Support:
    rows = [row for since, row in _TABLE.items() if version_key(since) <= version_key(cuda)]
    return rows[-1] if rows else _TABLE["10.1"]


def host_of(recipe: Recipe) -> str:
    """The tool that is nvcc's host compiler."""
    return recipe.tools.get("cuda", ToolSpec()).host or recipe.compiler or "gcc"


def default_host(cuda: str, compiler: str) -> str:
    """The version of "gcc" or "clang" for a recipe that names none."""
    if compiler == "gcc" and release_of(cuda) == "11.1":
        return "9"  # it lets GCC 10 through, but Spack lists the pair as broken
    return str(getattr(support(cuda), compiler))


def _is_known(cuda: str) -> bool:
    return version_key(release_of(cuda)) <= version_key(_NEWEST_KNOWN)


def refuses(cuda: str, compiler: str, version: str) -> bool:
    """Whether nvcc is known to refuse this version of "gcc" or "clang" as its host compiler."""
    return bool(version) and _is_known(cuda) and major(version) > getattr(support(cuda), compiler)


def host_warnings(cuda: str, compiler: str, version: str) -> list[str]:
    if not refuses(cuda, compiler, version):
        return []
    newest = getattr(support(cuda), compiler)
    return [f"nvcc {release_of(cuda)} accepts {compiler} up to {newest} as its host compiler, not {version}."]


def clang_warnings(cuda: str, clang: str) -> list[str]:
    """Warnings for Clang as the CUDA compiler. Its headers use parts of CUDA that each major release drops."""
    oldest = {12: 16, 13: 22}.get(major(cuda), 0)
    if not clang or major(clang) >= oldest:
        return []
    return [f"To compile CUDA {major(cuda)} itself, clang must be {oldest} or later, not {clang}."]


def architecture_warnings(cuda: str, text: str) -> list[str]:
    """Warnings about the architectures that `text`, a recipe's commands and variables, asks for."""
    known = support(cuda).architectures
    listed = re.findall(r"\d{2,3}", " ".join(_ARCHITECTURE_LIST.findall(text)))
    unknown = sorted({*map(int, (*listed, *_NAMED_ARCHITECTURE.findall(text)))} - {*known})
    if not unknown or not _is_known(cuda):
        return []
    return [
        f"nvcc {release_of(cuda)} cannot compile for {', '.join(f'sm_{number}' for number in unknown)}. "
        f"It knows {', '.join(map(str, known))}."
    ]


def asks_for_native(script: str) -> bool:
    """Whether it leaves the architecture to whichever GPU the compiler finds."""
    return bool(_NATIVE.search(script))
