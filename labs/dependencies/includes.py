"""The headers that a build's sources include."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from labs.diagnostics.facts import Place

_MOST_SOURCES = 30
_GUARD = re.compile(r"\A[^#]*#[ \t]*ifndef[ \t]+(\w+)\s+#[ \t]*define[ \t]+\1\b")

Read = Callable[[str], str]


def in_failing_sources(errors: Sequence[Place], files: Sequence[str], read: Read) -> Iterator[str]:
    """What the sources with errors include, under whatever condition."""
    for text, _ in _cited([place for place in errors if not place.is_fatal], files, read):
        yield from re.findall(r'#\s*include\s*[<"](\S+)[>"]', text)


def after_missing_ones(errors: Sequence[Place], files: Sequence[str], read: Read) -> Iterator[str]:
    """A compiler stops at the first header that it lacks. These are the ones that it would have come to next."""
    for text, line in _cited([place for place in errors if place.is_fatal], files, read):
        for name, is_bracketed in _included(_after(text, line), under_conditions=False):
            if is_bracketed and not _is_own(name, files):
                yield name


def of_source(source: str, files: Sequence[str], read: Read, *, under_conditions: bool) -> list[str]:
    """The headers from outside the project that a source includes, by itself or through the project's own."""
    by_name = defaultdict[str, list[str]](list)
    for path in files:
        by_name[posixpath.basename(path).removesuffix(".in")].append(path)
    found, reached = list[str](), [source]
    for path in reached:
        for name, is_bracketed in _included(_GUARD.sub("", _after(read(path), 0)), under_conditions):
            own = [each for each in by_name[posixpath.basename(name)] if _is_own(name, [each])]
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(path), name))
            nearest = beside if beside in own else min(own, key=lambda each: (len(each), each), default=None)
            if nearest and nearest not in reached and len(reached) < _MOST_SOURCES:
                reached.append(nearest)
            elif is_bracketed and not own and re.search(r"[./]", name):  # the C++ library's have no suffix
                found.append(name)
    return list(dict.fromkeys(found))


def _included(text: str, under_conditions: bool) -> Iterator[tuple[str, bool]]:
    """Each header that is included before the block ends in which the text starts, and whether it is in <>."""
    depth = 0
    for directive, opening, name in re.findall(r'(?m)^[ \t]*#[ \t]*(\w+)[ \t]*(?:([<"])([^\s">]+))?', text):
        depth += directive.startswith("if") - (directive == "endif")
        if depth < 0 or (depth == 0 and directive in ("else", "elif")):
            break
        if directive == "include" and name and (depth == 0 or under_conditions):
            yield name, opening == "<"


def _is_own(header: str, files: Sequence[str]) -> bool:
    """The distribution may have a copy of the project, with the same headers."""
    return any(f"/{path}".endswith((f"/{header}", f"/{header}.in")) for path in files)


def _after(text: str, line: int) -> str:
    return re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", "\n".join(text.split("\n")[line:]))


def _cited(places: list[Place], files: Sequence[str], read: Read) -> Iterator[tuple[str, int]]:
    """A message's path is relative to whichever folder the compiler ran in."""
    for name, line in list({place.file: place.line for place in places}.items())[:_MOST_SOURCES]:
        if matching := [path for path in files if f"/{path}".endswith(f"/{name}")]:
            yield read(min(matching, key=len)), line
