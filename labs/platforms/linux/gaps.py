"""Telling when a step failed for want of something that lab's own root, sysroot or emulator lacks."""

from __future__ import annotations

import re
from pathlib import Path

from labs.inputs.conda import GLIBC
from labs.model.findings import Findings
from labs.model.plan import TOOLS_DIR, Plan
from labs.model.platform import LINUX
from labs.model.recipe import Recipe
from labs.platforms.features import Feature, supports
from labs.tools import layer_edit
from labs.tools.clang import stdlib_of
from labs.tools.gcc import DEFAULT_SYSROOT
from labs.tools.libcxx import LIBCXX

_MISSING_HEADER = re.compile(r"([\w./+-]+)(?:: No such file or directory|['’] file not found)")
_MISSING_NAME = re.compile(
    r"(?:undefined reference to|undefined symbol:|implicit declaration of function|undeclared \w+) ['`‘]?(\w+)"
    r"|['‘](\w+)['’] was not declared"
)
_NO_32_BITS = r"gnu/stubs-32\.h|skipping incompatible \S+/lib(?:gcc|c)\.|crt\w+\.o.*(?:incompatible|wrong format)"
_CXX_HEADER = (
    r"\b(?:algorithm|array|atomic|chrono|c(?:assert|ctype|errno|limits|math|std\w+|string|time)|exception|fstream"
    r"|functional|iostream|iterator|limits|list|map|memory|mutex|new|optional|set|sstream|stdexcept|string(?:_view)?"
    r"|thread|tuple|type_traits|unordered_map|utility|vector)(?:: No such file|['’] file not found)"
)
_CXX_SYMBOL = r"undefined (?:reference to|symbol:) ['`‘]?(?:std::|operator (?:new|delete)|__cxa_|__gxx_)"
_NOT_EMULATED = (
    r"qemu: [Uu]nsupported|^proot error|LeakSanitizer (?:does not work under ptrace|has encountered a fatal)"
    r"|ReserveShadowMemoryRange failed|Sanitizer(?:: unsupported VMA| failed to allocate 0x\w+ .* at address)"
    r"|ptrace\b.*(?:Function not implemented|Operation not permitted)"
)
_FILTERED = (
    r"\b(io_uring|perf_event_open|userfaultfd|bpf|keyctl|add_key|request_key|fanotify)\w*\b"
    r".*(?:Function not implemented|Operation not permitted|ENOSYS)"
)
_NEWER_HEADERS = r"linux/\w+\.h|stdbit\.h|sys/(?:pidfd|rseq|single_threaded|platform/x86)\.h"
"""Than the default sysroot's glibc and kernel."""
_LAST_WORDS = 2
"""A program's last line, and make's after it. A refusal before those may have been passed over."""


def gap_behind(recipe: Recipe, plan: Plan, findings: Findings) -> str | None:
    """What is lacking and how to get it, if that explains the failure's first error."""
    if not supports(recipe, Feature.PACKAGES):
        return None
    first = "\n".join(f"{error.file or ''}: {error.message}" for error in findings.errors[:1])
    text = "\n".join((first, *findings.tail))
    layers = {layer.mount_point: layer.path for layer in plan.all_layers}
    header = next((found[1] for found in _MISSING_HEADER.finditer(first)), "")
    sysroot = _own_sysroot(recipe, layers)
    if plan.launcher and (found := re.search(_NOT_EMULATED, text, re.MULTILINE)):
        return f"The emulator cannot do this ({found[0]}). Run it on a host that is {recipe.container.arch}."
    if recipe.platform == LINUX and re.search(_NO_32_BITS, text) and not _has_32_bits(layers["/"], sysroot):
        return (
            'The build is for 32 bits, and the container has no 32-bit libraries. Add distro = "debian:12" '
            'and apt = ["g++-multilib"] under [container], or try --set arch=i386.'
        )
    if recipe.container.libc == "musl" and re.search(f"{_CXX_HEADER}|{_CXX_SYMBOL}", first):
        return "lab has no C++ library for musl. For C++, name an Alpine `image` that has bash and g++."
    has_libstdcxx = recipe.compiler == "clang" and not (stdlib_of(recipe) or "").startswith(LIBCXX)
    if has_libstdcxx and re.search(r"(?:cannot find|unable to find library) -lc\+\+", text):
        return f"The build uses libc++, and this Clang has libstdc++. Try --set stdlib={LIBCXX}."
    if re.search(rf"{TOOLS_DIR}/clang/\S*LLVMgold\.so", text):
        return 'This Clang links -flto only with lld. Give it components = ["lld"], and link with -fuse-ld=lld.'
    if found := re.search(_FILTERED, "\n".join((first, *findings.tail[-_LAST_WORDS:]))):
        return (
            f"The container may not use {found[1]}. For the sandbox, name its system calls in allow_syscalls, "
            "under [limits] in the settings."
        )
    if header and (sysroot or recipe.container.libc == "musl") and _is_of_a_library(layers["/"], header):
        return f"The root has {header}, but the compiler has another C library, and so does not see the root's."
    if sysroot and not recipe.tools[str(recipe.compiler)].sysroot:
        is_newer = re.fullmatch(_NEWER_HEADERS, header)
        if lacking := header if is_newer else _newer_function(first, sysroot, layers.get(f"{TOOLS_DIR}/base")):
            return (
                f"The compiler's default sysroot, glibc {DEFAULT_SYSROOT}, is too old to have {lacking}. "
                f"Try --set glibc={GLIBC}, or a `distro`."
            )
    return None


def _own_sysroot(recipe: Recipe, layers: dict[str, Path]) -> Path | None:
    """None if the compiler uses the root's C library, or is not one of conda-forge's."""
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


def _newer_function(error: str, sysroot: Path, base: Path | None) -> str | None:
    """The missing name, if the run-time glibc has it and the sysroot's does not."""
    name = next((found[1] or found[2] for found in _MISSING_NAME.finditer(error)), None)
    newer = next(base.glob("*-linux-gnu/sysroot"), None) if base else None
    return name if name and newer and _exports(newer, name) and not _exports(sysroot, name) else None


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
