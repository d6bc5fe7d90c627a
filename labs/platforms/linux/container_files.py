"""The files that a plan's container will have, seen from the host."""

from __future__ import annotations

import os
import posixpath

from labs.model.plan import FILES_DIR, Plan

_MOST_LINKS = 40


class ContainerFiles:
    def __init__(self, plan: Plan) -> None:
        mounts = ((f"{layer.mount_point.rstrip('/')}/", str(layer.path)) for layer in plan.all_layers)
        self._mounts = sorted(mounts, reverse=True)  # so that each comes before the one that it is in
        self._scripts = {f"{FILES_DIR}/{name}" for name in plan.files}
        self._links = {f"{FILES_DIR}/{name}": target for name, target in plan.links.items()}

    def names_in(self, folder: str) -> list[str]:
        real = self.resolve(folder)
        own = [
            posixpath.basename(path) for path in (*self._scripts, *self._links) if posixpath.dirname(path) == real
        ]
        return own or (os.listdir(self._on_host(real)) if os.path.isdir(self._on_host(real)) else [])

    def program(self, path: str) -> str | None:
        """The path with its links followed, if a program is there."""
        real = self.resolve(path)
        file = self._on_host(real)
        is_program = real in self._scripts or (
            os.path.isfile(file) and (os.name == "nt" or os.access(file, os.X_OK))
        )
        return real if is_program else None

    def resolve(self, path: str) -> str:
        found, pending, links = "/", path.split("/"), 0
        while pending:
            here = posixpath.normpath(posixpath.join(found, pending.pop(0)))
            file = self._on_host(here)
            if here not in self._links and not os.path.islink(file):
                found = here
                continue
            target, links = self._links.get(here) or os.readlink(file).replace(os.sep, "/"), links + 1
            if links > _MOST_LINKS:
                return f"{FILES_DIR}/nowhere"
            found, pending = "/" if target.startswith("/") else found, [*target.split("/"), *pending]
        return found

    def _on_host(self, path: str) -> str:
        at, tree = next(mount for mount in self._mounts if f"{path}/".startswith(mount[0]))
        return f"{tree}/{path[len(at) :]}"
