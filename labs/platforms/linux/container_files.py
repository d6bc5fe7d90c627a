"""The files that a plan's container will have, seen from the host."""

from __future__ import annotations

import os
import posixpath
from pathlib import Path

from labs.model.plan import FILES_DIR, Plan

_MOST_LINKS = 40


class ContainerFiles:
    def __init__(self, plan: Plan) -> None:
        self._mounts = sorted(plan.all_layers, key=lambda layer: -len(layer.mount_point))
        self._scripts = {f"{FILES_DIR}/{name}" for name in plan.files}
        self._links = {f"{FILES_DIR}/{name}": target for name, target in plan.links.items()}

    def names_in(self, folder: str) -> list[str]:
        real = self.resolve(folder)
        own = [
            posixpath.basename(path) for path in (*self._scripts, *self._links) if posixpath.dirname(path) == real
        ]
        return own or (os.listdir(self._on_host(real)) if self._on_host(real).is_dir() else [])

    def program(self, path: str) -> str | None:
        """The path with its links followed, if a program is there."""
        real = self.resolve(path)
        file = self._on_host(real)
        is_program = real in self._scripts or (file.is_file() and (os.name == "nt" or os.access(file, os.X_OK)))
        return real if is_program else None

    def resolve(self, path: str) -> str:
        found, pending, links = "/", path.split("/"), 0
        while pending:
            here = posixpath.normpath(posixpath.join(found, pending.pop(0)))
            file = self._on_host(here)
            if here not in self._links and not file.is_symlink():
                found = here
                continue
            target, links = self._links.get(here) or os.readlink(file).replace(os.sep, "/"), links + 1
            if links > _MOST_LINKS:
                return f"{FILES_DIR}/nowhere"
            found, pending = "/" if target.startswith("/") else found, [*target.split("/"), *pending]
        return found

    def _on_host(self, path: str) -> Path:
        layer = next(layer for layer in self._mounts if f"{path}/".startswith(f"{layer.mount_point.rstrip('/')}/"))
        return layer.path / path[len(layer.mount_point) :].lstrip("/")
