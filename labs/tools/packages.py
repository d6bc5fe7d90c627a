"""The names in [toolchain] that have no environment: conda-forge packages, solved together into one layer."""

from __future__ import annotations

from pathlib import Path

from labs import guest
from labs.inputs import conda
from labs.inputs.locker import DAY, Locker, incomplete
from labs.model.lock import Entry
from labs.model.plan import Layer
from labs.model.recipe import Recipe, ToolSpec
from labs.model.versions import matches
from labs.store.context import Context
from labs.tools.cmake import prefer_lib
from labs.tools.environment import ToolEnvironment
from labs.tools.private_libraries import keep_to_themselves
from labs.tools.runtime import library_environment, note_runtime_needs
from labs.tools.tool import Tool, ToolContext

_REVISION = 2


class PlainPackages(Tool):
    def __init__(self, requests: dict[str, str], recipe: Recipe) -> None:
        super().__init__("packages", ToolSpec(), recipe)
        self.requests = dict(sorted(requests.items()))
        self._key_start = f"{self.platform.conda} packages "
        self.smoke_test = guest.text(
            "checks/packages.sh", TOOL_DIR=self.mount_point, NAMES=" ".join(self.requests)
        )

    def __str__(self) -> str:
        return ", ".join(f"{name} {version}" for name, version in self.versions.items())

    @property
    def versions(self) -> dict[str, str]:
        return {name: self.entry.version_of(name) or "" for name in self.requests}

    def resolve(self, ctx: Context, context: ToolContext, locker: Locker) -> None:
        key = self._key_start + " ".join(f"{name}={request}" for name, request in self.requests.items())
        chosen, wishes = self._held(locker)

        def solve() -> Entry:
            versions = {
                name: chosen.get(name) or conda.choose(ctx, name, name, request, self.platform)
                for name, request in self.requests.items()
                if name in chosen or request != "*" or not conda.available(ctx, name, self.platform)
            }
            specs = [f"{name}=={versions[name]}" if name in versions else name for name in self.requests]
            return conda.solve(
                ctx, ", ".join(self.requests), specs, wishes=wishes, is_holding=True, platform=self.platform
            )

        self.entry = locker.entry(key, solve, names=list(self.requests), fresh_for=DAY, given=(chosen, wishes))
        if not all(found and matches(self.requests[name], found) for name, found in self.versions.items()):
            raise incomplete(key)

    def _held(self, locker: Locker) -> tuple[dict[str, str], list[list[str]]]:
        """From the lock's nearest entry, what to keep as it is: unchanged requests, then dependencies."""
        asked = {f"{name}={request}" for name, request in self.requests.items()}
        keys = sorted(key for key in locker.known if key.startswith(self._key_start))
        nearest = max(keys, key=lambda key: len(asked & set(key.split())), default=None)
        if nearest is None or (locker.update is not None and not locker.update):
            return {}, []
        unchanged = {word.partition("=")[0] for word in asked & set(nearest.split())}
        files = [file for file in locker.known[nearest].files if not locker.updates(file.name)]
        chosen = {
            file.name: file.version for file in files if file.name in unchanged and self.requests[file.name] != "*"
        }
        kept = sorted(
            (file for file in files if file.name in unchanged or file.name not in self.requests),
            key=lambda file: file.name not in unchanged,
        )
        return chosen, [[f"{file.name}=={file.version}"] for file in kept]

    def install(self, ctx: Context, context: ToolContext) -> Layer:
        def finish(tree: Path) -> None:
            if context.shares_root:
                keep_to_themselves(tree, conda.descriptions(ctx, self.entry), self.requests)
            note_runtime_needs(tree)
            prefer_lib(tree)

        # What `finish` does depends on these.
        given = [*self.requests] * context.shares_root + ["with cmake"] * bool(self.entry.version_of("cmake"))
        return conda.layer(
            ctx, self.entry, self.mount_point, str(self), finish, (_REVISION, *given) if given else _REVISION
        )

    def environment(self, context: ToolContext) -> ToolEnvironment:
        environment = library_environment(self.mount_point)
        if context.shares_root:
            del environment.search["LD_RUN_PATH"]  # which would lead to the private libraries too
            # conda-forge's pkg-config and aclocal look only in their own prefix.
            folders = (f"/usr/lib/{self.platform.multiarch}", "/usr/lib", "/usr/share")
            environment.search["PKG_CONFIG_PATH"] += tuple(f"{folder}/pkgconfig" for folder in folders)
            environment.search["ACLOCAL_PATH"] = (f"{self.mount_point}/share/aclocal", "/usr/share/aclocal")
        return environment
