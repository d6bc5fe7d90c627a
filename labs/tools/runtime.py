"""Which shared libraries a program that the steps build gets, when several layers have one of a name."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from labs.model.plan import Layer
from labs.model.platform import LINUX, Platform
from labs.model.versions import version_key
from labs.tools import layer_edit
from labs.tools.compiler import RUNTIME_32_DIR, RUNTIME_DIR
from labs.tools.environment import ToolEnvironment
from labs.tools.gcc import Gcc
from labs.tools.private_libraries import OFFERED
from labs.tools.tool import Tool

_NEEDED = "share/lab/glibcxx-needed"
_OF_THE_COMPILER = re.compile(r"(lib(?:stdc\+\+|gcc_s|gomp|atomic|quadmath|itm|gfortran))\.so(\.\d+)*")
_COMPILERS = ("gcc", "clang", "libstdcxx")
_FOR_PROGRAMS = re.compile(r"lib(\w+san|omp|omptarget|iomp5|archer|ssp|clang(-cpp)?|LLVM[\w.-]*)\.so")
"""What else of a compiler's layer a program may link with."""
_SYSTEM_FOLDERS = ("usr/local/lib64", f"usr/lib/{LINUX.multiarch}", f"lib/{LINUX.multiarch}", "usr/lib64")
_OWN_FOLDERS = ("lib64", "lib")
_FIRST_WITH_CXXABI = {9: 21, 10: 22, 11: 23, 12: 26, 13: 29, 14: 31, 15: 33}
"""For CXXABI_1.3.M, the N of the first libstdc++.so.6.0.N that has it."""
_OF_THE_COMPILERS_PROGRAMS = ("libz.so.1", "libzstd.so.1")


def library_environment(prefix: str) -> ToolEnvironment:
    """A prefix whose programs, headers and libraries are found as if they were installed on the system."""
    return ToolEnvironment(
        search={
            "PATH": (f"{prefix}/bin",),
            "CMAKE_PREFIX_PATH": (prefix,),
            "PKG_CONFIG_PATH": (f"{prefix}/lib/pkgconfig", f"{prefix}/share/pkgconfig"),
            "C_INCLUDE_PATH": (f"{prefix}/include",),
            "CPLUS_INCLUDE_PATH": (f"{prefix}/include",),
            "LIBRARY_PATH": (f"{prefix}/lib",),
            "LD_RUN_PATH": (f"{prefix}/lib",),
        }
    )


def prefix_environment(tool: Tool) -> ToolEnvironment:
    """`library_environment`, with its shared libraries linked where the compilers' own run path leads."""
    assert tool.layer
    links = {
        f"lib/{name}": path
        for name, path in _libraries(tool.layer, _OWN_FOLDERS).items()
        if not _OF_THE_COMPILER.fullmatch(name)
    }
    return ToolEnvironment(search=library_environment(tool.mount_point).search, links=links)


def _libraries(layer: Layer, folders: Sequence[str]) -> dict[str, str]:
    """The paths in the container of the shared libraries in these folders, by name. The first folder wins."""
    found = {}
    for folder in reversed(folders):
        place = layer_edit.locate(layer.path, folder)
        for path in sorted(place.iterdir()) if place and place.is_dir() else ():
            if re.fullmatch(r"lib[\w.+-]*\.so(\.\w+)*", path.name):
                found[path.name] = f"{layer.mount_point.rstrip('/')}/{folder}/{path.name}"
    return found


def system_libraries(root: Layer, platform: Platform) -> dict[str, str]:
    return _libraries(root, (f"usr/lib/{platform.multiarch}", f"lib/{platform.multiarch}", "usr/lib64"))


def _provided(libraries: Iterable[str]) -> int:
    """N, where the run time is libstdc++.so.6.0.N and so has the symbols of GLIBCXX_3.4.N."""
    found = (re.fullmatch(r"libstdc\+\+\.so\.6\.0\.(\d+)", name) for name in libraries)
    return max((int(match[1]) for match in found if match), default=0)


def note_runtime_needs(tree: Path) -> None:
    """Record the oldest libstdc++.so.6.0.N that serves all the libraries which a build could link with."""
    needed, own = 0, _provided(layer_edit.names(tree, "lib"))
    for name in layer_edit.names(tree, "lib"):
        library = layer_edit.locate(tree, f"lib/{name}")
        if library and library.is_file() and name.endswith(".so") and name != "libstdc++.so":
            for kind, number in re.findall(rb"\0(GLIBCXX_3\.4|CXXABI_1\.3)\.(\d+)(?=\0)", library.read_bytes()):
                if kind.startswith(b"GLIBCXX"):
                    needed = max(needed, int(number))
                elif int(number) >= min(_FIRST_WITH_CXXABI):
                    needed = max(needed, _FIRST_WITH_CXXABI.get(int(number), own))
    layer_edit.write(tree, _NEEDED, str(needed))


