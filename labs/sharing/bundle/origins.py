"""Where a recipe's inputs come from."""

from __future__ import annotations

import re

from labs.inputs.access import local_path
from labs.model.lock import Entry, Lock, LockedFile
from labs.model.recipe import Recipe, Source

_FREE_CHANNELS = ("conda-forge", "pypi", "rootfs", "registry", "daemon", "apt")
_VENDORS_OWN = re.compile(r"(?i)\.(run|exe|msi|vsix|cab)$")


def is_local(source: Source) -> bool:
    """Whether only the sender's own disk has it."""
    if source.is_archive:
        return bool(source.url) and local_path(source.url or "") is not None
    return source.git is None or local_path(source.git) is not None


def has_local_rootfs(recipe: Recipe) -> bool:
    return bool(recipe.container.rootfs) and local_path(recipe.container.rootfs or "") is not None


def registry_of(image: str) -> str | None:
    """An image's registry. None for a name that the default registry serves."""
    first, slash, _ = image.partition("/")
    return first if slash and (first == "localhost" or re.search("[.:A-Z]", first)) else None


def named_downloads(recipe: Recipe, lock: Lock) -> set[str]:
    """The sha256 of each file that a run fetches."""
    archives = {source.sha256 for source in recipe.sources.values() if source.sha256}
    recorded = {entry.sha256 for entry in lock.recorded.values() if entry.sha256}
    return archives | recorded | {file.sha256 for entry in lock.entries.values() for file in entry.files}


def may_redistribute(recipe: Recipe, entry: Entry, file: LockedFile) -> bool:
    """What comes from a vendor's own site comes under its licence, as does any Windows image."""
    channel = (entry.channel or "").partition(":")[0]
    is_windows_image = recipe.platform.is_windows and channel in ("registry", "daemon")
    return channel in _FREE_CHANNELS and not is_windows_image and not _VENDORS_OWN.search(file.file)
