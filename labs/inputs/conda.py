"""Layers of conda-forge packages."""

from __future__ import annotations

import difflib
import os
import platform
import re
import threading
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import msgspec

from labs.inputs import conda_client
from labs.inputs.condarc import conda_mirror
from labs.inputs.download import fetch
from labs.model.distros import distro_with, packaged_series
from labs.model.errors import LabError, UsageError
from labs.model.lock import Entry, LockedFile
from labs.model.plan import Layer
from labs.model.platform import LINUX, Platform, host_platform
from labs.model.versions import major, nearest, newest_match
from labs.store import cache, layers
from labs.store.context import Context
from labs.store.folders import remove_tree
from labs.store.home import digest
from labs.store.parallel import in_parallel

GLIBC = "2.39"
"""The run-time glibc of the default root."""

_LOCALE_ARCHIVE = re.compile(r"/locale/locale-archive[.\w]*$")
_unpacking = threading.Semaphore(min(8, os.cpu_count() or 1))  # each takes a process
_asking_for_url = threading.Lock()  # or each download would start a process to ask


def sysroot_packages(platform: Platform = LINUX) -> tuple[str, str]:
    """glibc's, and that of the kernel's headers."""
    return f"sysroot_{platform.conda}", f"kernel-headers_{platform.conda}"


def available(ctx: Context, package: str, platform: Platform = LINUX, *, fresh: bool = False) -> list[str]:
    """The versions that the channel lists, oldest first."""
    if "+" in package:  # as in g++, a name that only apt can have
        return []
    key = digest(package, platform.conda, conda_mirror(ctx.settings))
    last = cache.get(ctx.store, "versions", key, tuple[float, list[str]])
    if last and (ctx.offline or (not fresh and time.time() - last[0] < 600)):
        return last[1]
    ctx.require_network(f"the versions of {package}")
    failure = "Cannot read conda-forge's index"
    versions: list[str] = conda_client.call(ctx, failure, "versions", package=package, subdir=platform.conda)
    cache.put(ctx.store, "versions", key, (time.time(), versions))
    return versions


def choose(ctx: Context, name: str, package: str, request: str, platform: Platform = LINUX) -> str:
    """The newest version that answers the request. No other is ever put in its place."""
    if request.lower() in ("latest", "newest"):
        raise UsageError(f"{request!r} is not a version of {name}.", 'Write "*" for the newest.')
    versions = available(ctx, package, platform, fresh=True)
    if not versions and platform != LINUX and available(ctx, package):
        raise LabError(f"conda-forge has no {name} for {platform.cpu.debian}.")
    if not versions:
        like = difflib.get_close_matches(name, _OFTEN_ASKED, n=1, cutoff=0.75)
        raise UsageError(
            f"{name!r} is neither a tool of lab's nor a package of conda-forge.",
            f"Did you mean {like[0]!r}?" if like else "Check its spelling. A package of Debian's goes in `apt`.",
        )
    if chosen := newest_match(request, versions):
        return chosen
    near = nearest(request.removeprefix("=="), versions)
    series, fix = major(request.removeprefix("==")), "or use a mirror that has it."
    if str(series) in packaged_series(name) and series not in map(major, versions):
        package, distro = f"{'g++' if name == 'gcc' else name}-{series}", distro_with(name, series).name
        fix = f"or take Debian's: `--set {name}.apt={package} --set distro={distro}`."
    raise LabError(
        f"The channel has no {name} {request.removeprefix('==')}. The nearest are {', '.join(near)}.",
        f"Choose one, as in `--set {name}={near[0] if len(near) < 3 else near[1]}`, {fix}",
    )


def solve(
    ctx: Context,
    label: str,
    specs: Sequence[str],
    *,
    wishes: Sequence[Sequence[str]] = (),
    is_holding: bool = False,
    without: Collection[str] = (),
    glibc: str = GLIBC,
    platform: Platform = LINUX,
) -> Entry:
    """Lock `specs`. See the worker for `wishes`; packages named in `without` come from another layer."""
    ctx.require_network(f"a solution for {label}")
    ctx.observer.doing(f"Resolving {label}")
    failure = f"{label} cannot be installed"
    found = conda_client.call(
        ctx,
        failure,
        "solve",
        specs=specs,
        wishes=wishes,
        subdir=platform.conda,
        glibc=glibc,
        is_holding=is_holding,
    )
    try:
        files = msgspec.convert([file for file in found if file["name"] not in without], list[LockedFile])
    except msgspec.ValidationError as error:
        raise LabError(f"{failure}: the channel lists a package without a sha256, or with an odd name.") from error
    return Entry(channel="conda-forge", files=tuple(sorted(files, key=lambda file: file.name)))


_OFTEN_ASKED = ("gcc", "clang", "cuda", "llvm", "cmake", "ninja", "meson", "python")


def channel_url(ctx: Context) -> str:
    with _asking_for_url:
        url = conda_mirror(ctx.settings) or cache.get(ctx.store, "channel", "default", str)
        if not url:
            url = str(conda_client.call(ctx, "Cannot find conda-forge", "url"))
            cache.put(ctx.store, "channel", "default", url)
    return url.rstrip("/")


