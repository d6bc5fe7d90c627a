"""The store's layout, and the lease through which a process keeps `gc` off what it is using."""

from __future__ import annotations

import atexit
import contextlib
import hashlib
import json
import os
import platform
import re
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from labs.model.errors import LabError
from labs.model.recipe import is_inside
from labs.store.folders import remove_tree

# On a shared file system a lock may not show on other machines, so their scratch folders go only by age.
_MACHINE = hashlib.sha256(platform.node().encode()).hexdigest()[:8] + "-"
_LEASE_NAME = re.compile(r"[0-9a-f]{8}-\w{8}")
_WEEK = 7 * 86400
_PRIVILEGE_NOT_HELD = 1314
RUN_NAME = re.compile(r"\d{20}-[0-9a-f]{12}")
_FOREIGN = "foreign.json"

CACHES = ("git", "compiler", "bundles", "file-index", "deb-packages", "incremental")
"""The folders of `cache/` whose entries are large. They count towards the cap, and `gc` removes them."""


def default_home() -> Path:
    if home := os.environ.get("LAB_HOME"):
        return Path(home).expanduser().resolve()
    import platformdirs

    return platformdirs.user_data_path("lab", appauthor=False)


def digest(*parts: object) -> str:
    """A key for plain data or structs."""
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()


def can_hold(name: str) -> bool:
    """Whether a file of this name stays inside its tree. Only to Windows do ":" and "\\" mean anything."""
    return is_inside(name if os.name == "nt" else re.sub(r"[:\\]", "_", name))


def make_link(target: str, path: Path | str) -> None:
    try:
        os.symlink(target, path)
    except OSError as error:
        if getattr(error, "winerror", None) != _PRIVILEGE_NOT_HELD:
            raise
        raise LabError("Windows does not let this user make symbolic links.", "Turn on Developer Mode.") from error


def children(folder: Path, name: re.Pattern[str]) -> list[Path]:
    """The entries of a folder, which may be missing, that have such a name."""
    return [path for path in folder.iterdir() if name.fullmatch(path.name)] if folder.is_dir() else []


