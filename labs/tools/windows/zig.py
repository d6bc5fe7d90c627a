"""A free stand-in for MSVC under Wine: the Clang and LLD in Zig's wheel, with Wine's headers and libraries."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from labs import guest
from labs.model.lock import Entry, LockedFile
from labs.model.recipe import ToolSpec
from labs.store.context import Context
from labs.tools import wine
from labs.tools.windows.unpacked import CaselessTree, Downloads, RunScript, UnpackedTool
from labs.tools.windows.wheels import WheelTool

_SOURCES = ("wine/zig.sh", "wine/zig_launcher.c", "wine/zig_runtime.c")
_LINKED = " ".join(f"/defaultlib:{name}" for name in ("ucrtbase", "winecrt0", "kernel32", "ntdll"))


class Zig(WheelTool):
    """Gives clang-cl, lld-link and llvm-lib. It has the C library, and none for C++."""

    project, program = "ziglang", "zig.exe"
    revision = tuple(map(guest.text, _SOURCES))
    version_command = "zig version"
    smoke_test = r"""
>hello.c echo #include "windows.h"
>>hello.c echo #include "stdio.h"
>>hello.c echo int main(void) { return fflush(stdout) + !GetCurrentProcessId(); }
clang-cl /nologo hello.c
hello.exe
"""

    def keeps(self, name: str) -> bool:
        return name in ("zig.exe", "LICENSE") or name.startswith("lib/include/")

    def unpack(self, downloads: Downloads, tree: CaselessTree, run: RunScript | None) -> None:
        assert run
        super().unpack(downloads, tree, run)
        inputs = {"zig.exe": tree.place("zig.exe"), **{Path(name).name: guest.path(name) for name in _SOURCES[1:]}}
        built = tree.root.parent / "built"
        built.mkdir()
        run("build clang-cl", guest.text(_SOURCES[0]), inputs, built)
        tree.take(built, lambda name: name)
        shutil.rmtree(built)

    def setup(self) -> list[str]:
        return [
            f'set "PATH={self.folder};%PATH%"',
            rf'set "INCLUDE=%INCLUDE%;{self.folder}\lib\include"',
            rf'set "LIB={self.folder}\runtime;%LIB%"',
            f'set "LINK={_LINKED} /alternatename:_DllMainCRTStartup=DllMainCRTStartup"',
            'set "LDFLAGS=/manifest:no"',  # or CMake would call rc and mt
        ]


class WineSdk(UnpackedTool):
    """Wine's headers and import libraries, in the place of Microsoft's."""

    def __init__(self) -> None:
        super().__init__("wine-sdk", ToolSpec())

    def __str__(self) -> str:
        return "Wine's headers"

    def pin(self, ctx: Context) -> Entry:
        return wine.pin_packages(ctx, ["libwine-dev"])

    def origin(self, file: LockedFile) -> str:
        return file.file

    def download(self, ctx: Context, file: LockedFile) -> Path:
        assert self.entry
        return wine.fetch_package(ctx, self.entry, file)

    def unpack(self, downloads: Downloads, tree: CaselessTree, run: RunScript | None) -> None:
        from labs.store.unpack import unpack

        def rename(name: str) -> str | None:
            if library := re.search(r"/x86_64-windows/lib(.+)\.a$", name):
                return f"lib/{library[1]}.lib"
            header = re.search(r"/wine/((msvcrt|windows)/.+)", name)
            return header and f"include/{header[1]}"

        package = tree.root.parent / "package"
        for archive in downloads.values():
            unpack(archive, package)
            tree.take(package, rename)
            shutil.rmtree(package)

    def setup(self) -> list[str]:
        headers = rf"{self.folder}\include"
        return [rf'set "INCLUDE={headers}\msvcrt;{headers}\windows"', rf'set "LIB={self.folder}\lib"']
