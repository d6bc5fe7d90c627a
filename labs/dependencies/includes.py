"""The headers and stylesheets that a build's sources include."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence

_CITED = r"(?m)^(?:/src/|[./]*)([\w./+-]{1,200}):(\d{1,9}):\d+: "
_MOST_SOURCES, _MOST_DOCUMENTS = 30, 500
_MAY_NAME_DOCBOOK = re.compile(r"(?:\.xsl|\.xml|\.am|\.ac|\.in|[Mm]akefile|meson\.build|CMakeLists\.txt)$")
_DOCBOOK = re.compile(r"https?://(?:docbook\.sourceforge\.net/release|www\.oasis-open\.org/docbook)/[\w-]+/")

Read = Callable[[str], str]


def in_failing_sources(log: str, files: Sequence[str], read: Read) -> Iterator[str]:
    """What the sources with errors include, under whatever condition."""
    for text, _ in _cited(re.findall(_CITED + "error", log), files, read):
        yield from re.findall(r'#\s*include\s*[<"](\S+)[>"]', text)


def after_missing_ones(log: str, files: Sequence[str], read: Read) -> Iterator[str]:
    """A compiler stops at the first header that it lacks. These are the ones that it would have come to next."""
    for text, line in _cited(re.findall(_CITED + "fatal error", log), files, read):
        depth = 0
        for directive, name in re.findall(r"(?m)^[ \t]*#[ \t]*(\w+)[ \t]*(?:<(\S+)>)?", _after(text, line)):
            depth += directive.startswith("if") - (directive == "endif")
            if depth < 0 or (depth == 0 and directive in ("else", "elif")):
                break
            if depth == 0 and directive == "include" and name and not _is_own(name, files):
                yield name


def stylesheets(files: Sequence[str], read: Read) -> Iterator[str]:
    """The DocBook files that the project names by URL. A package's catalogue serves them with no network."""
    for path in [path for path in files if _MAY_NAME_DOCBOOK.search(path)][:_MOST_DOCUMENTS]:
        yield from _DOCBOOK.findall(read(path))


def _is_own(header: str, files: Sequence[str]) -> bool:
    """The distribution may have a copy of the project, with the same headers."""
    return any(f"/{path}".endswith((f"/{header}", f"/{header}.in")) for path in files)


def _after(text: str, line: int) -> str:
    return re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", "\n".join(text.split("\n")[line:]))


def _cited(places: list[tuple[str, str]], files: Sequence[str], read: Read) -> Iterator[tuple[str, int]]:
    """A message's path is relative to whichever folder the compiler ran in."""
    for name, line in list(dict(places).items())[:_MOST_SOURCES]:
        if matching := [path for path in files if f"/{path}".endswith(f"/{name}")]:
            yield read(min(matching, key=len)), int(line)
