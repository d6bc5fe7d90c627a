"""The shim that stands in front of the compilers and build tools on PATH, and notes each call."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from labs.buildsystems.known import PROBES
from labs.compilers import DRIVERS, MSVC, NVCC, compiler_of
from labs.model.evidence import ProgramUse
from labs.model.plan import EVIDENCE_DIR, FILES_DIR, TOOLS_DIR, Layer, Plan
from labs.platforms.linux.container_files import ContainerFiles
from labs.tools.compiler import PACKAGES_DIR
from labs.tools.cuda.origins import CUDA_DIR, LIBRARY_FLAGS
from labs.tools.wrappers import SHIM_FILE, adding, settings_text, wrapper

SHIM_DIR = f"{FILES_DIR}/shims"
NINJA_FLAG = "LAB_NINJA_FLAG"
"""A variable with one flag for each call of Ninja, which reads none of its own."""

_SETTINGS_FILE = "shim-settings"
_BUILD_TOOLS = {"cmake": ("cmake", "ctest", "cpack"), "ninja": ("ninja",), "make": ("make",), "meson": ("meson",)}
_READ_BY_COMPILERS = (
    *("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "LD_LIBRARY_PATH", "LD_RUN_PATH"),
    *("COMPILER_PATH", "GCC_EXEC_PREFIX", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"),
)
# What to note of a call. These are matched against "FOLDER/| ARGUMENT... ".
_NOTES = {
    "check": (
        *("*| -v ", "*| -V ", "* --version *", "* --help *", "* -dump*version *", "* -dumpmachine *"),
        *("* -print-*", "* --print-*", "* --list-gpu-*", "* __cmake_determine_cuda *"),
        *PROBES,
        *("* - *", "* /dev/null -o *", "*[c+E] /dev/null *"),
    ),
    "native": ("*=native[ ,+]*", "*-arch native *", "*-architecture native *"),
    "cuda": ("*.cu *", "* -x*cuda *", f"*{CUDA_DIR}*", "*/usr/local/cuda*", *(f"* {f}*" for f in LIBRARY_FLAGS)),
}


def with_shims(plan: Plan, path: Sequence[str], tools: Collection[str], shim: Layer | None) -> Plan:
    """The plan with a wrapper for each compiler and build tool in the folders of `path`."""
    files = ContainerFiles(plan)
    build_tools = {name: tool for tool, names in _BUILD_TOOLS.items() if tool in tools for name in names}
    found = {}
    for folder in path:
        for name in sorted(files.names_in(folder)):
            is_watched = name not in found and (name in build_tools or name == "ninja" or _takes_shim(name))
            if is_watched and (real := files.program(f"{folder}/{name}")):
                found[name] = f"{folder}/{name}", real
    drivers = {
        found[name][1]: tool for tool in DRIVERS if tool in tools for name in DRIVERS[tool] if name in found
    }
    watched, scripts = {}, dict(plan.files)
    for name, (program, real) in found.items():
        if _takes_shim(name):
            watched[name] = ProgramUse(path=real, tool=drivers.get(real) or _provider(real, tools))
            settings: list[tuple[str, ...]] = [("compiler",)]
        else:
            watched[name] = ProgramUse(path=real, tool=build_tools.get(name), is_compiler=False)
            settings = adding([f"${NINJA_FLAG}"], "*") if name == "ninja" else []
        scripts[f"shims/{name}"] = wrapper(("program", program), ("name", name), *settings)
    # Builds find the toolkit from where nvcc is, so its wrapper is in the toolkit itself.
    if files.program(f"{CUDA_DIR}/bin/{NVCC.name}.real"):
        watched[NVCC.name] = ProgramUse(path=f"{CUDA_DIR}/bin/{NVCC.name}", tool=NVCC.tool)
    plan = replace(plan, files=scripts, watched=watched)
    if shim is None:
        return plan
    del scripts[SHIM_FILE]
    links = {**plan.links, SHIM_FILE: f"{shim.mount_point}/shim"}
    notes = {**_NOTES, "cuda": _NOTES["cuda"] if NVCC.name in watched else ()}
    return with_settings(
        replace(plan, layers=(*plan.layers, shim), links=links),
        ("evidence", EVIDENCE_DIR),
        ("variables", *_READ_BY_COMPILERS),
        *(("note", word, *patterns) for word, patterns in notes.items()),
    )


def with_settings(plan: Plan, *settings: Sequence[str]) -> Plan:
    """The plan with more of the settings that hold for every wrapper."""
    text = plan.files.get(_SETTINGS_FILE, "") + settings_text(settings)
    return replace(plan, files={**plan.files, _SETTINGS_FILE: text})


def without_shims(env: Mapping[str, str]) -> dict[str, str]:
    return {name: value.replace(f"{SHIM_DIR}:", "") for name, value in env.items()}


def _takes_shim(name: str) -> bool:
    compiler = compiler_of(name)
    return bool(compiler and compiler is not MSVC and not compiler.marks_toolkit)


def _provider(program: str, tools: Collection[str]) -> str | None:
    """The tool of one that is not a main driver, such as gfortran or gcc under its target's name."""
    compiler = compiler_of(program)
    is_in_layer = program.startswith(f"{TOOLS_DIR}/") and not program.startswith(f"{PACKAGES_DIR}/")
    return compiler.tool if compiler and is_in_layer and compiler.tool in tools else None
