"""The distribution's index of files, cut down to those that a build can ask for, as an SQLite table."""

from __future__ import annotations

import contextlib
import functools
import gzip
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from labs.model.errors import LabError
from labs.store.context import Context
from labs.store.home import digest

_REVISION = 2
_CHUNK = 2**21

# A folder, and the pattern of the files that matter under it.
_KEPT = {
    b"bin/": rb"[^/\s]+",
    b"sbin/": rb"[^/\s]+",
    b"lib/": rb"(?:[\w-]+/)?lib[^/\s]+|\S+\.pc",
    b"usr/bin/": rb"[^/\s]+",
    b"usr/sbin/": rb"[^/\s]+",
    b"usr/include/": rb"(?:[^/\s]+/){0,6}[^/\s]+",
    b"usr/lib/": rb"(?:[^/\s]+/){0,3}lib[^/\s]+\.(?:a|so[.\d]*)|(?!modules/)\S*\.(?:pc|cmake|pm|mod)"
    rb"|python3/dist-packages/(?:\w+/){0,2}__init__\.py|python3/dist-packages/\w+\.py",
    b"usr/share/": rb"(?:aclocal|pkgconfig|perl5?|wayland[\w-]*|xcb|gir-1\.0|vala|sgml|xml|dict|cmake)/\S+"
    rb"|[^/\s]+/(?:cmake/)?[^/\s]+\.cmake",
}
_PATTERNS = {top: re.compile(rb"\n(%s(?:%s))[ \t]+(\S+)(?=\n)" % (top, rest)) for top, rest in _KEPT.items()}
# Most of the index is in these, and a chunk that lies wholly in one is not searched.
_LARGE = re.compile(rb"usr/share/(?:doc|icons|man|locale|help|games|fonts|texlive|gocode|nodejs)/|usr/src/")


class Provider(Struct, frozen=True):
    path: str
    package: str


class FileIndex:
    def __init__(self, ctx: Context, contents: Sequence[Path]) -> None:
        """`contents` are the archive's `Contents` files in the store, where each is named after its hash."""
        key = digest([path.name for path in contents], _REVISION)[:32]
        self._path = ctx.store.cache / "file-index" / key
        ctx.store.pin(self._path)
        with ctx.store.lock(f"file-index-{key}"):
            if not self._path.exists():
                ctx.observer.note("Indexing the distribution's files")
                with ctx.store.scratch() as scratch:
                    _build(ctx, contents, scratch / "index")
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                    os.replace(scratch / "index", self._path)

    def named(self, name: str) -> list[Provider]:
        """The files of this name, whatever its case, in any folder."""
        rows = self._query(
            "SELECT path, packages FROM files WHERE name = ?", name.lower().encode(errors="replace")
        )
        return [
            Provider(path.decode(errors="replace"), package.rpartition("/")[2])
            for path, packages in rows
            for package in packages.decode(errors="replace").split(",")
        ]

    @functools.cached_property
    def packages(self) -> frozenset[str]:
        """The packages with a file that a build can ask for."""
        listed = b",".join(row[0] for row in self._query("SELECT DISTINCT packages FROM files"))
        return frozenset(package.rpartition("/")[2] for package in listed.decode(errors="replace").split(","))

    def _query(self, query: str, *values: object) -> list[tuple[bytes, ...]]:
        try:
            with contextlib.closing(sqlite3.connect(self._path)) as database:
                return database.execute(query, values).fetchall()
        except sqlite3.Error as error:
            self._path.unlink(missing_ok=True)
            raise LabError(f"The index of files in the store was damaged: {error}.", "Run it again.") from error


def _build(ctx: Context, contents: Sequence[Path], target: Path) -> None:
    rows = (
        (path.rpartition(b"/")[2].lower(), path, packages)
        for file in contents
        for path, packages in _kept_lines(ctx, file)
    )
    try:
        with contextlib.closing(sqlite3.connect(target)) as database:
            database.executescript("PRAGMA journal_mode = OFF; CREATE TABLE files (name, path, packages)")
            database.executemany("INSERT INTO files VALUES (?, ?, ?)", rows)
            database.execute("CREATE INDEX by_name ON files (name)")
            database.commit()
    except sqlite3.Error as error:
        raise LabError(f"Cannot write the index of files: {error}.") from error


def _kept_lines(ctx: Context, file: Path) -> Iterator[tuple[bytes, bytes]]:
    """The lines are sorted, so a chunk's first and last say which folders it holds."""
    with gzip.open(file) as lines:
        while chunk := lines.read(_CHUNK) + lines.readline():
            ctx.check_cancel()
            last = chunk[chunk.rfind(b"\n", 0, -1) + 1 :]
            if (large := _LARGE.match(chunk)) and last.startswith(large[0]):
                continue
            chunk = b"\n" + chunk
            for top, pattern in _PATTERNS.items():
                if chunk[1 : len(top) + 1] <= top <= last[: len(top)]:
                    yield from pattern.findall(chunk)
