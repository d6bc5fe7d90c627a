"""Pulling from an image registry with crane, which needs no daemon and knows the user's `docker login`."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import time
from pathlib import Path

from docker import auth
from docker.errors import InvalidRepository

from labs.inputs import conda
from labs.inputs.archive import import_file
from labs.inputs.download import download_path, without_credentials
from labs.model.errors import LabError, UsageError
from labs.model.lock import LockedFile
from labs.store.context import Context
from labs.store.objects import hash_file

# crane says nothing while it tries again, or while a credential helper asks for a password.
_PATIENCE = 4


def repository_of(name: str) -> tuple[str, str]:
    """The registry and the path in it, for an image's name without its tag."""
    try:
        registry, path = auth.resolve_repository_name(name)
    except InvalidRepository as error:
        raise UsageError(f"{name!r} is not an image's name: {error}") from error
    return registry, f"library/{path}" if registry == auth.INDEX_NAME and "/" not in path else path


class ImageRepository:
    def __init__(self, ctx: Context, name: str) -> None:
        self.ctx, self.name = ctx, name
        self.registry, path = repository_of(name)
        scheme, _, host = ctx.settings.mirrors.registries.get(self.registry, self.registry).rpartition("://")
        self.address = f"{host.rstrip('/')}/{path}"
        self.options = ["--insecure"] if scheme == "http" else []

    def digest_of(self, tag: str) -> str:
        with self.ctx.store.scratch() as scratch:
            self._crane("manifest", f":{tag}", scratch / "manifest")
            return f"sha256:{hashlib.sha256((scratch / 'manifest').read_bytes()).hexdigest()}"

    def fetch(self, file: LockedFile) -> Path:
        path = download_path(self.ctx, file.sha256)
        with self.ctx.store.lock(f"download-{file.sha256[:32]}"):
            if not (path.exists() and hash_file(path) == file.sha256):
                with self.ctx.store.scratch() as scratch:
                    kind = "manifest" if file.file.startswith("manifests/") else "blob"
                    self._crane(kind, f"@sha256:{file.sha256}", scratch / file.name)
                    import_file(self.ctx, scratch / file.name, file.sha256)
        return path

    def _crane(self, kind: str, suffix: str, target: Path) -> None:
        ctx, errors = self.ctx, target.with_suffix(".errors")
        ctx.require_network(f"the image {self.name}")
        program = shutil.which("crane") or conda.host_program(ctx, "crane", "crane")
        with open(target, "wb") as output, open(errors, "wb") as complaints:
            process = subprocess.Popen(
                [program, kind, *self.options, "--", self.address + suffix],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=complaints,
                env={**os.environ, **ctx.settings.network_env()},
            )
        try:
            self._watch(process, target)
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            said = errors.read_text(encoding="utf-8", errors="replace").strip().rpartition("Error: ")[2]
            raise LabError(
                without_credentials(f"Cannot pull {self.name}{suffix}: {said}"),
                f"Check the name and `docker login`, or give {self.registry!r} a mirror under "
                "[mirrors.registries] in the settings.",
            )

    def _watch(self, process: subprocess.Popen[bytes], target: Path) -> None:
        label, done, heard = f"{target.name} of {self.name}", 0, time.monotonic()
        limit = _PATIENCE * self.ctx.settings.network.timeout
        while process.poll() is None:
            self.ctx.cancel.wait(0.02)
            self.ctx.check_cancel()
            if (size := target.stat().st_size) > done:
                done, heard = size, time.monotonic()
                self.ctx.observer.download(label, done, None)
            elif time.monotonic() - heard > limit:
                raise LabError(f"Cannot pull {self.name}: the registry sent nothing for {limit:g} seconds.")
        done = target.stat().st_size
        self.ctx.observer.download(label, done, done)
