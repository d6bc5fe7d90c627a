"""Puts the proxy's certificate where programs look that read no variable, such as those built on libcurl."""

from __future__ import annotations

import functools
import os
import posixpath
import shutil
from pathlib import Path

from labs.model.plan import Layer, Plan
from labs.platforms.linux.container_files import ContainerFiles
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.tools import layer_edit

CA_FILE = "/tmp/.lab-proxy.pem"
"""Each step's proxy writes its certificate here."""

_ROOT_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
)
_TOOL_BUNDLE = "ssl/cacert.pem"
_REVISION = 1


def trusting_layers(ctx: Context, plan: Plan) -> list[Layer]:
    """For each folder with a bundle of certificates, a copy to mount over it, whose bundle links to `CA_FILE`."""
    files, made = ContainerFiles(plan), {}
    for bundle in map(
        files.resolve, (*_ROOT_BUNDLES, *(f"{one.mount_point}/{_TOOL_BUNDLE}" for one in plan.layers))
    ):
        folder, name = posixpath.split(bundle)
        holders = (one for one in plan.all_layers if bundle.startswith(f"{one.mount_point.rstrip('/')}/"))
        holder = max(holders, key=lambda one: len(one.mount_point))
        source = holder.path / posixpath.relpath(folder, holder.mount_point)
        if folder != holder.mount_point and os.path.isfile(source / name):
            key, build = digest("trust", holder.key, bundle, _REVISION), functools.partial(_copy, source, name)
            made[folder] = ensure_layer(ctx.store, key, folder, "the download proxy's certificate", build)
    return list(made.values())


def _copy(source: Path, bundle: str, tree: Path) -> None:
    shutil.copytree(source, tree, symlinks=True, dirs_exist_ok=True)
    layer_edit.link(tree, bundle, CA_FILE)
