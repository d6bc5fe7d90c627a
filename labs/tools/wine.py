"""Wine, from Debian's packages, with a ready prefix. conda-forge has none."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

from labs import guest
from labs.inputs.locker import DAY, Locker, incomplete
from labs.model.distros import DISTROS
from labs.model.errors import LabError
from labs.model.lock import Entry, LockedFile
from labs.model.plan import TOOLS_DIR, Layer
from labs.model.platform import LINUX
from labs.model.versions import matches, upstream_version
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.store.parallel import in_parallel
from labs.tools import layer_edit
from labs.tools.builder import ToolBuilder
from labs.tools.tool import Tool, ToolContext

# Debian 12's Wine 8 will not do: its cmd takes `&&` and `||` for `&`.
_DISTRO = DISTROS["debian:13"]
# Enough for console programs. Its other dependencies are for sound, video and windows.
_PACKAGES = ("wine64", "libwine", "libz-mingw-w64", "libunwind8", "liblzma5")
_PREFIX_DIR = f"{TOOLS_DIR}/wine-prefix"
_LIBRARIES = f"lib/{LINUX.multiarch}/wine"
_NO_FONTS = b"Wine cannot find the FreeType"
_REVISION = 3


class Wine(Tool):
    """`wine` and `wineserver` for 64-bit console programs."""

    version_command = "wine --version"
    smoke_test = "wine cmd /c exit 0"
    entry: Entry

    @property
    def request(self) -> str:
        """The lock's key."""
        return f"{LINUX.conda} wine={self.spec.version}"

    @property
    def places(self) -> set[str]:
        return {self.mount_point, _PREFIX_DIR}

    def resolve(self, ctx: Context, context: ToolContext, locker: Locker) -> None:
        if self.platform.cpu != LINUX.cpu:
            raise LabError("lab has Wine only for x86-64.")
        self.lock(ctx, locker)

    def lock(self, ctx: Context, locker: Locker) -> None:
        self.entry = locker.entry(
            self.request, lambda: self._pin(ctx), names=[self.name], fresh_for=DAY, given=_PACKAGES
        )
        self.version = _upstream_version(self.entry)
        if not matches(self.spec.version, self.version):
            raise incomplete(self.request)

    def _pin(self, ctx: Context) -> Entry:
        entry = pin_packages(ctx, _PACKAGES)
        if not matches(self.spec.version, found := _upstream_version(entry)):
            raise LabError(f"lab takes Wine from {_DISTRO.name}, which has {found or 'none'}.")
        return entry

    def install(self, ctx: Context, context: ToolContext) -> Layer:
        layer, *self.borrowed = self.layers(ctx, context.builder, context.root_layers)
        return layer

    def layers(self, ctx: Context, builder: ToolBuilder, root: Sequence[Layer]) -> list[Layer]:
        """Wine's own, and its prefix's."""
        needs = tuple(file.sha256 for file in self.entry.files)
        key = digest("wine", needs, guest.text("wine/wine.sh"), _REVISION)
        layer = ensure_layer(ctx.store, key, self.mount_point, str(self), lambda to: self._unpack(ctx, to), needs)
        script = guest.text("wine/prefix.sh")

        def boot(tree: Path) -> None:
            ctx.observer.note("Making Wine's prefix")
            builder.run_script("start Wine", script, root=(*root, layer), inputs={}, into=tree, prefix=_PREFIX_DIR)

        return [layer, ensure_layer(ctx.store, digest(key, script), _PREFIX_DIR, "Wine's prefix", boot)]

    def _unpack(self, ctx: Context, tree: Path) -> None:
        from labs.store.unpack import unpack

        ctx.observer.note(f"Installing {self}")
        for deb in in_parallel(ctx, lambda file: fetch_package(ctx, self.entry, file), self.entry.files):
            with ctx.store.scratch() as package:
                unpack(deb, package)
                for name in layer_edit.names(package, "usr"):
                    layer_edit.merge(layer_edit.inside(package, f"usr/{name}"), tree / name)
        # Debian's script of this name has /usr written into it.
        layer_edit.link(tree, "lib/wine/wineserver", "wineserver64")
        layer_edit.link(tree, "share/wine/wine", ".")  # where its server looks, when it is not in /usr
        for name in ("wine", "wineserver"):
            layer_edit.write(tree, f"bin/{name}", guest.text("wine/wine.sh"), 0o755)
        # Wine loads a DLL from its own folder only if the DOS header says that it is Wine's.
        zlib = self._read(tree, "x86_64-w64-mingw32/lib/zlib1.dll")
        _write(tree, "x86_64-windows/zlib1.dll", zlib[:64] + b"Wine builtin DLL".ljust(32, b"\0") + zlib[96:])
        # Console programs need no fonts, and each would print four lines about them. No setting stops that.
        library = self._read(tree, f"{_LIBRARIES}/x86_64-unix/win32u.so")
        _write(tree, "x86_64-unix/win32u.so", library.replace(_NO_FONTS, b"\0" * len(_NO_FONTS)))

    def _read(self, tree: Path, name: str) -> bytes:
        if (path := layer_edit.locate(tree, name)) is None:
            raise incomplete(self.request)
        return path.read_bytes()


def _write(tree: Path, library: str, content: bytes) -> None:
    layer_edit.remove(tree, f"{_LIBRARIES}/{library}")
    layer_edit.inside(tree, f"{_LIBRARIES}/{library}").write_bytes(content)


def pin_packages(ctx: Context, names: Iterable[str]) -> Entry:
    """Lock these packages of the Debian that Wine comes from, without their dependencies."""
    from labs.inputs.distro_archive import DistroArchive, locked_file, timestamp

    index = DistroArchive(ctx, _DISTRO).index()
    return Entry(channel=f"apt:{timestamp()}", files=tuple(map(locked_file, filter(None, map(index.get, names)))))


def fetch_package(ctx: Context, entry: Entry, file: LockedFile) -> Path:
    from labs.inputs.distro_archive import DistroArchive

    return DistroArchive(ctx, _DISTRO).fetch(file, (entry.channel or "").partition(":")[2])


def _upstream_version(entry: Entry) -> str:
    return upstream_version(entry.version_of("libwine") or "")