class Store:
    """Everything is made in this process's own scratch folder and renamed into place when it is whole."""

    def __init__(self, home: Path) -> None:
        self.home = home
        self.downloads = home / "downloads"
        self.objects = home / "objects"
        self.layers = home / "layers"
        self.runs = home / "runs"
        self.work_trees = home / "work-trees"
        self.cache = home / "cache"
        self.live = home / "live"
        self.added: set[Path] = set()
        """What this process may have added that counts towards the cap."""
        self.is_new = False
        """Whether this process is the first to use the folder."""
        self._lease: tuple[Path, FileLock] | None = None
        self._pinned: set[str] = set()
        self._guard = threading.Lock()

    def __reduce__(self) -> tuple[type[Store], tuple[Path]]:
        return Store, (self.home,)

    def unpacked(self, sha256: str) -> Path:
        """Where the files of the package with this hash are kept."""
        return self.cache / "packages" / sha256

    def lock(self, name: str) -> FileLock:
        """A lock between processes and threads, which a kill releases."""
        return FileLock(self.home / "locks" / f"{name}.lock")

    @contextlib.contextmanager
    def gc_lock(self) -> Iterator[None]:
        """Hold the lock under which pins and leases change. It is held for moments, so it is polled often."""
        with self.lock("gc").acquire(poll_interval=0.001):
            yield

    def lease(self) -> Path:
        """This process's scratch folder. While it is held, `gc` spares every object and whatever is pinned."""
        with self._guard:
            if self._lease is None:
                try:
                    self._prepare()
                except OSError as error:
                    raise LabError(
                        f"Cannot use {self.home}: {error.strerror}.",
                        "Set LAB_HOME to a folder that you can write.",
                    ) from error
                with self.gc_lock():
                    folder = Path(tempfile.mkdtemp(prefix=_MACHINE, dir=self.live))
                    held = FileLock(folder / "held", thread_local=False)
                    held.acquire()
                    abandoned = self.claim_abandoned(folder)
                self._lease = folder, held
                atexit.register(self.close)
                remove_tree(abandoned)
            return self._lease[0]

    def _prepare(self) -> None:
        """Make the folders, for their owner alone: sources and logs may be private, and the home may be open."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        folders = (self.downloads, self.objects, self.layers, self.work_trees, self.cache)
        self.is_new = not (
            (self.live.exists() and (self.home / "locks").exists()) or children(self.runs, RUN_NAME)
        )
        if self.is_new and not (self.home / _FOREIGN).exists():
            places = (*folders, *(self.cache / kind for kind in CACHES))
            found = [path for folder in places for path in children(folder, re.compile("[0-9a-f]+|repodata"))]
            if found:
                names = sorted(path.relative_to(self.home).as_posix() for path in found)
                (self.home / _FOREIGN).write_text(json.dumps(names, indent=1), encoding="utf-8")
        for folder in (*folders, self.runs, self.live):
            folder.mkdir(mode=0o700, exist_ok=True)
            if os.name == "posix" and (mode := folder.stat().st_mode) & 0o077:
                with contextlib.suppress(PermissionError):  # a file system without modes, or another owner
                    folder.chmod(mode & ~0o077)

    def foreign(self) -> set[Path]:
        """What was in the store's folders before lab first used them, under a name like one of its own."""
        file = self.home / _FOREIGN
        return {self.home / name for name in json.loads(file.read_bytes())} if file.exists() else set()

    def leases(self) -> list[Path]:
        """The scratch folders of live and of killed processes."""
        found = []
        for folder in children(self.live, _LEASE_NAME):
            with contextlib.suppress(OSError):
                if not (names := os.listdir(folder)) or "held" in names:
                    found.append(folder)
        return found

    def close(self) -> None:
        with self._guard:
            if self._lease is not None:
                folder, held = self._lease
                self._lease, self._pinned, self.added = None, set(), set()
                for entry in folder.iterdir() if folder.exists() else ():
                    if entry.is_dir():
                        remove_tree(entry)
                    elif entry.name != "held":
                        with contextlib.suppress(OSError):
                            entry.unlink()
                held.release()
                atexit.unregister(self.close)
                remove_tree(folder)

    def claim_abandoned(self, mine: Path) -> Path:
        """Move the scratch folders of killed processes into one to remove. Needs `gc_lock`."""
        claimed = mine / "abandoned"
        for folder in self.leases():
            if folder == mine:
                continue
            with contextlib.suppress(Timeout, OSError):
                if not folder.name.startswith(_MACHINE) and time.time() - folder.stat().st_mtime < _WEEK:
                    continue
                with FileLock(folder / "held", timeout=0):
                    claimed.mkdir(exist_ok=True)
                folder.rename(claimed / folder.name)
        return claimed

    def pin(self, path: Path) -> None:
        """Keep `gc` off a download, layer or cache entry. Pin first, then look whether it is there."""
        folder, name = self.lease(), path.relative_to(self.home).as_posix()
        with self._guard:  # this process's threads queue here, since a file lock can only be polled
            if name not in self._pinned:
                with self.gc_lock(), open(folder / "pins", "a", encoding="utf-8") as pins:
                    pins.write(name + "\n")
                self._pinned.add(name)
                if not path.exists():
                    self.added.add(path)

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        folder = Path(tempfile.mkdtemp(prefix="", dir=self.lease()))
        try:
            yield folder
        finally:
            remove_tree(folder)

    def discard(self, path: Path) -> None:
        """Remove a tree so that nobody sees half of it."""
        with self.scratch() as folder, contextlib.suppress(FileNotFoundError):
            path.rename(folder / "discarded")

    def write(self, path: Path, data: bytes) -> None:
        """Replace a file in the store at once."""
        handle, staged = tempfile.mkstemp(dir=self.lease())
        with open(handle, "wb") as file:
            file.write(data)
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(staged, path)
