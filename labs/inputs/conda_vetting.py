"""Looking over a package that may not be the channel's, such as one from a bundle.

rattler installs whatever paths a package lists, through `..` and through links. That would let a stranger's
package write on the host, and bring the host's files into a container.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from labs.inputs import conda_client
from labs.inputs.download import download_path
from labs.model.errors import UsageError
from labs.model.lock import LockedFile
from labs.model.recipe import is_inside
from labs.store import cache
from labs.store.context import Context


class _Listed(msgspec.Struct):
    path: str = msgspec.field(name="_path")


class _Paths(msgspec.Struct):
    paths: list[_Listed]


class _Python(msgspec.Struct):
    entry_points: list[str] | None = None


class _Linking(msgspec.Struct):
    noarch: _Python | None = None


def vetted(ctx: Context, file: LockedFile, fetch: Callable[[], Path]) -> Path:
    """What `fetch` gives, if that comes whole from the channel now, or installs only what it holds."""
    is_new = not any(download_path(ctx, file.sha256 + ending).exists() for ending in ("", ".part"))
    archive, key = fetch(), f"{file.sha256}{Path(file.file).suffix}"
    if cache.get(ctx.store, "vetted", key, bool):
        return archive
    if not (is_new and re.fullmatch(r"[\w-]+/[^/%]+", file.file)):
        with ctx.store.scratch() as scratch:
            for problem in _problems(conda_client.extract(ctx, file, archive, scratch)):
                raise UsageError(f"The package {file.name} is refused: {problem}.")
    cache.put(ctx.store, "vetted", key, True)
    return archive


def _problems(root: Path) -> Iterator[str]:
    links = set()
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in (*folders, *files)):
            if path.is_symlink():
                links.add(path.relative_to(root))
                if not _stays_inside(path.relative_to(root), os.readlink(path)):
                    yield f"its link {path.relative_to(root)} leads outside it"
    try:
        listed, programs = listed_paths(root / "info"), _entry_points(root / "info/link.json")
    except (OSError, msgspec.DecodeError, ValueError, RecursionError):
        yield "its list of files cannot be read"
        return
    for name in listed:
        if not is_inside(name) or links.intersection(Path(name).parents):
            yield f"it lists {name!r}, which is outside it or behind a link"
    for program in programs:
        if not re.match(r"\s*\w[\w.+-]*\s*=", program):
            yield f"its entry point {program!r} is not a plain name"


def _stays_inside(link: Path, target: str) -> bool:
    """Whether a link stays in the package. `..` may only come first: after another link it leads anywhere."""
    parts = Path(target).parts
    ups = parts.count("..")
    return not os.path.isabs(target) and ups < len(link.parts) and parts[:ups] == ("..",) * ups


def listed_paths(info: Path) -> list[str]:
    if (info / "paths.json").exists():
        return [item.path for item in msgspec.json.decode((info / "paths.json").read_bytes(), type=_Paths).paths]
    return (info / "files").read_text(encoding="utf-8").split("\n")


def _entry_points(file: Path) -> list[str]:
    noarch = msgspec.json.decode(file.read_bytes(), type=_Linking).noarch if file.exists() else None
    return (noarch.entry_points if noarch else None) or []
