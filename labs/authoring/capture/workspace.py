"""The user's source folder, apart from what builds on their machine have left in it."""

from __future__ import annotations

import glob
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from labs.buildsystems.known import configured_in, is_top_file
from labs.buildsystems.system import Configured
from labs.inputs.access import repository_around
from labs.inputs.git import GitError, Repository
from labs.model.errors import UsageError
from labs.model.plan import SOURCE_DIR
from labs.store import trees
from labs.store.context import Context

_OBJECTS = (".o", ".os", ".lo", ".gch", ".pch", ".pyc")
_OUTSIDE = "build-lab"


class Workspace(Struct, frozen=True):
    here: Path
    root: Path
    configured: Configured | None

    @classmethod
    def around(cls, here: Path, words: Sequence[str]) -> Workspace:
        """The repository, else the source that a build folder or the command names, else this folder."""
        configured = _find_configured(here, words)
        named = ((here / word).resolve() for word in words if word.startswith(".."))
        places = (path if path.is_dir() else path.parent for path in named)
        start = configured.source if configured else next(filter(_has_build_file, places), here)
        repository = repository_around(start)
        root = repository if repository and repository != Path.home().resolve() else start.resolve()
        if root == Path.home().resolve() or root == root.parent:
            raise UsageError(
                f"All of {root} would be taken for the project's source.",
                "Run `lab capture` in the project's own folder.",
            )
        return cls(here, root, configured)

    @property
    def build_folder(self) -> Path:
        return self.configured.folder if self.configured else self.here

    def relative(self, path: Path) -> str | None:
        """Where a path is in the work tree. A build folder outside the source is given a place in it."""
        if path.is_relative_to(self.root):
            return path.relative_to(self.root).as_posix()
        if path.is_relative_to(self.build_folder):
            return posixpath.normpath(f"{_OUTSIDE}/{path.relative_to(self.build_folder).as_posix()}")
        return None

    def translated(self, word: str) -> str:
        """An argument or a value, with the paths that it will have in the container."""
        if word.startswith("..") and not all(
            path.is_relative_to(self.root) for path in (self.here, (self.here / word).resolve())
        ):
            word = str((self.here / word).resolve())
        for folder in (self.root, self.build_folder):
            place = posixpath.normpath(f"{SOURCE_DIR}/{self.relative(folder)}")
            word = re.sub(rf"{re.escape(str(folder))}(?![\w.-])", place, word)
        return word

    def unversioned(self, ctx: Context) -> set[str]:
        """The files that a run would read although git does not track them: without git, all."""
        with suppress(GitError, FileNotFoundError):
            if (self.root / ".git").exists():
                listed = Repository(ctx, self.root).git("ls-files", "-z", "--others", "--exclude-standard")
                return {path.rstrip("/") for path in listed.split("\0") if path}
        return set(trees.walk(self.root, skip=[ctx.store.home]))

    def products(self, paths: Collection[str]) -> set[str]:
        """What earlier builds made. Left in, it would pass for up to date, and never be built in the container."""
        folder = self.relative(self.build_folder) if self.configured else None
        is_apart = self.configured and not self.configured.source.is_relative_to(self.build_folder)
        objects = {path for path in paths if path.endswith(_OBJECTS)}
        found = {path for path in paths if is_apart and f"{path}/".startswith(f"{folder}/")} | objects
        found |= {path for path in paths if path.endswith(".d") and f"{path[:-2]}.o" in objects}
        for path in set(paths) - found:
            # With no object file about, a library is more likely one that came with the source.
            is_library = bool(re.search(r"\.(?:l?a|so[.\d]*)$", path))
            if bool(objects) if is_library else "." not in posixpath.basename(path) and _is_elf(self.root / path):
                found.add(path)
        return found


def exclusions(unwanted: Collection[str], kept: Iterable[str]) -> list[str]:
    """Few patterns that cover `unwanted` and nothing that is `kept`."""
    kept = set(kept)
    folders = {str(parent) for path in kept for parent in Path(path).parents}
    suffixes = {posixpath.splitext(path)[1] for path in kept}
    patterns = set()
    for path in unwanted:
        top = next(
            (str(parent) for parent in reversed(Path(path).parents[:-1]) if str(parent) not in folders), path
        )
        suffix = posixpath.splitext(top)[1]
        patterns.add(f"*{suffix}" if suffix in (*_OBJECTS, ".d") and suffix not in suffixes else glob.escape(top))
    return sorted(patterns)


def _find_configured(here: Path, words: Sequence[str]) -> Configured | None:
    """The build folder that the command runs in or names, or one above such a folder."""
    for place in (*(here / word for word in words if word and word[0] != "-" and len(word) < 200), here):
        with suppress(OSError, ValueError):
            place = place.resolve()
            for folder in (place, *place.parents[:4]) if place.exists() and place != here.parent else ():
                if found := configured_in(folder):
                    return found
    return None


def _has_build_file(folder: Path) -> bool:
    return any(is_top_file(path.name) and path.is_file() for path in folder.glob("*"))


def _is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK | os.X_OK):
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"
