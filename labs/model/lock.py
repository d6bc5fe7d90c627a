"""The lock: each request of a recipe, and exactly what it resolved to."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from labs.model.errors import UsageError
from labs.model.recipe import Sha256, Table, is_inside
from labs.model.recipe_file import check_format, parse_toml, read_text

LOCK_FORMAT = 1

Commit = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$(?!\n)")]
Word = Annotated[str, Meta(pattern=r"^[\w][\w.+!~:-]*$(?!\n)")]


class LockedFile(Table, frozen=True, kw_only=True):
    """A package or installer. `file` is relative to its channel or archive, so any mirror can serve it."""

    name: Word
    version: Word
    file: Annotated[str, Meta(pattern=r"^[\w][\w.+!~:%/-]*$(?!\n)")]
    sha256: Sha256

    def __post_init__(self) -> None:
        if not is_inside(self.file):
            raise ValueError(f"{self.file!r} leaves its channel")


class Entry(Table, frozen=True, kw_only=True):
    """What one request resolved to: files, a commit, or an image's digest."""

    channel: Word | None = None
    commit: Commit | None = None
    digest: Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}$(?!\n)")] | None = None
    files: tuple[LockedFile, ...] = ()

    def version_of(self, name: str) -> str | None:
        return next((file.version for file in self.files if file.name == name), None)


class Lock(Table, frozen=True, kw_only=True):
    """Entries by platform and request, such as "linux-64 gcc=11.4" or "git URL REV"."""

    format: int
    entries: dict[str, Entry] = {}


EMPTY_LOCK = Lock(format=LOCK_FORMAT)


def read_lock(path: Path) -> Lock:
    if not path.exists():
        return EMPTY_LOCK
    data = parse_toml(read_text(path), str(path))
    check_format(data, LOCK_FORMAT, str(path))
    try:
        return msgspec.convert(data, Lock)
    except msgspec.ValidationError as error:
        raise UsageError(
            f"{path} is not a valid lock: {error}", "Delete it to resolve the recipe again."
        ) from error


def lock_text(lock: Lock) -> str:
    """TOML with a line for each file, so that a change of package is a change of one line."""

    def quoted(text: str) -> str:
        return msgspec.json.encode(text).decode()

    lines = ["# Written by lab. Commit it; change it with `lab lock --update`.", f"format = {lock.format}"]
    for key, entry in sorted(lock.entries.items()):
        fields = msgspec.to_builtins(entry)
        files = fields.pop("files", ())
        lines += [
            "",
            f"[entries.{quoted(key)}]",
            *(f"{name} = {quoted(value)}" for name, value in fields.items()),
        ]
        if files:
            rows = (", ".join(f"{name} = {quoted(value)}" for name, value in file.items()) for file in files)
            lines += ["files = [", *(f"  {{ {row} }}," for row in rows), "]"]
    return "\n".join(lines) + "\n"
