"""musl in the place of glibc, from the distribution's package. The root's own programs keep glibc."""

from __future__ import annotations

from collections.abc import Mapping

from labs.model.plan import FILES_DIR, Layer
from labs.model.platform import Platform
from labs.tools.environment import ToolEnvironment
from labs.tools.wrappers import adding, wrapper

PACKAGES = ("musl-dev", "linux-libc-dev")
MUSL_DIR = f"{FILES_DIR}/musl"
"""A sysroot that is made of links, with the wrappers in its bin."""


def musl_environment(
    drivers: Mapping[str, tuple[str, str]], platform: Platform, clang_layer: Layer | None
) -> ToolEnvironment:
    """Wrappers round each compiler's C and C++ drivers, given by their paths.

    No C++ library is built for musl, so the C driver serves for both: CMake asks for a C++ compiler even in C
    projects, and C++ that needs no library still builds.
    """
    triple, kernel = platform.multiarch.replace("-gnu", "-musl"), f"{MUSL_DIR}/kernel"
    libraries = f"/usr/lib/{triple}"
    loader = f"/lib/ld-musl-{triple.partition('-')[0]}.so.1"
    options = {
        "gcc": ("-specs", f"{libraries}/musl-gcc.specs", "-idirafter", kernel),
        "clang": ("--config", f"{MUSL_DIR}/clang.cfg"),
    }
    programs = {compiler: paths[0] for compiler, paths in drivers.items()}
    if clang_layer:  # Clang takes one configuration file, so this one includes that of its usual wrapper
        programs["clang"] = f"{clang_layer.mount_point}/bin/clang"
    usual = "@../clang.cfg\n" if clang_layer else ""
    files = {
        f"musl/bin/{path.rpartition('/')[2]}": wrapper(
            ("program", programs[compiler]),
            *adding((), " -v ", " --version ", " -cc1*"),
            *adding(options[compiler], "*"),
        )
        for compiler, paths in drivers.items()
        for path in paths
    }
    files["musl/clang.cfg"] = (
        f"{usual}--sysroot={MUSL_DIR} -nostdlibinc -nostdinc++ -isystem /usr/include/{triple}\n"
        f"-idirafter {kernel} -B{libraries} -L{libraries} -static-libgcc -Wl,-dynamic-linker,{loader}\n"
    )
    headers = {"linux": "linux", "asm-generic": "asm-generic", "asm": f"{platform.multiarch}/asm"}
    return ToolEnvironment(
        search={
            "PATH": (f"{MUSL_DIR}/bin",),
            "CMAKE_LIBRARY_PATH": (libraries,),
            "CMAKE_INCLUDE_PATH": (f"/usr/include/{triple}",),
        },
        files=files,
        links={f"musl/kernel/{name}": f"/usr/include/{path}" for name, path in headers.items()},
    )
