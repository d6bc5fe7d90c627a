"""Windows tools that are unpacked into layers. Wine mounts the layer, and a Windows image gets a copy."""

from __future__ import annotations

import os
import shutil
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import ClassVar, Protocol

from labs.inputs.download import fetch
from labs.inputs.locker import DAY, Locker, incomplete
from labs.model.errors import LabError
from labs.model.lock import Entry, LockedFile
from labs.model.plan import TOOLS_DIR, Layer
from labs.model.versions import matches
from labs.store.context import Context
from labs.store.home import can_hold, digest
from labs.store.layers import ensure_layer
from labs.store.parallel import in_parallel
from labs.tools.windows.tool import WindowsTool

Downloads = Mapping[LockedFile, Path]


class RunScript(Protocol):
    def __call__(self, label: str, script: str, inputs: Mapping[str, Path], into: Path) -> None:
        """Run bash in a Linux container with Wine, on copies of `inputs`. Its $LAB_PREFIX fills `into`."""


class UnpackedTool(WindowsTool):
    definition = "unpacked"
    server: ClassVar[str]
    """What a locked file's path is relative to."""
    revision: ClassVar[object] = 1
    """Change it when `unpack` changes."""

    def pin(self, ctx: Context) -> Entry:
        """Find the files that answer the request."""
        raise NotImplementedError

    def locked_version(self, entry: Entry) -> str:
        return entry.files[0].version

    def unpack(self, downloads: Downloads, tree: CaselessTree, run: RunScript | None) -> None:
        """Unpack the downloads into the tree. `run` is None for a Windows container."""
        raise NotImplementedError

    @property
    def parts(self) -> list[str]:
        """For `--dry-run`: the files that `pin` would look for."""
        return [str(self)]

    def resolve(self, ctx: Context, locker: Locker) -> None:
        self.adopt(locker.entry(self.request, lambda: self.pin(ctx), names=[self.name], fresh_for=DAY))

    def adopt(self, entry: Entry) -> None:
        if not entry.files or not matches(self.spec.version, version := self.locked_version(entry)):
            raise incomplete(self.request)
        self.version, self.entry = version, entry

    def origin(self, file: LockedFile) -> str:
        return f"{self.server}/{file.file}"

    def download(self, ctx: Context, file: LockedFile) -> Path:
        return fetch(ctx, file.sha256, file.file.rpartition("/")[2], lambda: [self.origin(file)])

    def downloads(self) -> list[tuple[str, str | None]]:
        if self.entry is None:
            return [(part, None) for part in self.parts]
        return [(self.origin(file), file.sha256) for file in self.entry.files]

    def arguments(self) -> dict[str, str]:
        return {"FOLDER": self.folder.replace("\\", "/")}

    @property
    def key(self) -> str:
        """Stands for the layer's content."""
        return digest("windows", self.name, self.entry and self.entry.files, self.revision)

    def install(self, ctx: Context, run: RunScript | None = None) -> Layer:
        files = self.entry.files if self.entry else ()

        def build(tree: Path) -> None:
            ctx.observer.note(f"Installing {self}")
            paths = in_parallel(ctx, lambda file: self.download(ctx, file), files)
            self.unpack(dict(zip(files, paths, strict=True)), CaselessTree(tree), run)

        needs = tuple(file.sha256 for file in files)
        place = f"{TOOLS_DIR}/{self.name}"
        return ensure_layer(ctx.store, self.key, place, str(self), build, needs, needs_case=False)


class CaselessTree:
    """A folder being filled as Windows would fill it: names that differ only in case are one. It has no links."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._spelt: dict[str, Path] = {"": root}

    def place(self, name: str) -> Path:
        """Where a file goes. Its folders are made, and keep the first spelling that they were given."""
        if name.lower() not in self._spelt:
            if not can_hold(name):
                raise LabError(f"A package holds the path {name!r}, which leaves its folder.")
            above, _, last = name.rpartition("/")
            folder = self.place(above)
            folder.mkdir(exist_ok=True)
            self._spelt[name.lower()] = folder / last
        return self._spelt[name.lower()]

    def files(self) -> dict[str, Path]:
        """The files, by their paths in lower case."""
        return {name: path for name, path in sorted(self._spelt.items()) if path.is_file()}

    def unzip(self, archive: Path, rename: Callable[[str], str | None]) -> None:
        """Unpack each file under the name that `rename` gives it, and leave out those that get none."""
        from labs.store.unpack import UNREADABLE

        try:
            with zipfile.ZipFile(archive) as opened:
                for member in opened.infolist():
                    if not member.is_dir() and (name := rename(member.filename.replace("\\", "/"))):
                        with opened.open(member) as content, open(self.place(name), "wb") as file:
                            shutil.copyfileobj(content, file, 2**20)
        except UNREADABLE as error:
            raise LabError(f"The archive cannot be read: {error}.") from error

    def take(self, folder: Path, rename: Callable[[str], str | None]) -> None:
        """Move the plain files of a folder into the tree."""
        for above, _, names in sorted(os.walk(folder)):
            for path in (Path(above, name) for name in sorted(names)):
                if not path.is_symlink() and (name := rename(path.relative_to(folder).as_posix())):
                    path.replace(self.place(name))

    def write_batch(self, name: str, lines: list[str]) -> None:
        self.place(name).write_bytes("".join(f"@{line}\r\n" for line in lines).encode())


def below(start: str, name: str) -> str | None:
    """What follows `start` in the name, whatever its case."""
    return name[len(start) :] if name.lower().startswith(start.lower()) else None