def runtime_environment(root: Layer, tools: Sequence[Tool]) -> ToolEnvironment:
    """Programs get their compiler's own run time, unless a library that they may link with needs a newer one.

    conda-forge's compilers see to the first themselves. Any other would take the newest libstdc++, which comes
    along with nearly every package.
    """
    layers = [(tool, tool.layer) for tool in tools if tool.layer]
    needs = [(layer_edit.read(layer.path, _NEEDED), layer) for tool, layer in layers if not tool.spec.recipe]
    bringers = [(int(text), _libraries(layer, _OWN_FOLDERS)) for text, layer in needs if text.isdecimal()]
    built = [_libraries(layer, _OWN_FOLDERS) for tool, layer in layers if tool.name == "gcc" and tool.spec.recipe]
    built = [libraries for libraries in built if _provided(libraries)]
    if not bringers and not built:
        return ToolEnvironment()
    wired = [_libraries(layer, _OWN_FOLDERS) for tool, layer in layers if isinstance(tool, Gcc)]
    other = next(iter(built), None) or ({} if wired else _libraries(root, _SYSTEM_FOLDERS))
    has_other = bool(_provided(other))
    links = _runtime_links(other) if has_other else {}
    provided = [_provided(libraries) for libraries in (*wired, *([other] if has_other else []))]
    if provided and min(provided) < max((needed for needed, _ in bringers), default=0):
        newest = _runtime_links(max((libraries for _, libraries in bringers), key=_provided))
        links |= {name: path for name, path in newest.items() if "libstdc++" in name or "libgcc_s" in name}
    # GCC's layer has these for its own use, and its run path would put them before the ones that were asked for.
    asked = [_libraries(layer, _OWN_FOLDERS) for tool, layer in layers if tool.spec.recipe]
    asked += [_libraries(layer, _OWN_FOLDERS) for tool, layer in layers if tool.name == "packages"]
    for libraries in reversed(asked):
        links |= {f"lib/{name}": libraries[name] for name in _OF_THE_COMPILERS_PROGRAMS if name in libraries}
    search: dict[str, tuple[str, ...]] = {"LIBRARY_PATH": (RUNTIME_DIR,), "LD_RUN_PATH": (RUNTIME_DIR,)}
    return ToolEnvironment(search=search if has_other else {}, links=links)


def root_runtime_environment(root: Layer, tools: Sequence[Tool], platform: Platform) -> ToolEnvironment:
    """For compilers that use the root's libraries. Their run path has only what is linked here.

    The C++ run time is the compiler's own, unless the root's is newer or a package needs a newer one still: their
    libraries would not link with an older one.
    """
    layers = [(tool, tool.layer) for tool in tools if tool.layer]
    system = system_libraries(root, platform)
    links: dict[str, str] = {}
    for tool, layer in layers:
        libraries = _libraries(layer, _OWN_FOLDERS)
        if tool.name == "clang":  # which puts its own folder on the run path of an OpenMP program
            links = {**{f"lib/{name}": system[name] for name in libraries if name in system}, **links}
        if tool.name == "packages":
            offered = set(layer_edit.read(layer.path, OFFERED).split())
            wanted = [name for name in libraries if name in offered and not _OF_THE_COMPILER.fullmatch(name)]
        else:
            wanted = [name for name in libraries if tool.name in _COMPILERS and _FOR_PROGRAMS.match(name)]
        links |= {f"lib/{name}": libraries[name] for name in wanted}
    wired = [_libraries(layer, _OWN_FOLDERS) for tool, layer in layers if isinstance(tool, Gcc)]
    choices = sorted([*([system] if wired else []), *wired], key=_provided)
    for _, layer in layers:
        needed = layer_edit.read(layer.path, _NEEDED)
        if needed.isdecimal() and int(needed) > _provided(choices[-1] if choices else system):
            choices.append(_libraries(layer, _OWN_FOLDERS))
    for libraries in choices:
        links |= _runtime_links(libraries)
    gccs = f"usr/lib/gcc/{platform.multiarch}"
    for version in sorted(
        layer_edit.names(root.path, gccs) if layer_edit.locate(root.path, gccs) else (), key=version_key
    ):
        if layer_edit.locate(root.path, f"{gccs}/{version}/32/libgcc.a"):
            links[RUNTIME_32_DIR.rpartition("/")[2]] = f"/{gccs}/{version}/32"
    is_for_others = not wired and (bool(links) or any(tool.name == "llvm" for tool, _ in layers))
    search: dict[str, tuple[str, ...]] = {"LIBRARY_PATH": (RUNTIME_DIR,), "LD_RUN_PATH": (RUNTIME_DIR,)}
    return ToolEnvironment(search=search if is_for_others else {}, links=links)


def _runtime_links(libraries: dict[str, str]) -> dict[str, str]:
    links = {}
    for name, path in libraries.items():
        if (found := _OF_THE_COMPILER.fullmatch(name)) and name.count(".") == 2:
            links[f"lib/{name}"] = path
            if found[1] != "libgcc_s":  # whose plain name is a linker script that leads to this one
                links[f"lib/{found[1]}.so"] = path
    return links
