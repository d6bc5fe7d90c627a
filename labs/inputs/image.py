"""A container image as files in the store: what its digest stands for, and the tree that its layers make."""

from __future__ import annotations

import json
import os
import shutil
import tarfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct, field

from labs.inputs.archive import import_file
from labs.model.errors import LabError
from labs.model.lock import Entry, LockedFile
from labs.model.platform import LINUX
from labs.store.context import Context
from labs.store.folders import remove_tree
from labs.store.links import locate
from labs.store.unpack import LayerNotes, decompressed, unpack_tar

T = TypeVar("T")
Digest = Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}$(?!\n)")]
Fetch = Callable[[LockedFile], Path]

_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_LARGEST_DOCUMENT = 16 * 2**20


class _Platform(Struct):
    os: str = ""
    architecture: str = ""


class _Descriptor(Struct):
    digest: Digest
    platform: _Platform | None = None


class _Manifest(Struct):
    """An image's manifest, or an index of them."""

    manifests: list[_Descriptor] | None = None
    config: _Descriptor | None = None
    layers: list[_Descriptor] = []


class _Defaults(Struct):
    env: list[str] | None = field(default=None, name="Env")


class _Contents(Struct):
    diff_ids: list[Digest]


class _Config(Struct):
    rootfs: _Contents
    os: str = "linux"
    architecture: str = LINUX.cpu.oci
    config: _Defaults | None = None


def _read(path: Path, shape: type[T]) -> T:
    try:
        with open(path, "rb") as file:
            return msgspec.json.decode(file.read(_LARGEST_DOCUMENT), type=shape)
    except msgspec.DecodeError as error:
        raise LabError(f"This is not a Docker or OCI image: {error}") from error


def _file(name: str, digest: str) -> LockedFile:
    folder = "manifests" if name in ("index", "manifest") else "blobs"
    return LockedFile(name=name, version="0", file=f"{folder}/{digest}", sha256=digest.removeprefix("sha256:"))


def _entry(channel: str, digest: str, head: Sequence[LockedFile], layers: Sequence[str]) -> Entry:
    files = (*head, *(_file(f"layer-{number}", layer) for number, layer in enumerate(layers, 1)))
    return Entry(channel=channel, digest=digest, files=files)


def _config(fetch: Fetch, file: LockedFile) -> _Config:
    config = _read(fetch(file), _Config)
    if f"{config.os or LINUX.os}/{config.architecture or LINUX.cpu.oci}" != LINUX.oci:
        raise LabError(f"The image is for {config.os}/{config.architecture}, not {LINUX.oci}.")
    return config


def registry_entry(digest: str, fetch: Fetch) -> Entry:
    """Every file that a registry's digest stands for. Each is named by its hash in the one before."""
    head = [_file("manifest", digest)]
    manifest = _read(fetch(head[0]), _Manifest)
    if manifest.manifests is not None:
        ours = next((m for m in manifest.manifests if m.platform == _Platform(LINUX.os, LINUX.cpu.oci)), None)
        if ours is None:
            raise LabError(f"The image has no build for {LINUX.oci}.")
        head = [_file("index", digest), _file("manifest", ours.digest)]
        manifest = _read(fetch(head[1]), _Manifest)
    if manifest.config is None:
        raise LabError("The image's manifest is in a format older than Docker 1.10's.", "Push it again.")
    head.append(_file("config", manifest.config.digest))
    _config(fetch, head[-1])
    return _entry("registry", digest, head, [layer.digest for layer in manifest.layers])


def daemon_entry(digest: str, fetch: Fetch) -> Entry:
    """Likewise for an image that no registry has. Its digest is that of its configuration."""
    config = _file("config", digest)
    return _entry("daemon", digest, [config], _config(fetch, config).rootfs.diff_ids)


def import_saved(ctx: Context, saved: Path) -> str:
    """Put the parts of what `docker save` wrote among the downloads, and give the image's digest."""

    def keep(content: IO[bytes] | None) -> str:
        assert content
        with ctx.store.scratch() as scratch:
            with open(scratch / "part", "wb") as part:
                shutil.copyfileobj(decompressed(content), part)  # containerd keeps layers as they were pulled
            return import_file(ctx, scratch / "part", None)[1]

    with tarfile.open(saved) as archive:
        listing = archive.extractfile("manifest.json")
        assert listing
        parts = json.load(listing)[0]
        for layer in parts["Layers"]:
            keep(archive.extractfile(layer))
        return f"sha256:{keep(archive.extractfile(parts['Config']))}"


def environment(entry: Entry, fetch: Fetch) -> list[str]:
    """The image's NAME=VALUE settings."""
    defaults = _config(fetch, next(file for file in entry.files if file.name == "config")).config
    return (defaults and defaults.env) or []


def flatten(ctx: Context, layers: Sequence[Path], tree: Path) -> None:
    """Lay an image's layers into one tree. Each is unpacked alone, so nothing is written through a link."""
    for layer in layers:
        ctx.check_cancel()
        with ctx.store.scratch() as scratch, open(layer, "rb") as file:
            notes = LayerNotes()
            unpack_tar(file, scratch, notes)
            for name, original in notes.hard_links.items():
                found = locate(tree, original)
                if found is None or not found.is_file():
                    raise LabError(f"The image links {name!r} to {original!r}, which no layer holds.")
                (scratch / name).unlink()
                os.link(found, scratch / name)
            pending = [(scratch, "")]
            while pending:
                upper, path = pending.pop()
                # Looked up only now, since this layer may have put another link in the way.
                lower = locate(tree, path)
                if lower is None or not lower.is_dir():
                    raise LabError(f"A layer of the image both fills and removes the folder {path!r}.")
                pending += _lay_over(upper, lower, tree, notes.folders)


def _lay_over(upper: Path, lower: Path, tree: Path, listed: set[Path]) -> list[tuple[Path, str]]:
    """Move one folder's files into place, and return the folders in it, each with its path in the tree."""
    names, here = set(os.listdir(upper)), lower.relative_to(tree).as_posix()

    def is_merged(name: str) -> bool:
        """Whether a folder is merged into where the image's link leads, as bin is into usr/bin."""
        found = lower / name if upper / name in listed else locate(tree, f"{here}/{name}")
        return _is_folder(upper / name) and found is not None and _is_folder(found)

    for name in os.listdir(lower):
        if _OPAQUE in names or _WHITEOUT + name in names or (name in names and not is_merged(name)):
            if _is_folder(lower / name):
                remove_tree(lower / name)
            else:
                (lower / name).unlink()
    folders = []
    for name in sorted(name for name in names if not name.startswith(_WHITEOUT)):
        if not _is_folder(upper / name):
            (upper / name).rename(lower / name)
            continue
        if not os.path.lexists(lower / name):
            (lower / name).mkdir()
            (lower / name).chmod(0o755)
        folders.append((upper / name, f"{here}/{name}"))
    return folders


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()
