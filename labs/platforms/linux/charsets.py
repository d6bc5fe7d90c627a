"""The default root with glibc's cache of character sets.

conda-forge's glibc ships the cache empty. Without one, each program that handles UTF-8 starts by parsing 58 KB of
settings. Only glibc's own iconvconfig can write it, and a package's program runs nowhere but in a container.
"""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path

from labs.engines.engine import Engine
from labs.engines.script import run_script
from labs.model.plan import Layer
from labs.model.recipe import Step
from labs.platforms.linux.plan import linux_plan
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer
from labs.tools import layer_edit
from labs.tools.roots.root import BASE_DIR, SYSROOT, PackageRoot

_FOLDER, _CACHE = "usr/lib64/gconv", "gconv-modules.cache"
_WRITE_CACHE = f'{BASE_DIR}/{SYSROOT}/sbin/iconvconfig --nostdlib -o "$LAB_PREFIX/{_CACHE}" /{_FOLDER}'


def with_charset_cache(ctx: Context, engine: Engine, root: PackageRoot, layers: Sequence[Layer]) -> Layer:
    """The layer to put in the place of the first of the root's `layers`."""

    def build(tree: Path) -> None:
        shutil.copytree(layers[0].path, tree, symlinks=True, dirs_exist_ok=True)
        layer_edit.remove(tree, _FOLDER)
        plan = linux_plan(layers, root.environment(), [Step(name="list the character sets", run=_WRITE_CACHE)])
        run_script(ctx, engine, plan, into=layer_edit.make_folder(tree, _FOLDER))
        for name in set(layer_edit.names(root.base.path, f"{SYSROOT}/{_FOLDER}")) - {_CACHE}:
            layer_edit.link(tree, f"{_FOLDER}/{name}", f"{BASE_DIR}/{SYSROOT}/{_FOLDER}/{name}")

    return ensure_layer(ctx.store, digest("root with character sets", layers[0].key), "/", "the root", build)
