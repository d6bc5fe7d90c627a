"""From a path in the container to the user's own file, so that an editor or a pull request can show it."""

from __future__ import annotations

import contextlib
import functools
import os
import posixpath
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from labs.inputs.access import repository_around
from labs.model.errors import LabError
from labs.model.findings import Diagnostic
from labs.model.recipe import Recipe
from labs.model.snapshot import Snapshot
from labs.store import runs, trees
from labs.store.home import Store

_WORK_TREE = r"(?:/src/|[Cc]:[/\\]src[/\\])"
_IN_OUTPUT = re.compile(rf"""(?<![\w./\\-]){_WORK_TREE}[^:\n"(]{{1,500}}(?=:\d|\(\d|", line \d)""")


def here() -> Path | None:
    """The current folder, from which a terminal or an editor reads a path. None if it has been removed."""
    with contextlib.suppress(OSError):
        return Path.cwd()
    return None


class Places:
    def __init__(self, recipe: Recipe, folder: Path | None, base: Path | None = None) -> None:
        """`folder` is the recipe's. Paths are given from `base`, or else from the top of their repository."""
        self.base = base
        # Deepest first, since an input takes the place of what the source has there.
        self.folders = {
            posixpath.normpath(f"/{dest}").rstrip("/") + "/": (
                Path(folder or "", source.path.replace("\\", "/"), source.subdir).resolve()
                if source.path is not None and not source.rev and (folder or os.path.isabs(source.path))
                else None
            )
            for dest, source in sorted(recipe.sources.items(), reverse=True)
        }

    def of(self, inside: str) -> str | None:
        """The user's name for a file of the work tree. None for one that was fetched, or made by the build."""
        path = posixpath.normpath("/" + inside.replace("\\", "/"))
        dest, folder = next((pair for pair in self.folders.items() if path.startswith(pair[0])), ("", None))
        if folder is None or not os.path.isfile(file := folder / path[len(dest) :]):
            return None
        top = repository_around(folder) or folder
        base = self.base or top
        if not (base.is_relative_to(top) or file.is_relative_to(base)):
            return str(file)
        return Path(os.path.relpath(file, base)).as_posix()

    def in_output(self, text: str) -> str:
        """The text with each /src/FILE:LINE in it named as the user would."""
        return _IN_OUTPUT.sub(lambda found: self.of(re.sub(_WORK_TREE, "", found[0], count=1)) or found[0], text)


class RunPlaces(Places):
    """Places that also use a run's list of files, for a path that is relative to some build folder."""

    def __init__(self, store: Store, run: Snapshot, base: Path | None = None) -> None:
        super().__init__(run.recipe, None if run.bundle else runs.recipe_folder(store, run), base)
        self.store, self.run = store, run

    def errors(self, errors: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
        return tuple(replace(error, file=self.file(error) or error.file) for error in errors)

    def file(self, error: Diagnostic) -> str | None:
        if not error.file or not any(self.folders.values()):
            return None
        if inside := re.match(_WORK_TREE, error.file):
            return self.of(error.file[inside.end() :])
        if re.match(r"[/\\]|[A-Za-z]:", error.file):
            return None
        written = error.file.replace("\\", "/")
        ending = "/" + re.sub(r"^(\.\./)+", "", posixpath.normpath(written))
        fitting = {path for path in self._files if path.endswith(ending)}
        if len(fitting) > 1:  # then only the folder that the compiler ran in can tell
            folders = [command.folder for command in self.run.failed_commands] or ["/src"]
            fitting &= {posixpath.normpath(f"{folder}/{written}").removeprefix("/src") for folder in folders}
        return self.of(fitting.pop()[1:]) if len(fitting) == 1 else None

    @functools.cached_property
    def _files(self) -> list[str]:
        found = []
        for record in self.run.sources:
            with contextlib.suppress(LabError):
                entries = trees.load_tree(self.store, record.tree)
                found += [posixpath.join("/", record.dest, entry.path) for entry in entries]
        return found
