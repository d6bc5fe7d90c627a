"""Finding files in a finished work tree, whose links must not lead to the host's own."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from labs.model.plan import SOURCE_DIR

_MOST_LINKS = 40


def find(root: Path, pattern: str, *, ignore_case: bool = False) -> dict[str, Path]:
    """The files that match, by their path in the tree. `**` spans folders, and a folder means all in it."""
    return dict(sorted(_matches(root, _parts(pattern), str.lower if ignore_case else str)))


def covers(pattern: str, path: str, *, ignore_case: bool = False) -> bool:
    """Whether `find` would give this path for the pattern."""
    fold = str.lower if ignore_case else str
    names, reached = fold(path).split("/"), {0}
    for part in _parts(fold(pattern)):
        if part == "**":
            reached = set(range(min(reached, default=len(names) + 1), len(names) + 1))
        else:
            left = ((at, names[at]) for at in reached if at < len(names))
            reached = {at + 1 for at, name in left if name == part or fnmatch.fnmatchcase(name, part)}
    return bool(reached)


def _parts(pattern: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", pattern) if part not in ("", ".")]


def _matches(root: Path, pattern: list[str], fold: Callable[[str], str]) -> Iterator[tuple[str, Path]]:
    """The paths that match a pattern. It does not recurse, since a build's folders may be nested too deep."""
    pending = [("", str(root), pattern)]
    while pending:
        at, real, parts = pending.pop()
        if not os.path.isdir(real):
            if os.path.isfile(real) and parts in ([], ["**"]):
                yield at[1:], Path(real)
            continue
        first, rest = (parts[0], parts[1:]) if parts else ("**", [])
        if first == "**" and rest:
            pending.append((at, real, rest))
        for name in os.listdir(real):
            if first != "**" and name != first and not fnmatch.fnmatchcase(fold(name), fold(first)):
                continue
            shown, child = f"{at}/{name}", os.path.join(real, name)
            if not os.path.islink(child):
                pending.append((shown, child, ["**", *rest] if first == "**" else rest))
            elif (target := _resolved(root, shown.split("/"))) and (first != "**" or target.is_file()):
                pending.append((shown, str(target), rest))


def _resolved(root: Path, parts: list[str]) -> Path | None:
    """Where the path leads as the container saw it, or None if that is outside the work tree."""
    done: list[str] = []
    pending, links = parts[::-1], 0
    while pending:
        part = pending.pop()
        if part == "..":
            if not done:
                return None
            done.pop()
        elif part not in ("", "."):
            path = root.joinpath(*done, part)
            if not os.path.islink(path):
                done.append(part)
                continue
            target, links = os.readlink(path), links + 1
            if links > _MOST_LINKS or (os.path.isabs(target) and not f"{target}/".startswith(f"{SOURCE_DIR}/")):
                return None
            if os.path.isabs(target):
                done, target = [], target[len(SOURCE_DIR) :]
            pending += re.split(r"[/\\]" if os.name == "nt" else "/", target)[::-1]
    return root.joinpath(*done)
