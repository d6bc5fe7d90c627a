"""Roots that someone else has made: a tarball or an image."""

from __future__ import annotations

import re
from pathlib import Path
from typing import ClassVar

from labs.inputs.access import Access
from labs.inputs.locker import Locker
from labs.inputs.rootfs import fetch_rootfs, lock_rootfs
from labs.model.errors import LabError
from labs.model.plan import Layer
from labs.model.platform import LINUX
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.tools import layer_edit
from labs.tools.builder import ToolBuilder
from labs.tools.environment import ToolEnvironment
from labs.tools.roots.root import SYSTEM_PATH, Root, settle_root

ENV_FILE = "etc/lab-image-env"
"""An image's own NAME=VALUE settings, with a NUL between them."""

_REVISION = 2
_OF_THE_USER = ("HOME", "HOSTNAME", "LAB_PREFIX", "LOGNAME", "PWD", "USER")


class BaseImage(Root):
    """A root that someone else made. On the host its files are only unpacked and read."""

    kind: ClassVar[str]
    """A part of the layer's key, so it must never change."""
    needs: tuple[str, ...]
    """The sha256 of each file that it is made from, once resolved."""

    def __init__(self, label: str) -> None:
        self.label = label

    @property
    def key(self) -> str:
        return digest(self.kind, self.needs, _REVISION)

    def unpack(self, ctx: Context, builder: ToolBuilder, tree: Path) -> None:
        raise NotImplementedError

    def install(self, ctx: Context, builder: ToolBuilder) -> tuple[Layer, ...]:
        def build(tree: Path) -> None:
            ctx.observer.note(f"Unpacking {self.label}")
            self.unpack(ctx, builder, tree)
            _require_shell(tree, self.label)
            settle_root(tree)

        self.layer = ensure_layer(ctx.store, self.key, "/", self.label, build, self.needs)
        return (self.layer,)

    def environment(self) -> ToolEnvironment:
        return image_environment(self.layer.path)


class Tarball(BaseImage):
    kind = "Tarball"

    def __init__(self, location: str, sha256: str | None, access: Access) -> None:
        super().__init__("the root file system")
        self.location, self.sha256, self.access = location, sha256, access

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        self.needs = (lock_rootfs(ctx, locker, self.access, self.location, self.sha256),)

    def unpack(self, ctx: Context, builder: ToolBuilder, tree: Path) -> None:
        from labs.store.unpack import unpack_tar

        with open(fetch_rootfs(ctx, self.access, self.location, self.needs[0]), "rb") as file:
            unpack_tar(file, tree)
        if (tree / "manifest.json").is_file() and not (tree / "etc").is_dir():
            raise LabError(
                "The rootfs is a saved image, not a root file system.",
                "Load it with `docker load` and name it in `image`, or make the tarball with `docker export`.",
            )


def image_environment(tree: Path) -> ToolEnvironment:
    """The image's variables, less those of the user that it was made for. Tools go before it in each PATH."""
    settings = (setting.partition("=") for setting in layer_edit.read(tree, ENV_FILE).split("\0"))
    env = {name: value for name, _, value in settings if re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", name)}
    search = {name: tuple(filter(None, value.split(":"))) for name, value in env.items() if name.endswith("PATH")}
    return ToolEnvironment(
        search={"PATH": SYSTEM_PATH, **search},
        env={name: value for name, value in env.items() if name not in (*search, *_OF_THE_USER)},
    )


def _require_shell(tree: Path, label: str) -> None:
    for program in ("/bin/bash", "/usr/bin/env"):
        path = layer_edit.locate(tree, program)
        if path is None or not path.is_file():
            raise LabError(
                f"There is no {program} in {label}, and steps need it.",
                "Use a base with bash and glibc, such as Debian or Ubuntu. A tarball must have bin/ at its top.",
            )
        with open(path, "rb") as file:
            header = file.read(20)
        if header.startswith(b"\x7fELF") and int.from_bytes(header[18:], "little") != LINUX.cpu.elf_machine:
            raise LabError(f"The programs in {label} are not for x86-64.", "Use its amd64 build.")
