"""Telling when a build stopped for want of something that lab's own root or sysroot lacks.

The error only says what to look for. Each answer rests on the container's files and the recorded commands.
"""

from __future__ import annotations

from pathlib import Path

from labs.diagnostics.identity import subject_of
from labs.diagnostics.shortages import is_of_the_cxx_library, shortage_in
from labs.inputs.conda import GLIBC
from labs.model.findings import Diagnostic
from labs.model.plan import TOOLS_DIR, Plan
from labs.model.platform import LINUX
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, supports
from labs.store import trees
from labs.tools import layer_edit
from labs.tools.clang import stdlib_of
from labs.tools.gcc import DEFAULT_SYSROOT
from labs.tools.libcxx import LIBCXX

_NEWER_HEADERS = ("stdbit.h", "sys/pidfd.h", "sys/rseq.h", "sys/single_threaded.h", "sys/platform/x86.h")
"""Those that glibc gained after the default sysroot's."""


def gap_behind(run: Snapshot, plan: Plan, error: Diagnostic, tree: Path) -> str | None:
    """What the container lacks and how to get it, if that explains the error which stopped the build."""
    recipe, subject, shortage = run.recipe, subject_of(error), shortage_in(error)
    header = subject.name if subject.family == "missing file" else ""
    if not supports(recipe, Feature.PACKAGES) or (header and _has_file(tree, header)):
        return None
    layers = {layer.mount_point: layer.path for layer in plan.all_layers}
    sysroot, is_musl = _own_sysroot(run, layers), recipe.container.libc == "musl"
    flags = {word for command in run.failed_commands for word in command.argv}
    is_for_32_bits = recipe.platform == LINUX and "-m32" in flags
    if shortage == "32-bit libraries" and is_for_32_bits and not _has_32_bits(layers["/"], sysroot):
        return (
            'The build is for 32 bits, and the container has no 32-bit libraries. Add distro = "debian:12" '
            'and apt = ["g++-multilib"] under [container], or try --set arch=i386.'
        )
    if is_musl and (_is_cxx_header(header, layers) or is_of_the_cxx_library(error)):
        return "lab has no C++ library for musl. For C++, name an Alpine `image` that has bash and g++."
    has_libstdcxx = recipe.compiler == "clang" and not (stdlib_of(recipe) or "").startswith(LIBCXX)
    if has_libstdcxx and (subject.family, subject.name) == ("missing library", "c++"):
        return f"The build uses libc++, and this Clang has libstdc++. Try --set stdlib={LIBCXX}."
    clang = layers.get(f"{TOOLS_DIR}/clang")
    if shortage == "LTO plug-in" and clang and not (clang / "lib/LLVMgold.so").exists():
        return 'This Clang links -flto only with lld. Give it components = ["lld"], and link with -fuse-ld=lld.'
    if header and (sysroot or is_musl) and _is_of_a_library(layers["/"], header):
        return f"The root has {header}, but the compiler has another C library, and so does not see the root's."
    if sysroot and not recipe.tools[str(recipe.compiler)].sysroot:
        is_name = subject.family in ("undeclared", "undefined symbol") and not subject.owner
        base = layers.get(f"{TOOLS_DIR}/base")
        if header in _NEWER_HEADERS or (is_name and _is_newer_function(subject.name, sysroot, base)):
            return (
                f"The compiler's default sysroot, glibc {DEFAULT_SYSROOT}, is too old to have {subject.name}. "
                f"Try --set glibc={GLIBC}, or a `distro`."
            )
    return None


def _has_file(tree: Path, header: str) -> bool:
    """If the project has the header itself, it lacks only an -I."""
    return tree.is_dir() and any(f"/{path}".endswith(f"/{header}") for path in trees.walk(tree))


def _is_cxx_header(header: str, layers: dict[str, Path]) -> bool:
    """Whether the compiler has it in the C++ library that it would use with glibc."""
    folders = (
        folder
        for layer in layers.values()
        for pattern in ("lib/gcc/*/*/include/c++", "*-linux-gnu/include/c++/*", "usr/include/c++/*")
        for folder in layer.glob(pattern)
    )
    return bool(header) and any((folder / header).is_file() for folder in folders) and "." not in header


def _own_sysroot(run: Snapshot, layers: dict[str, Path]) -> Path | None:
    """The compiler's own sysroot. None if it uses the root's C library, or is not conda-forge's."""
    recipe = run.recipe
    layer = layers.get(f"{TOOLS_DIR}/{'libstdcxx' if recipe.compiler == 'clang' else recipe.compiler}")
    return next((found.parent for found in layer.glob("*-linux-gnu/sysroot/usr")), None) if layer else None


def _has_32_bits(root: Path, sysroot: Path | None) -> bool:
    return not sysroot and layer_edit.locate(root, "/usr/lib32/crt1.o") is not None


def _is_of_a_library(root: Path, header: str) -> bool:
    """Whether the root has it from a package other than glibc's."""
    path = f"/usr/include/{header}"
    lists = layer_edit.locate(root, "/var/lib/dpkg/info")
    if not (lists and layer_edit.locate(root, path)):
        return False
    return not any(path in layer_edit.read(lists, file.name).split() for file in lists.glob("libc6-dev:*.list"))


def _is_newer_function(name: str, sysroot: Path, base: Path | None) -> bool:
    """Whether the run-time glibc has it and the sysroot's does not."""
    newer = next(base.glob("*-linux-gnu/sysroot"), None) if base else None
    return bool(newer and _exports(newer, name) and not _exports(sysroot, name))


def _exports(sysroot: Path, name: str) -> bool:
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.elffile import ELFFile

    for library in ("c", "m", "pthread", "dl", "rt", "util", "resolv", "anl"):
        for path in sysroot.glob(f"lib64/lib{library}.so.*"):
            if path.is_file() and f"{name}\0".encode() in path.read_bytes():
                with open(path, "rb") as file:
                    segments = (part for part in ELFFile(file).iter_segments() if isinstance(part, DynamicSegment))
                    if any(part.get_symbol_by_name(name) for part in segments):
                        return True
    return False
