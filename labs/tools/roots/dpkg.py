"""Installing Debian packages into a root, at the cost of those packages alone.

Their maintainer scripts need a root to write to, but must not reach the files that it shares with others in the
store. So they get a stand-in, whose files are symbolic links into a read-only mount of the real one. Afterwards
each such link becomes a hard link.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from labs import guest
from labs.model.lock import LockedFile
from labs.model.plan import TOOLS_DIR, Layer
from labs.store.context import Context
from labs.store.home import digest
from labs.store.layers import ensure_layer, is_intact, layer_info
from labs.store.parallel import in_parallel
from labs.tools import layer_edit
from labs.tools.builder import ToolBuilder
from labs.tools.old_locks import without_helpers
from labs.tools.roots.root import settle_root

_LOWER = f"{TOOLS_DIR}/lower"
_LEFT_BEHIND = (
    *(".dockerenv", "var/log/dpkg.log", "var/log/alternatives.log", "var/cache/ldconfig/aux-cache"),
    *("var/lib/dpkg/status-old", "var/cache/debconf/templates.dat-old"),
)

Fetch = Callable[[LockedFile], Path]


def grown_root(
    ctx: Context,
    builder: ToolBuilder,
    *,
    base: Callable[[], Layer],
    base_needs: Sequence[str],
    files: Sequence[LockedFile],
    key_of: Callable[[Sequence[LockedFile]], str],
    fetch: Fetch,
    script: str,
    label: str,
) -> Layer:
    """The base with `files` installed, made from the root in the store that has the most of them and no others."""

    def build(tree: Path) -> None:
        from labs.inputs.deb_file import uncompressed

        debs = dict(zip(files, in_parallel(ctx, fetch, files), strict=True))
        start, has = _nearest(ctx, files, key_of) or (base(), set())
        added = {file: debs[file] for file in without_helpers(files) if file not in has}
        names = [file.name for file in added]
        ctx.observer.note(f"Installing {', '.join(names) if len(names) < 4 else f'{len(names)} packages'}")
        with uncompressed(ctx, added) as plain:
            install_packages(ctx, builder, start, plain, script, tree, f"make {label}")

    needs = (*base_needs, *(file.sha256 for file in files))
    return ensure_layer(ctx.store, key_of(files), "/", label, build, needs)


def _nearest(
    ctx: Context, files: Sequence[LockedFile], key_of: Callable[[Sequence[LockedFile]], str]
) -> tuple[Layer, set[LockedFile]] | None:
    found = []
    for folder in ctx.store.layers.iterdir() if ctx.store.layers.is_dir() else ():
        info = layer_info(folder)
        needs = set(info.needs if info else ())
        shared = tuple(file for file in files if file.sha256 in needs)
        if shared and key_of(shared).startswith(folder.name):
            found.append((len(shared), folder, shared))
    for _, folder, shared in sorted(found, key=lambda item: item[:2], reverse=True):
        ctx.store.pin(folder)
        if is_intact(folder):
            return Layer(key=folder.name, path=folder / "tree", mount_point="/"), set(shared)
    return None


def install_packages(
    ctx: Context,
    builder: ToolBuilder,
    start: Layer,
    debs: Mapping[LockedFile, Path],
    script: str,
    into: Path,
    doing: str,
) -> None:
    """Fill `into` with what the script makes of `start`. It finds each NAME.deb in /src/packages."""
    inputs = {f"packages/{file.name}.deb": deb for file, deb in debs.items()}
    with ctx.store.scratch() as scratch:
        _stand_in(str(start.path), str(scratch / "root"), "")
        root = Layer(key=digest("stand-in", start.key)[:32], path=scratch / "root", mount_point="/")
        lower = Layer(key=start.key, path=start.path, mount_point=_LOWER)
        builder.run_script(
            doing, guest.text("roots/quietly.sh") + script, root=(root, lower), inputs=inputs, into=into
        )
    _share_files(str(into), start.path)
    for path in _LEFT_BEHIND:
        if layer_edit.locate(into, path) == into / path:
            layer_edit.remove(into, path)
    settle_root(into)


def _stand_in(tree: str, into: str, folder: str) -> None:
    """Make a tree of links to the root's files, in which packages can be installed.

    Scripts edit the files of /etc and /var in place, so those are copies. So are the helpers in /usr/share:
    debconf takes a link there for another implementation.
    """
    os.mkdir(into + folder)
    os.chmod(into + folder, 0o755)
    is_edited = f"{folder}/".startswith(("/etc/", "/var/")) and folder != "/var/lib/dpkg/info"
    for entry in list(os.scandir(tree + folder)):
        path = f"{folder}/{entry.name}"
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), into + path)
        elif entry.is_dir():
            _stand_in(tree, into, path)
        elif is_edited or (path.startswith("/usr/share/") and entry.stat().st_mode & 0o100):
            shutil.copy2(entry.path, into + path)
        else:
            os.symlink(_LOWER + path, into + path)


def _share_files(tree: str, lower: Path) -> None:
    """A script may have written any link, so only those to a plain file that is really in `lower` count."""
    pending, real_folders = [tree], dict[str, bool]()
    while pending:
        for entry in list(os.scandir(pending.pop())):
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            elif entry.is_symlink() and (target := os.readlink(entry.path)).startswith(f"{_LOWER}/"):
                path = target.removeprefix(_LOWER)
                folder, original = path.rpartition("/")[0], f"{lower}{path}"
                if folder not in real_folders:
                    real_folders[folder] = str(layer_edit.locate(lower, folder)) == f"{lower}{folder}"
                os.unlink(entry.path)
                if real_folders[folder] and not os.path.islink(original) and os.path.isfile(original):
                    os.link(original, entry.path)
                else:
                    os.symlink(path, entry.path)
