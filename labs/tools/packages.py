"""The names in [toolchain] that have no wiring: conda-forge packages, solved together into one layer."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

from labs.inputs import conda
from labs.inputs.locker import DAY, Locker, incomplete
from labs.model.lock import Entry
from labs.model.plan import Layer
from labs.model.recipe import ToolSpec
from labs.model.versions import matches
from labs.store.context import Context
from labs.tools import finishing
from labs.tools.gcc import Gcc
from labs.tools.tool import Tool, Wiring, Workshop

if TYPE_CHECKING:
    from labs.tools.toolchain import Toolchain

_KEY = f"{conda.PLATFORM} packages "
_NEEDED = "share/lab/glibcxx-needed"
_REVISION = 1


def library_wiring(prefix: str) -> Wiring:
    """A prefix whose programs, headers and libraries are found as if they were installed on the system."""
    return Wiring(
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


class Packages(Tool):
    def __init__(self, requests: dict[str, str], chain: Toolchain) -> None:
        super().__init__("packages", ToolSpec(), chain)
        self.requests = dict(sorted(requests.items()))
        # A package need not have a program of its name, nor that a --version; but one that it has must load.
        self.smoke_test = "".join(
            f"""
if [ -x {self.target}/bin/{name} ]; then
  status=0; timeout 20 {name} --version > answer 2>&1 || status=$?
  if [ $status = 126 ] || [ $status = 127 ]; then cat answer; exit 1; fi
  if [ $status = 0 ]; then echo "lab-version {name} $(head -n 1 answer)"; fi
fi"""
            for name in self.requests
        )

    def __str__(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.versions.items())

    @property
    def versions(self) -> dict[str, str]:
        return {name: self.entry.version_of(name) or "" for name in self.requests}

    def resolve(self, ctx: Context, locker: Locker, workshop: Workshop) -> None:
        key = _KEY + " ".join(f"{name}={request}" for name, request in self.requests.items())
        chosen, wishes = self._held(locker)

        def solve() -> Entry:
            versions = {
                name: chosen.get(name) or conda.choose(ctx, name, name, request)
                for name, request in self.requests.items()
                if name in chosen or request != "*" or not conda.available(ctx, name)
            }
            specs = [f"{name}=={versions[name]}" if name in versions else name for name in self.requests]
            return conda.solve(ctx, ", ".join(self.requests), specs, wishes=wishes)

        self.entry = locker.entry(key, solve, names=list(self.requests), fresh_for=DAY, given=(chosen, wishes))
        if not all(found and matches(self.requests[name], found) for name, found in self.versions.items()):
            raise incomplete(key)

    def _held(self, locker: Locker) -> tuple[dict[str, str], list[list[str]]]:
        """From the lock's nearest entry, what to keep as it is: unchanged requests, then dependencies."""
        asked = {f"{name}={request}" for name, request in self.requests.items()}
        keys = sorted(key for key in locker.known if key.startswith(_KEY))
        nearest = max(keys, key=lambda key: len(asked & set(key.split())), default=None)
        if nearest is None or (locker.update is not None and not locker.update):
            return {}, []
        unchanged = {word.partition("=")[0] for word in asked & set(nearest.split())}
        files = [file for file in locker.known[nearest].files if not locker.updates(file.name)]
        chosen = {
            file.name: file.version for file in files if file.name in unchanged and self.requests[file.name] != "*"
        }
        kept = sorted(
            (file for file in files if file.name in unchanged or file.name not in self.requests),
            key=lambda file: file.name not in unchanged,
        )
        return chosen, [[f"{file.name}=={file.version}"] for file in kept]

    def install(self, ctx: Context, workshop: Workshop) -> Layer:
        return conda.layer(ctx, self.entry, self.target, str(self), _note_runtime_needs, _REVISION)

    def wiring(self) -> Wiring:
        """A C++ library built by a newer GCC cannot link with an older one's libstdc++: it brings its own."""
        assert self.layer
        wiring = library_wiring(self.target)
        needed = int(finishing.read(self.layer.path, _NEEDED) or 0)
        compilers = [tool.layer for tool in self.chain.tools.values() if isinstance(tool, Gcc) and tool.layer]
        if all(_provided(layer.path) >= needed for layer in compilers):
            return wiring
        names = {
            "libstdc++.so": "libstdc++.so.6",
            "libstdc++.so.6": "libstdc++.so.6",
            "libgcc_s.so.1": "libgcc_s.so.1",
        }
        links = {f"lib/{name}": f"{self.target}/lib/{file}" for name, file in names.items()}
        return Wiring(search=wiring.search, links=links)


def _provided(tree: Path) -> int:
    """N, where the layer's run time is libstdc++.so.6.0.N and so has the symbols of GLIBCXX_3.4.N."""
    found = (re.fullmatch(r"libstdc\+\+\.so\.6\.0\.(\d+)", name) for name in os.listdir(tree / "lib"))
    return max((int(match[1]) for match in found if match), default=0)


def _note_runtime_needs(tree: Path) -> None:
    """Record the newest GLIBCXX version that a library which a build could link with asks for."""
    needed = 0
    for name in finishing.names(tree, "lib"):
        library = Path(os.path.realpath(tree / "lib" / name))
        is_own = library.is_relative_to(tree.resolve()) and library.is_file()
        if is_own and name.endswith(".so") and name != "libstdc++.so":
            versions = re.findall(rb"\0GLIBCXX_3\.4\.(\d+)(?=\0)", library.read_bytes())
            needed = max([needed, *map(int, versions)])
    finishing.write(tree, _NEEDED, str(needed))
