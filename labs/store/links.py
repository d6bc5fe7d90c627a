"""Following the links of a root file system as a container would, never out of it."""

from __future__ import annotations

import os
from pathlib import Path

from labs.model.recipe import is_inside

_MOST_LINKS = 40


def locate(tree: Path, path: str) -> Path | None:
    """What `path` is in a container whose root is `tree`, with no link left in it. None if it is not there."""
    found: list[str] = []
    pending, links = path.split("/"), 0
    while pending:
        name = pending.pop(0)
        if name == "..":
            del found[-1:]
        elif not is_inside(name) or links > _MOST_LINKS:
            return None
        elif name not in ("", "."):
            here = tree.joinpath(*found, name)
            if here.is_symlink():
                target, links = os.readlink(here), links + 1
                found, pending = [] if target.startswith("/") else found, [*target.split("/"), *pending]
            elif here.exists():
                found.append(name)
            else:
                return None
    return tree.joinpath(*found)
