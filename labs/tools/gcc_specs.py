"""Pointing a GCC from conda-forge at the root's C library, headers and libraries."""

from __future__ import annotations

from pathlib import Path

from labs.model.platform import Platform
from labs.tools import layer_edit
from labs.tools.compiler import GCC_DIR, RUNTIME_32_DIR, RUNTIME_DIR

SPECS_REVISION = 2
"""Raise it when `aim_at_root` changes."""


def link_path(platform: Platform) -> tuple[str, ...]:
    """Where the linker is to look for what a shared library itself needs."""
    return (RUNTIME_DIR, f"/usr/lib/{platform.multiarch}", f"/lib/{platform.multiarch}", "/usr/lib64", "/usr/lib")


def aim_at_root(tree: Path, folder: str, platform: Platform) -> None:
    """Extend the specs in GCC's own `folder`, so that no command line shows a difference."""
    start_files = f"%{{m32:-B/usr/lib32/ -B{RUNTIME_32_DIR}/;:-B/usr/lib/{platform.multiarch}/ -B/usr/lib64/}}"
    # A static PIE that has an rpath crashes before main.
    run_path = f"%{{!static:%{{!static-pie:-rpath {RUNTIME_DIR}}}}} -rpath-link {':'.join(link_path(platform))}"
    added = {
        "self_spec": f"+ %{{!-sysroot=*:--sysroot=/ {start_files}}}",
        "cpp_unique_options": f"+ -imultiarch {platform.multiarch}",
        "link": f"+ %{{m32:-rpath-link /usr/lib32:/lib32;:{run_path}}}",
        "link_libgcc": f"%{{!m32:-L{RUNTIME_DIR} -L{GCC_DIR}/lib}} %D -L/usr/local/lib -L/usr/lib",
    }
    specs = layer_edit.read(tree, f"{folder}/specs").replace(f"-rpath {GCC_DIR}/lib", "").rstrip()
    sections = "".join(f"*{name}:\n{text}\n\n" for name, text in added.items())
    layer_edit.write(tree, f"{folder}/specs", f"{specs}\n\n{sections}".lstrip())
    # These are edited copies of the headers of the glibc that it was built with.
    for name in layer_edit.names(tree, f"{folder}/include-fixed"):
        if name not in ("limits.h", "syslimits.h"):
            layer_edit.remove(tree, f"{folder}/include-fixed/{name}")
    for name in ("libiconv", "libcharset", "libz", "libzstd"):  # its programs' own
        for ending in (".so", ".a"):
            layer_edit.remove(tree, f"lib/{name}{ending}")
