"""LLVM's libc++, as the C++ library of a Clang."""

from __future__ import annotations

from pathlib import Path

from labs.inputs import conda
from labs.inputs.locker import DAY, Locker
from labs.model.distros import DISTROS
from labs.model.errors import LabError
from labs.model.lock import Entry
from labs.model.plan import Layer
from labs.model.versions import major
from labs.store.context import Context
from labs.tools import layer_edit
from labs.tools.environment import ToolEnvironment
from labs.tools.tool import CondaTool, ToolContext

LIBCXX = "libc++"
"""As `stdlib`, that of the compiler's own release. "libc++-18" is that of another."""

_FIRST_SPLIT = 17
"""From this release on, the headers are in libcxx-devel."""
_HEADERS_FROM = DISTROS["debian:12"]
_OF_GCC = ("libgcc", "libgcc-ng", "libgomp", "libstdcxx", "libstdcxx-ng", "_openmp_mutex")


class Libcxx(CondaTool):
    """Where the channel has a release's library without its headers, those come from Debian."""

    package = "libcxx"
    headers = Entry()

    def solve(self, ctx: Context, version: str) -> Entry:
        listed = conda.available(ctx, "libcxx-devel", self.platform)
        specs = [f"libcxx=={version}", *([f"libcxx-devel=={version}"] if version in listed else [])]
        without = (*_OF_GCC, *conda.sysroot_packages(self.platform), "tzdata")
        return conda.solve(ctx, f"libc++ {version}", specs, without=without, platform=self.platform)

    def resolve(self, ctx: Context, context: ToolContext, locker: Locker) -> None:
        super().resolve(ctx, context, locker)
        if major(self.version) >= _FIRST_SPLIT and not self.entry.version_of("libcxx-devel"):
            key = f"{self.platform.conda} libcxx-headers={major(self.version)}"
            self.headers = locker.entry(key, lambda: self._find_headers(ctx), names=[self.name], fresh_for=DAY)

    def _find_headers(self, ctx: Context) -> Entry:
        from labs.inputs.distro_archive import DistroArchive, locked_file, timestamp

        index, series = DistroArchive(ctx, _HEADERS_FROM, self.platform.cpu).index(), major(self.version)
        found = [index.get(f"{name}-{series}-dev") for name in ("libc++", "libc++abi")]
        if not all(found):
            raise LabError(
                f"Neither conda-forge nor {_HEADERS_FROM.name} has the headers of libc++ {series}.",
                f"Name another release, as in --set stdlib={LIBCXX}-{series - 1}.",
            )
        return Entry(channel=f"apt:{timestamp()}", files=tuple(locked_file(one) for one in found if one))

    def install(self, ctx: Context, context: ToolContext) -> Layer:
        def finish(tree: Path) -> None:
            from labs.inputs.distro_archive import DistroArchive
            from labs.store.unpack import unpack

            archive = DistroArchive(ctx, _HEADERS_FROM, self.platform.cpu)
            for file in self.headers.files:
                with ctx.store.scratch() as package:
                    unpack(archive.fetch(file, (self.headers.channel or "").partition(":")[2]), package)
                    if found := layer_edit.locate(package, f"usr/lib/llvm-{major(self.version)}/include/c++"):
                        layer_edit.merge(found, layer_edit.make_folder(tree, "include") / "c++")
            # As on a distribution, so that -lc++ is enough.
            abi = " -lc++abi" if "libc++abi.so" in layer_edit.names(tree, "lib") else ""
            layer_edit.write(tree, "lib/libc++.so", f"INPUT(libc++.so.1{abi})\n")

        revision = (self.revision, self.headers.files)
        return conda.layer(ctx, self.entry, self.mount_point, f"libc++ {self.version}", finish, revision)

    def environment(self, context: ToolContext) -> ToolEnvironment:
        return ToolEnvironment()

    @property
    def clang_options(self) -> list[str]:
        headers, libraries = f"{self.mount_point}/include/c++/v1", f"{self.mount_point}/lib"
        linking = [f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
        return [f"-stdlib={LIBCXX}", "-nostdinc++", "-cxx-isystem", headers, *linking]
