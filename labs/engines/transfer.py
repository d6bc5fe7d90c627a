"""Moving trees between the store and a Docker daemon."""

from __future__ import annotations

import contextlib
import io
import os
import shutil
import tarfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

from docker.errors import APIError, NotFound
from docker.types import Mount

from labs.engines.daemon import Daemon, docker_errors
from labs.model.plan import HOME_DIR, PREFIX_DIR, SOURCE_DIR, UID, Layer
from labs.store.home import digest, remove_tree
from labs.store.unpack import unpack_tar

KEPT_LABEL = "lab.kept"
"""On the images and volumes that outlast a run."""

_MARKER = ".lab-complete"
_USERS_OWN = {path[1:] for path in (SOURCE_DIR, HOME_DIR, PREFIX_DIR, "/tmp")}


@contextlib.contextmanager
def tar_of(daemon: Daemon, tree: Path, owner: Callable[[str], int]) -> Iterator[IO[bytes]]:
    """An archive of what is in `tree`. `owner` gives the user for each path."""

    def owned(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = owner(member.name)
        member.uname = member.gname = ""
        return member

    with daemon.ctx.store.scratch() as scratch, open(scratch / "tar", "w+b") as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for name in sorted(os.listdir(tree)):
                archive.add(tree / name, name, filter=owned)
        file.seek(0)
        yield file


def copy_in(daemon: Daemon, container: str, tree: Path, target: str, owner: int = 0) -> None:
    with tar_of(daemon, tree, lambda _: owner) as archive, docker_errors(f"copy files to {target}"):
        daemon.api.put_archive(container, target, archive)


def copy_out(daemon: Daemon, container: str, source: str, tree: Path) -> None:
    """Replace `tree` with the container's folder `source`, or with its whole file system for "/"."""
    with daemon.ctx.store.scratch() as scratch:
        with open(scratch / "tar", "w+b") as file, docker_errors(f"copy {source} out"):
            api = daemon.api
            chunks: Iterable[bytes] = (
                api.export(container) if source == "/" else api.get_archive(container, source)[0]
            )
            file.writelines(chunks)
            file.seek(0)
            unpack_tar(file, scratch / "tree")
        remove_tree(tree)
        shutil.move(scratch / "tree" if source == "/" else next((scratch / "tree").iterdir()), tree)


def root_image(daemon: Daemon, root: Layer) -> str:
    """The root as an image, imported once. A volume starts with the owner of the folder that it covers."""
    name = f"lab-root:{root.key}"
    with daemon.ctx.store.lock(f"image-{root.key}"), docker_errors("import the root"):
        if not daemon.has_image(name):
            with tar_of(daemon, root.path, lambda path: UID if path in _USERS_OWN else 0) as archive:
                changes = [f"LABEL {KEPT_LABEL}=root"]
                daemon.api.import_image_from_data(archive, repository="lab-root", tag=root.key, changes=changes)
    return name


def layer_mount(daemon: Daemon, layer: Layer, image: str) -> Mount:
    """A bind where the daemon sees our files. Elsewhere a volume, which is filled once."""
    if daemon.shares_files:
        return Mount(layer.target, str(layer.path), type="bind", read_only=True)
    volume = f"lab-layer-{layer.key}"
    with daemon.ctx.store.lock(f"upload-{digest(daemon.url, volume)[:32]}"), docker_errors("store a layer"):
        daemon.api.create_volume(volume, labels={KEPT_LABEL: "layer"})
        config = daemon.api.create_host_config(mounts=[Mount("/layer", volume)], network_mode="none")
        holder = daemon.api.create_container(image, ["-"], host_config=config, labels=daemon.labels())["Id"]
        try:
            _fill(daemon, holder, layer)
        finally:
            daemon.remove(holder)
    return Mount(layer.target, volume, read_only=True, no_copy=True)


def _fill(daemon: Daemon, holder: str, layer: Layer) -> None:
    try:
        list(daemon.api.get_archive(holder, f"/layer/{_MARKER}")[0])
    except NotFound:
        daemon.ctx.observer.note(f"Uploading {layer.target}")
        copy_in(daemon, holder, layer.path, "/layer")
        # Last, and apart: an interrupted upload leaves half a tree.
        marker = io.BytesIO()
        with tarfile.open(fileobj=marker, mode="w") as archive:
            archive.addfile(tarfile.TarInfo(_MARKER))
        daemon.api.put_archive(holder, "/layer", marker.getvalue())


def remove_kept(daemon: Daemon) -> int:
    """Remove lab's root images and layer volumes that no container uses, and say how many."""
    removed = 0
    with docker_errors("list what lab keeps"):
        volumes = daemon.api.volumes(filters={"label": KEPT_LABEL})["Volumes"] or []
        images = daemon.api.images(filters={"label": KEPT_LABEL}, quiet=True)
        removals = [(daemon.api.remove_volume, volume["Name"]) for volume in volumes]
        for remove, name in (*removals, *((daemon.api.remove_image, image) for image in images)):
            with contextlib.suppress(APIError):  # in use
                remove(name)
                removed += 1
    return removed
