"""Moving trees between the store and a Docker daemon."""

from __future__ import annotations

import contextlib
import io
import os
import shutil
import tarfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from docker.errors import APIError, DockerException, NotFound
from docker.types import DriverConfig, Mount

from labs.engines.docker.daemon import KEPT_LABEL, STORE_LABEL, Daemon, docker_errors
from labs.model.plan import HOME_DIR, PREFIX_DIR, SOURCE_DIR, UID, Layer
from labs.model.platform import LINUX
from labs.store.context import Context
from labs.store.folders import entries, remove_tree
from labs.store.inventory import live_pins
from labs.store.unpack import unpack_tar

_LAYER_LABEL, _WHOLE = "lab.layer", "-whole"
_IMPORTER_LABEL = "lab.imported-by"
"""The store that an image came from. Containers inherit labels, and STORE_LABEL would mark them for a sweep."""
_USERS_OWN = {path[1:] for path in (SOURCE_DIR, HOME_DIR, PREFIX_DIR, "/tmp")}


class _Archive(io.BufferedRandom):
    """Ctrl-C reaches only the main thread, and an upload can take minutes."""

    def __init__(self, ctx: Context, path: Path) -> None:
        super().__init__(io.FileIO(path, "w+"))
        self.ctx = ctx

    def read(self, size: int | None = -1) -> bytes:
        self.ctx.check_cancel()
        return super().read(size)


