"""Roots that someone else has made: a tarball or an image."""

from __future__ import annotations

from pathlib import Path

from labs.inputs.access import Access
from labs.inputs.locker import Locker
from labs.inputs.rootfs import fetch_rootfs, lock_rootfs
from labs.model.errors import LabError
from labs.model.plan import Layer
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.tools import finishing
from labs.tools.root import Root, settle_root
from labs.tools.tool import Workshop

_REVISION = 1
_X86_64 = b"\x3e\x00"


class BaseImage(Root):
    """Its files are a stranger's: on the host they are only unpacked and read."""

    needs: tuple[str, ...]
    """The sha256 of each file that it is made from, once resolved."""

    def __init__(self, label: str) -> None:
        self.label = label

    def unpack(self, ctx: Context, workshop: Workshop, tree: Path) -> None:
        raise NotImplementedError

    def install(self, ctx: Context, workshop: Workshop) -> tuple[Layer, ...]:
        def build(tree: Path) -> None:
            ctx.observer.note(f"Unpacking {self.label}")
            self.unpack(ctx, workshop, tree)
            _require_shell(tree, self.label)
            settle_root(tree)

        key = digest(type(self).__name__, self.needs, _REVISION)
        return (ensure_layer(ctx.store, key, "/", self.label, build, self.needs),)


class Tarball(BaseImage):
    def __init__(self, location: str, sha256: str | None, access: Access) -> None:
        super().__init__("the root file system")
        self.location, self.sha256, self.access = location, sha256, access

    def resolve(self, ctx: Context, locker: Locker, workshop: Workshop) -> None:
        self.needs = (lock_rootfs(ctx, locker, self.access, self.location, self.sha256),)

    def unpack(self, ctx: Context, workshop: Workshop, tree: Path) -> None:
        from labs.store.unpack import unpack_tar

        with open(fetch_rootfs(ctx, self.access, self.location, self.needs[0]), "rb") as file:
            unpack_tar(file, tree)
        if (tree / "manifest.json").is_file() and not (tree / "etc").is_dir():
            raise LabError(
                "The rootfs is a saved image, not a root file system.",
                "Load it with `docker load` and name it in `image`, or make the tarball with `docker export`.",
            )


def _require_shell(tree: Path, label: str) -> None:
    for program in ("/bin/bash", "/usr/bin/env"):
        path = finishing.locate(tree, program)
        if path is None or not path.is_file():
            raise LabError(
                f"There is no {program} in {label}, and steps need it.",
                "Use a base with bash and glibc, such as Debian or Ubuntu. A tarball must have bin/ at its top.",
            )
        with open(path, "rb") as file:
            header = file.read(20)
        if header.startswith(b"\x7fELF") and header[18:] != _X86_64:
            raise LabError(f"The programs in {label} are not for x86-64.", "Use its amd64 build.")
