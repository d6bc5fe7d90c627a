"""A root made from a distribution's signed packages, with no image."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from labs import guest
from labs.inputs.locker import DAY, Locker
from labs.model.distros import Distro
from labs.model.errors import LabError
from labs.model.lock import Entry, LockedFile
from labs.model.plan import Layer
from labs.model.platform import LINUX, Platform
from labs.model.recipe import Container
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.store.parallel import in_parallel
from labs.tools import layer_edit
from labs.tools.builder import ToolBuilder
from labs.tools.roots.apt import apt_key, apt_requests
from labs.tools.roots.dpkg import Fetch, grown_root, install_packages
from labs.tools.roots.emulator import INSTALLER_DIR, admit_amd64_programs
from labs.tools.roots.root import Root, make_mount_points

if TYPE_CHECKING:
    from labs.inputs.deb_index import PackageIndex
    from labs.inputs.distro_archive import DistroArchive

_REVISION = 2
_AS_IN_THE_DEFAULT_ROOT = ("make", "patch", "mawk", "tzdata")
_MERGED = ("bin", "sbin", "lib", "lib64")
_LEFT_OUT = ("doc", "info", "lintian", "locale", "man")
_INSTALL = guest.text("roots/dpkg.sh", INSTALLER_DIR=INSTALLER_DIR, LEFT_OUT=" ".join(_LEFT_OUT))


class DistroRoot(Root):
    """A distribution's root. The lock has an entry for its base system, and one for the added packages."""

    def __init__(
        self, distro: Distro, container: Container, platform: Platform, by_tool: Mapping[str, Sequence[str]]
    ) -> None:
        self.distro, self.container, self.platform = distro, container, platform
        self.requests, self.users = apt_requests(container, by_tool), list(by_tool)
        self.added = Entry()

    def _archive(self, ctx: Context, fresh: bool = False) -> DistroArchive:
        from labs.inputs.distro_archive import DistroArchive

        container = self.container
        return DistroArchive(
            ctx, self.distro, self.platform.cpu, container.apt_components, container.apt_snapshot, fresh
        )

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        names = ["distro", "apt", *self.users]
        index = functools.cache(lambda: self._archive(ctx, locker.updates(*names)).index())

        def entry(key: str, files: Callable[[], list[LockedFile]], names: Collection[str]) -> Entry:
            def solve() -> Entry:
                from labs.inputs.distro_archive import timestamp

                found, before = tuple(files()), locker.known.get(key)
                if before and before.files == found:
                    return before
                return Entry(channel=f"apt:{self.container.apt_snapshot or timestamp()}", files=found)

            return locker.entry(key, solve, names=names, fresh_for=DAY)

        when = f" @{self.container.apt_snapshot}" if self.container.apt_snapshot else ""
        self.base = entry(
            f"{self.platform.conda} distro {self.distro.name}{when}",
            lambda: _solve(index(), []),
            ["distro", "apt"],
        )
        self.key = digest("distro", self.base.files, _REVISION)
        if self.requests:
            ours = digest(self.base.files)
            self.added = entry(
                apt_key(self.platform, self.requests, self.container, ours),
                lambda: [file for file in _solve(index(), self.requests) if file not in self.base.files],
                names,
            )

    def version_of(self, package: str) -> str | None:
        return self.added.version_of(package) or self.base.version_of(package)

    def install(self, ctx: Context, builder: ToolBuilder) -> tuple[Layer, ...]:
        archive = functools.cache(lambda: self._archive(ctx))

        def fetch(file: LockedFile) -> Path:
            entry = self.base if file in self.base.files else self.added
            return archive().fetch(file, (entry.channel or "").partition(":")[2])

        needs = tuple(file.sha256 for file in self.base.files)

        def base() -> Layer:
            build = functools.partial(self._bootstrap, ctx, builder, fetch)
            return ensure_layer(ctx.store, self.key, "/", self.distro.name, build, needs)

        if not self.added.files:
            return (base(),)
        root = grown_root(
            ctx,
            builder,
            base=base,
            base_needs=needs,
            files=self.added.files,
            key_of=lambda files: digest(self.key, files),
            fetch=fetch,
            script=_INSTALL,
            label=f"{self.distro.name} with {' '.join(self.requests)}",
        )
        return (root,)

    def _bootstrap(self, ctx: Context, builder: ToolBuilder, fetch: Fetch, tree: Path) -> None:
        """Unpack the base system, so that its own dpkg can run and install it properly."""
        from labs.inputs.deb_file import uncompressed
        from labs.store.unpack import unpack

        ctx.observer.note(f"Installing {self.distro.name}")
        fetched = dict(zip(self.base.files, in_parallel(ctx, fetch, self.base.files), strict=True))
        with uncompressed(ctx, fetched) as debs, ctx.store.scratch() as scratch:
            unpacked = layer_edit.make_folder(scratch, "root")
            for name in _MERGED:
                layer_edit.make_folder(unpacked, f"usr/{name}")
                layer_edit.link(unpacked, name, f"usr/{name}")
            for file in debs:
                unpack(debs[file], scratch / file.sha256)
                for part in list((scratch / file.sha256).iterdir()):
                    layer_edit.merge(part, unpacked / ("usr" if part.name in _MERGED else "") / part.name)
            if layer_edit.locate(unpacked, "/usr/bin/dpkg") is None:
                raise LabError(
                    f"The lock's {self.distro.name} has no dpkg.", "`lab lock --update distro` mends it."
                )
            for name in _LEFT_OUT:
                layer_edit.remove(unpacked, f"usr/share/{name}")
            make_mount_points(unpacked)
            start = Layer(key=digest("unpacked", self.key)[:32], path=unpacked, mount_point="/")
            install_packages(ctx, builder, start, debs, _INSTALL, tree, f"install {self.distro.name}")
        if self.platform != LINUX:
            admit_amd64_programs(tree)


def _solve(index: PackageIndex, requests: Sequence[str]) -> list[LockedFile]:
    from labs.inputs.distro_archive import locked_file

    # Where Debian asks for usrmerge, which brings all of Perl, this says that there is nothing for it to do.
    merged = ["usr-is-merged"] if index.get("usr-is-merged") else []
    named = {request.partition("=")[0] for request in requests}
    base = [name for name in (*index.essential(), *merged, *_AS_IN_THE_DEFAULT_ROOT) if name not in named]
    return [locked_file(package) for package in index.solve([*requests, *base])]