def fetch_package(ctx: Context, file: LockedFile) -> Path:
    from labs.inputs.conda_vetting import vetted

    name = file.file.rpartition("/")[2]
    return vetted(ctx, file, lambda: fetch(ctx, file.sha256, name, lambda: [f"{channel_url(ctx)}/{file.file}"]))


def _unpacked(ctx: Context, file: LockedFile) -> Path:
    """The package's files, which every layer that has it links to."""
    archive, folder = fetch_package(ctx, file), ctx.store.unpacked(file.sha256)
    with ctx.store.lock(f"unpack-{file.sha256[:32]}"):
        if not folder.exists():
            with _unpacking, ctx.store.scratch() as scratch:
                ctx.check_cancel()
                folder.parent.mkdir(parents=True, exist_ok=True)
                if file.name.startswith("sysroot_") and file.file.endswith(".conda"):
                    _without_locales(ctx, archive, scratch).rename(folder)
                else:
                    conda_client.extract(ctx, file, archive, scratch).rename(folder)
    return folder


def _without_locales(ctx: Context, archive: Path, scratch: Path) -> Path:
    """Unpack a glibc. Nine tenths of its bytes are archives of locales, which no container is given."""
    import zipfile

    from labs.store.unpack import unpack_tar

    with zipfile.ZipFile(archive) as outer:
        for part in ("pkg", "info"):  # apart, so that nothing is written through the other's links
            with outer.open(next(name for name in outer.namelist() if name.startswith(f"{part}-"))) as inner:
                unpack_tar(inner, scratch / part, without=_LOCALE_ARCHIVE.search)
    root = scratch / "pkg"
    ctx.store.discard(root / "info")
    (scratch / "info/info").rename(root / "info")
    listed = msgspec.json.decode((root / "info/paths.json").read_bytes())
    listed["paths"] = [file for file in listed["paths"] if not _LOCALE_ARCHIVE.search(file["_path"])]
    (root / "info/paths.json").write_bytes(msgspec.json.encode(listed))
    return root


def install(ctx: Context, entry: Entry, tree: Path, prefix: str) -> None:
    """Unpack an entry's packages into `tree`, to be used at `prefix`. No script of theirs is run."""
    subdirs = (file.file.partition("/")[0] for file in entry.files)
    subdir = next((name for name in subdirs if name.startswith("linux-")), LINUX.conda)
    # glibc and the compilers take longest to unpack, so they start first.
    in_order = sorted(
        entry.files, key=lambda file: not (file.name.startswith("sysroot_") or "_impl_" in file.name)
    )
    folders = dict(zip(in_order, in_parallel(ctx, lambda file: _unpacked(ctx, file), in_order), strict=True))
    files = [{**msgspec.to_builtins(file), "folder": str(folders[file])} for file in entry.files]
    with ctx.store.scratch() as scratch:
        places = {"cache": str(scratch), "tree": str(tree), "prefix": prefix}
        try:
            conda_client.call(ctx, "Cannot install the packages", "install", files=files, subdir=subdir, **places)
        except LabError:
            for folder in folders.values():  # one may be damaged
                ctx.store.discard(folder)
            raise
    remove_tree(tree / "conda-meta")  # it names this machine's paths


class Description(msgspec.Struct):
    depends: list[str]
    """The names of the packages that it needs."""
    paths: list[str]


def descriptions(ctx: Context, entry: Entry) -> dict[str, Description]:
    """What each of an entry's packages says of itself, by name."""
    from labs.inputs.conda_vetting import listed_paths

    found = {}
    for file in entry.files:
        info = _unpacked(ctx, file) / "info"
        needs = msgspec.json.decode((info / "index.json").read_bytes()).get("depends", ())
        found[file.name] = Description([need.split()[0] for need in needs], listed_paths(info))
    return found


def layer(
    ctx: Context, entry: Entry, mount_point: str, label: str, finish: Callable[[Path], None], revision: object
) -> Layer:
    """The layer of these packages. `revision` stands for what `finish` does to them."""

    def build(tree: Path) -> None:
        ctx.observer.note(f"Installing {label}")
        install(ctx, entry, tree, mount_point)
        finish(tree)

    needs = tuple(file.sha256 for file in entry.files)
    return layers.ensure_layer(
        ctx.store, digest("conda", entry, mount_point, revision), mount_point, label, build, needs
    )


def host_program(ctx: Context, package: str, program: str) -> str:
    """The path of a program for lab itself to run, fetched from the channel.

    It runs outside any container, so no recipe, lock or bundle has a say in which files it is made of.
    """
    host = host_platform()
    if host is None:
        raise LabError(f"This needs {program}, which is not installed.", f"Install {package}.")
    key = digest("host", package, host.conda, str(ctx.store.home))
    prefix = ctx.store.layers / key[:32] / "tree"

    def build(tree: Path) -> None:
        glibc = platform.libc_ver()[1] or "2.17"
        install(ctx, solve(ctx, package, [package], glibc=glibc, platform=host), tree, str(prefix))

    return str(
        layers.ensure_layer(ctx.store, key, str(prefix), f"{package} for the host", build).path / "bin" / program
    )
