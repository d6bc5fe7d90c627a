"""What the locks of 0.1.0 mean where the same recipe would now be resolved in another way."""

from __future__ import annotations

from collections.abc import Iterable

from labs.inputs.locker import Locker
from labs.model.lock import LockedFile, LockKey

_CHANGED_BY_A_SHARED_ROOT = {"gcc", "libstdcxx", "llvm", "packages"}


def has_default_root(locker: Locker) -> bool:
    """Whether this replays a run on the default root, which a recipe with -m32 once got."""
    kinds = _kinds(locker)
    return locker.frozen and "base" in kinds and "distro" not in kinds


def has_own_sysroot(locker: Locker) -> bool:
    """Whether the lock is from before compilers used an image's headers: it has both, and no `shared-root`."""
    images = [key for key in locker.used if LockKey.parse(key).kind in ("image", "rootfs")]
    has_image = all(image in locker.known for image in images) and not locker.updates("image")
    kinds = _kinds(locker)
    return has_image and "shared-root" not in kinds and bool(kinds & _CHANGED_BY_A_SHARED_ROOT)


def without_helpers(files: Iterable[LockedFile]) -> tuple[LockedFile, ...]:
    """Debian packages were installed with fakeroot, which was locked among them and is no part of the root."""
    return tuple(file for file in files if not file.name.startswith("helper:"))


def _kinds(locker: Locker) -> set[str]:
    return {LockKey.parse(key).kind for key in locker.known}