def tar_of(
    daemon: Daemon, tree: Path, owner: Callable[[str], int], without: str = ""
) -> AbstractContextManager[IO[bytes]]:
    """An archive of what is in `tree`. `owner` gives the user for each path; `without` is a name to skip."""

    def owned(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = owner(member.name)
        member.uname = member.gname = ""
        if os.name == "nt":  # which records no permission to execute
            member.mode = 0o755
        return member

    def fill(archive: tarfile.TarFile) -> None:
        for path, name in entries(tree, without):
            archive.add(path, name, recursive=False, filter=owned)

    return archive_of(daemon, fill)


@contextlib.contextmanager
def archive_of(daemon: Daemon, fill: Callable[[tarfile.TarFile], None]) -> Iterator[IO[bytes]]:
    with daemon.ctx.store.scratch() as scratch, _Archive(daemon.ctx, scratch / "tar") as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            fill(archive)
        file.seek(0)
        yield file


def copy_in(daemon: Daemon, container: str, tree: Path, target: str, owner: int = 0) -> None:
    with tar_of(daemon, tree, lambda _: owner) as archive, docker_errors(f"copy files to {target}"):
        daemon.api.put_archive(container, target, archive)


@contextlib.contextmanager
def fetched(daemon: Daemon, container: str, source: str) -> Iterator[IO[bytes]]:
    """An archive of the container's folder `source`, or of its whole file system for "/"."""
    with daemon.ctx.store.scratch() as scratch, open(scratch / "tar", "w+b") as file:
        with docker_errors(f"copy {source} out"):
            api = daemon.api
            file.writelines(api.export(container) if source == "/" else api.get_archive(container, source)[0])
        file.seek(0)
        yield file


def copy_out(daemon: Daemon, container: str, source: str, tree: Path) -> None:
    """Replace `tree` with the container's folder `source`."""
    with daemon.ctx.store.scratch() as scratch:
        with fetched(daemon, container, source) as file:
            unpack_tar(file, scratch / "tree")
        remove_tree(tree)
        shutil.move(scratch / "tree" if source == "/" else next((scratch / "tree").iterdir()), tree)


def root_image(daemon: Daemon, root: Layer) -> str:
    """The root as an image, imported once. A volume starts with the owner of the folder that it covers."""
    name = f"lab-root:{root.key}"
    with daemon.ctx.store.lock(f"upload-{daemon.key}-{root.key}"), docker_errors("import the root"):
        if not daemon.has_image(name):
            remove_kept(daemon, only_orphans=True)
            with tar_of(daemon, root.path, lambda path: UID if path in _USERS_OWN else 0) as archive:
                changes = [f"LABEL {KEPT_LABEL}=root", f"LABEL {_LAYER_LABEL}={root.key}"]
                changes.append(f"LABEL {_IMPORTER_LABEL}={daemon.labels()[STORE_LABEL]}")
                said = daemon.api.import_root(archive, name, LINUX.oci, changes)
            if not daemon.has_image(name):  # the status is sent before the work is done
                raise DockerException(said.strip())
    return name


def layer_mount(daemon: Daemon, layer: Layer, image: str) -> Mount:
    """A bind where the daemon sees our files. Elsewhere a volume, which is filled once.

    Each upload goes to a new volume, so that no other client writes to one that a build is reading. An empty
    volume beside it, made last, says that it is whole.
    """
    if daemon.shares_files:
        return Mount(layer.mount_point, str(layer.path), type="bind", read_only=True)
    with daemon.ctx.store.lock(f"upload-{daemon.key}-{layer.key}"), docker_errors(f"store {layer.mount_point}"):
        volumes = _volumes(daemon, f"{_LAYER_LABEL}={layer.key}")
        volume = min((name for name in volumes if name + _WHOLE in volumes), default=None)
        if volume is None:
            for name, labels in volumes.items():  # under this lock, none of this store's is still being filled
                if labels.get(STORE_LABEL) == daemon.labels()[STORE_LABEL]:
                    with contextlib.suppress(APIError):
                        daemon.api.remove_volume(name)
            remove_kept(daemon, only_orphans=True)
            volume = _upload(daemon, layer, image)
    return _existing(layer.mount_point, volume, read_only=True)


def _existing(target: str, volume: str, *, read_only: bool) -> Mount:
    """Docker would put an empty volume in the place of one that has just been removed, and the build would get
    the blame. It reads a volume's options only when it makes one, and refuses this one.
    """
    refusal = DriverConfig("local", {"the layer has just been removed; run it again": ""})
    return Mount(target, volume, read_only=read_only, no_copy=True, driver_config=refusal)


def _upload(daemon: Daemon, layer: Layer, image: str) -> str:
    daemon.ctx.observer.doing(f"Uploading {layer.mount_point}")
    volume = f"lab-layer-{layer.key}-{os.urandom(4).hex()}"
    labels = {**daemon.labels(), KEPT_LABEL: "layer", _LAYER_LABEL: layer.key}
    daemon.api.create_volume(volume, labels=labels)
    mounts = [_existing("/layer", volume, read_only=False)]
    config = daemon.api.create_host_config(mounts=mounts, network_mode="none")
    holder = daemon.api.create_container(image, ["-"], host_config=config, labels=daemon.labels())["Id"]
    try:
        copy_in(daemon, holder, layer.path, "/layer")
        daemon.api.create_volume(volume + _WHOLE, labels=labels)
    finally:
        daemon.remove(holder)
    return volume


def _volumes(daemon: Daemon, label: str) -> dict[str, dict[str, str]]:
    return {found["Name"]: found["Labels"] for found in daemon.api.volumes({"label": label})["Volumes"] or ()}


def remove_kept(daemon: Daemon, *, only_orphans: bool = False) -> int:
    """Remove lab's images and layers, but for those of containers and of this store's live runs. Says how many.

    Orphans are copies of layers that this store no longer has. Removing them holds the daemon to the store's cap.
    """
    removed, ours = 0, daemon.labels()[STORE_LABEL]
    with docker_errors("remove what lab keeps"):
        volumes = _volumes(daemon, KEPT_LABEL)
        images = {image["Id"]: image["Labels"] for image in daemon.api.images(filters={"label": KEPT_LABEL})}
        pinned = live_pins(daemon.ctx.store)
        for name, labels in (volumes | images).items():
            layer, is_ours = (
                labels.get(_LAYER_LABEL),
                ours in (labels.get(STORE_LABEL), labels.get(_IMPORTER_LABEL)),
            )
            is_orphan = is_ours and layer and not (daemon.ctx.store.layers / layer).exists()
            if f"layers/{layer}" in pinned or (only_orphans and not is_orphan):
                continue
            with contextlib.suppress(APIError):  # in use
                if name in images:
                    daemon.api.remove_image(name)
                elif not name.endswith(_WHOLE):
                    daemon.api.remove_volume(name)
                else:
                    continue
                removed += 1
        left = _volumes(daemon, KEPT_LABEL)
        for name in left:
            if name.removesuffix(_WHOLE) not in left:
                with contextlib.suppress(NotFound):
                    daemon.api.remove_volume(name)
    return removed
