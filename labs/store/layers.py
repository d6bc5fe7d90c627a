"""Layers: read-only trees, each made once under a key that stands for all that went into it."""

from __future__ import annotations

import hashlib
import os
import re
import stat
from collections.abc import Callable
from pathlib import Path

import msgspec

from labs.model.errors import LabError
from labs.model.plan import Layer, Plan
from labs.store import checksums
from labs.store.folders import ignores_case
from labs.store.home import Store, children


class LayerInfo(msgspec.Struct, frozen=True, kw_only=True):
    label: str
    fingerprint: str
    """Of every file's name, size and time."""
    needs: tuple[str, ...] = ()
    """The sha256 of each download that it was made from."""


def ensure_layer(
    store: Store,
    key: str,
    mount_point: str,
    label: str,
    build: Callable[[Path], None],
    needs: tuple[str, ...] = (),
    *,
    needs_case: bool = True,
) -> Layer:
    """The layer under `key`. If it is missing, one process calls `build` on an empty folder and others wait."""
    folder = store.layers / key[:32]
    store.pin(folder)
    if layer_info(folder) is None:
        with store.lock(f"layer-{folder.name}"):
            if layer_info(folder) is None:
                with store.scratch() as scratch:
                    tree = scratch / "layer" / "tree"
                    tree.mkdir(parents=True)
                    if needs_case and not Path(mount_point).is_relative_to(store.home):  # or it is for the host
                        _require_case(store, scratch)
                    build(tree)
                    tree.chmod(0o755)
                    info = LayerInfo(label=label, fingerprint=fingerprint(tree), needs=needs)
                    checksums.record(tree.parent)
                    (tree.parent / "info.json").write_bytes(msgspec.json.encode(info))
                    store.layers.mkdir(exist_ok=True)
                    store.discard(folder)
                    tree.parent.rename(folder)
    os.utime(folder)  # gc removes the least recently used first
    return Layer(key=folder.name, path=folder / "tree", mount_point=mount_point)


def _require_case(store: Store, scratch: Path) -> None:
    """Linux's headers include both xt_MARK.h and xt_mark.h, and one would silently replace the other."""
    if ignores_case(scratch):
        raise LabError(
            f"{store.home} is on a file system that ignores case, and Linux has names that differ only in case.",
            "Set LAB_HOME to a folder on a case-sensitive one. On macOS, this mounts one at /Volumes/lab:\n"
            "  hdiutil create -type SPARSEBUNDLE -size 200g -fs 'Case-sensitive APFS' -volname lab -attach ~/lab\n"
            "Under WSL, use a folder outside /mnt.",
            "machine",
        )


def layer_folders(store: Store) -> list[Path]:
    named = children(store.layers, re.compile("[0-9a-f]{32}"))
    return [folder for folder in named if (folder / "tree").is_dir() or layer_info(folder)]


def layer_info(folder: Path) -> LayerInfo | None:
    try:
        return msgspec.json.decode((folder / "info.json").read_bytes(), type=LayerInfo)
    except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def fingerprint(tree: Path) -> str:
    hasher = hashlib.sha256()
    pending, start = [os.fsencode(tree)], len(os.fsencode(tree))
    while pending:
        with os.scandir(pending.pop()) as found:
            entries = sorted(found, key=lambda child: child.name)
        for child in entries:
            hasher.update(child.path[start:] + b"\0")
            if child.is_dir(follow_symlinks=False):
                pending.append(child.path)
            elif child.is_file(follow_symlinks=False):
                facts = child.stat()
                hasher.update(b"%d %d %d" % (facts.st_size, facts.st_mtime_ns, facts.st_mode & stat.S_IXUSR))
    return hasher.hexdigest()


def is_intact(folder: Path) -> bool:
    """Whether no file of the layer has been added, removed or written since it was made."""
    info = layer_info(folder)
    return info is not None and (folder / "tree").is_dir() and fingerprint(folder / "tree") == info.fingerprint


def evict(store: Store, folder: Path) -> None:
    """Drop a damaged layer, and the unpacked packages that share their files with it."""
    info = layer_info(folder)
    for sha256 in info.needs if info else ():
        store.discard(store.unpacked(sha256))
    store.discard(folder)


def require_intact(store: Store, plan: Plan) -> None:
    """Raise if a layer is damaged. It is asked before a failure is blamed on anything else."""
    damaged = [layer for layer in plan.all_layers if not is_intact(layer.path.parent)]
    for layer in damaged:
        evict(store, layer.path.parent)
    if damaged:
        names = ", ".join(layer.mount_point for layer in damaged)
        raise LabError(f"The store's copy of {names} was damaged, and has been removed.", "Run it again.")
