"""CUDA 11.2 and 11.8 from Debian's packages, put back into the layout of NVIDIA's own toolkit."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from labs.inputs.distro_archive import DistroArchive
from labs.model.distros import DISTROS
from labs.model.lock import Entry, LockedFile
from labs.model.platform import LINUX
from labs.model.recipe_file import parse_toml, read_text
from labs.store.context import Context
from labs.store.parallel import in_parallel
from labs.store.unpack import unpack
from labs.tools import layer_edit
from labs.tools.cuda.origins import DEBIAN, TARGET_DIR
from labs.tools.cuda.support import release_of

_LIBRARIES = f"usr/lib/{LINUX.multiarch}"
_PRIVATE = "usr/lib/nvidia-cuda-toolkit"
_SANITIZER = "compute-sanitizer"
_PROGRAMS = ("__nvcc_device_query", "bin2c", "cudafe++", "fatbinary", "nvlink", "ptxas")
_CORE_LIBRARIES = ("libcuda", "libculibos", "libnvptxcompiler", "libnvvm")
_LIBRARY_NAMES = {"nvml": "libnvidia-ml", "nvtx": "libnvToolsExt"}

# Debian's own profile names /usr, and wrappers that choose among Debian's compilers.
_PROFILE = f"""\
TOP = $(_HERE_)/..
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
PATH += $(TOP)/nvvm/bin:$(_HERE_):
INCLUDES += "-I$(TOP)/{TARGET_DIR}/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/{TARGET_DIR}/lib/stubs" "-L$(TOP)/{TARGET_DIR}/lib"
"""


def debian_entry(version: str, components: Sequence[str]) -> Entry:
    path = Path(__file__).with_name(f"debian-{release_of(version)}.toml")
    table = parse_toml(read_text(path), str(path))
    files = []
    for group in ("core", *components):
        for file, sha256 in table.get(group, {}).items():
            name, version, _ = file.rpartition("/")[2].split("_")
            files.append(LockedFile(name=name, version=version, file=file, sha256=sha256))
    return Entry(channel=DEBIAN, files=tuple(sorted(files, key=lambda file: file.name)))


def unpack_packages(ctx: Context, entry: Entry, components: Sequence[str], tree: Path) -> None:
    """No script of theirs is run, and nothing that they depend on is needed."""

    def download(file: LockedFile) -> Path:
        # All releases share one pool. The oldest's last day finds what has left it since.
        return DistroArchive(ctx, DISTROS["debian:11"]).fetch(file)

    for archive in in_parallel(ctx, download, entry.files):
        ctx.check_cancel()
        with ctx.store.scratch() as package:
            unpack(archive, package)
            for old, new in _places(package, components).items():
                _move(package, old, tree, new)
    layer_edit.write(tree, "bin/nvcc.profile", _PROFILE)
    if _SANITIZER in components:
        layer_edit.link(tree, f"bin/{_SANITIZER}", f"../{_SANITIZER}/{_SANITIZER}")


def _places(package: Path, components: Sequence[str]) -> dict[str, str]:
    """Where each of a package's files and folders goes. One package holds gigabytes of unwanted libraries."""
    places = {
        **{f"usr/bin/{name}": f"bin/{name}" for name in (*_PROGRAMS, *components)},
        f"{_PRIVATE}/bin/nvcc": "bin/nvcc",
        f"{_PRIVATE}/bin/crt": "bin/crt",
        f"{_PRIVATE}/bin/cicc": "nvvm/bin/cicc",
        f"{_PRIVATE}/libdevice": "nvvm/libdevice",
    }
    if _SANITIZER in components:  # it looks for its parts beside itself
        places[f"{_PRIVATE}/{_SANITIZER}"] = _SANITIZER
        for name in (_SANITIZER, "TreeLauncherSubreaper", "TreeLauncherTargetLdPreloadHelper"):
            places.pop(f"usr/bin/{name}", None)
            places[f"usr/bin/{name}"] = f"{_SANITIZER}/{name}"
    for name in layer_edit.names(package, "usr/include"):
        places[f"usr/include/{name}"] = f"{TARGET_DIR}/include/{name}"
    wanted = (*_CORE_LIBRARIES, *(_LIBRARY_NAMES.get(name, f"lib{name}") for name in components))
    for folder in ("", "/stubs"):
        for name in layer_edit.names(package, _LIBRARIES + folder):
            if name.startswith(wanted):
                places[f"{_LIBRARIES}{folder}/{name}"] = f"{TARGET_DIR}/lib{folder}/{name}"
    return places


def _move(package: Path, old: str, tree: Path, new: str) -> None:
    source = layer_edit.inside(package, old)
    if os.path.lexists(source):
        if "/" in new:
            layer_edit.make_folder(tree, new.rpartition("/")[0])
        layer_edit.remove(tree, new)
        source.rename(layer_edit.inside(tree, new))
