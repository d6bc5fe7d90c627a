"""The lock: each request of a recipe, and exactly what it resolved to."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from labs.model.errors import UsageError
from labs.model.recipe import Sha256, Table, is_inside
from labs.model.recipe_file import check_format, parse_toml, read_text

LOCK_FORMAT = 1

Commit = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$(?!\n)")]
Word = Annotated[str, Meta(pattern=r"^[\w][\w.+!~:-]*$(?!\n)")]
REF_NAME = r"^refs/(?!.*(\.\.|/[./]|@\{|\.lock(/|$)))[^\x00-\x20\x7f~^:?*\[\\]+(?<![./])$(?!\n)"
RefName = Annotated[str, Meta(pattern=REF_NAME)]
HeaderName = Literal["content-disposition", "content-encoding", "x-conan-server-capabilities"]
"""The headers that change what a client makes of a reply. Others differ each time, or name a mirror."""
HEADER_VALUE = r"^(?! )[ -~]{0,1000}(?<! )$(?!\n)"
HeaderValue = Annotated[str, Meta(pattern=HEADER_VALUE)]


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
    """What one request resolved to: files, a commit, an image's digest, or a repository's refs."""

    channel: Word | None = None
    commit: Commit | None = None
    digest: Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}$(?!\n)")] | None = None
    files: tuple[LockedFile, ...] = ()
    sha256: Sha256 | None = None
    """Of the file at the key's URL. A recorded download with none is one that its server did not have."""
    type: Annotated[str, Meta(pattern=r"^[\w.+-]+/[\w.+-]+$(?!\n)")] | None = None
    """A recorded download's media type."""
    headers: dict[HeaderName, HeaderValue] = {}
    """Those that came with a recorded download."""
    head: RefName | None = None
    """A recorded repository's default branch."""
    refs: dict[RefName, Commit] = {}
    """A recorded repository's branches and tags."""

    @property
    def summary(self) -> str:
        """A few characters that tell one recording of a URL from another."""
        if self.refs:
            return f"refs {hashlib.sha256(repr(sorted(self.refs.items())).encode()).hexdigest()[:12]}"
        return self.sha256[:12] if self.sha256 else "no file"

    def version_of(self, name: str) -> str | None:
        return next((file.version for file in self.files if file.name == name), None)


class LockKey(Struct, frozen=True):
    """The key of a lock's entry, such as "linux-64 gcc=11.4 +gfortran" or "git URL REV"."""

    platform: str
    """Empty for what is the same on every platform."""
    request: str

    def __str__(self) -> str:
        return f"{self.platform} {self.request}".lstrip()

    @classmethod
    def parse(cls, key: str) -> LockKey:
        first, _, rest = key.partition(" ")
        return cls(first, rest) if re.fullmatch(r"(linux|win)-\w+", first) else cls("", key)

    @classmethod
    def of_git(cls, location: str, rev: str) -> LockKey:
        return cls("", f"git {location} {rev}")

    @classmethod
    def of_file(cls, url: str) -> LockKey:
        return cls("", f"file {url}")

    @property
    def is_recorded(self) -> bool:
        """Whether it is for what a step fetches: "download URL" or "clone URL"."""
        return not self.platform and self.kind in ("download", "clone")

    @property
    def url(self) -> str:
        """The URL in the key of a file, a download or a clone."""
        return self.request.partition(" ")[2]

    @property
    def kind(self) -> str:
        """A tool's name, or "base", "packages", "image", "rootfs", "apt", "git", "file", "download" or "clone"."""
        return self.request.partition(" ")[0].partition("=")[0]

    @property
    def git(self) -> tuple[str, str] | None:
        """The location and the revision, in a commit's key."""
        location, _, rev = self.request.removeprefix("git ").rpartition(" ")
        return (location, rev) if self.kind == "git" and not self.platform else None


class Lock(Table, frozen=True, kw_only=True):
    """Entries by their `LockKey`."""

    format: int
    entries: dict[str, Entry] = {}

    @property
    def recorded(self) -> dict[str, Entry]:
        """The entries for what the steps fetch."""
        return {key: entry for key, entry in self.entries.items() if LockKey.parse(key).is_recorded}

    @property
    def without_recorded(self) -> Lock:
        kept = {key: entry for key, entry in self.entries.items() if not LockKey.parse(key).is_recorded}
        return Lock(format=self.format, entries=kept)

    def adding(self, entries: Mapping[str, Entry]) -> Lock:
        return Lock(format=self.format, entries={**self.entries, **entries})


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
        tables = {table: fields.pop(table, {}) for table in ("headers", "refs")}
        lines += [
            "",
            f"[entries.{quoted(key)}]",
            *(f"{name} = {quoted(value)}" for name, value in fields.items()),
        ]
        if files:
            rows = (", ".join(f"{name} = {quoted(value)}" for name, value in file.items()) for file in files)
            lines += ["files = [", *(f"  {{ {row} }}," for row in rows), "]"]
        for table, values in tables.items():
            lines += [f"{table}.{quoted(name)} = {quoted(value)}" for name, value in sorted(values.items())]
    return "\n".join(lines) + "\n"
