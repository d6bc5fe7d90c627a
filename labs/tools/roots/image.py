"""A root from a container image, out of a registry or out of the Docker daemon."""

from __future__ import annotations

import re
from pathlib import Path

from labs.inputs.download import download_path
from labs.inputs.locker import Locker, incomplete
from labs.model.errors import LabError, UsageError
from labs.model.lock import Entry, LockedFile
from labs.model.platform import LINUX
from labs.store import cache
from labs.store.context import Context
from labs.store.home import digest as key_of
from labs.store.objects import hash_file
from labs.store.parallel import in_parallel
from labs.tools import layer_edit
from labs.tools.builder import ToolBuilder
from labs.tools.roots.base_image import ENV_FILE, BaseImage

_REFERENCE = re.compile(
    r"(?P<name>(?:[A-Za-z0-9][A-Za-z0-9.-]*(?::\d+)?/)?[a-z0-9][a-z0-9._/-]*)"
    r"(?::(?P<tag>\w[\w.-]*))?(?:@(?P<digest>sha256:[0-9a-f]{64}))?",
    re.ASCII,
)


class Image(BaseImage):
    kind = "Image"

    def __init__(self, reference: str) -> None:
        super().__init__(f"the image {reference}")
        parts = _REFERENCE.fullmatch(reference)
        if parts is None:
            raise UsageError(
                f"{reference!r} is not an image's name.", 'Write it as for `docker pull`, such as "ubuntu:22.04".'
            )
        self.reference, self.request = reference, f"{LINUX.conda} image {reference}"
        self.name, self.tag, self.pinned = parts["name"], parts["tag"] or "latest", parts["digest"]

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        entry = locker.entry(
            self.request, lambda: self._find(ctx, builder, locker.updates("image")), names=["image"]
        )
        self.entry, self.needs = entry, tuple(file.sha256 for file in entry.files)
        is_whole = self.needs and entry.digest == f"sha256:{self.needs[0]}"
        if not is_whole or self.pinned not in (None, entry.digest):
            raise incomplete(self.request)

    def _find(self, ctx: Context, builder: ToolBuilder, newest: bool) -> Entry:
        """The image that `docker run` would take or, for the `newest`, the one that `docker pull` would."""
        from labs.inputs import image
        from labs.inputs.registry import ImageRepository, repository_of

        ctx.observer.doing(f"Resolving {self.label}")
        repository = ImageRepository(ctx, self.name)
        local = None if self.pinned else builder.daemon_image(f"{self.name}:{self.tag}")
        if local is None:
            return image.registry_entry(self.pinned or repository.digest_of(self.tag), repository.fetch)
        # A registry's digest is better in a lock, since other machines can fetch it.
        for name, _, digest in (known.partition("@") for known in local.pulled_as):
            if repository_of(name) == repository_of(self.name):
                try:
                    return image.registry_entry(
                        repository.digest_of(self.tag) if newest else digest, repository.fetch
                    )
                except LabError as error:
                    ctx.observer.warn(f"Using the Docker daemon's copy. {error.cause}")
                    break
        digest = cache.get(ctx.store, "saved", key_of(local.id), str) or _save(ctx, builder, local.id)
        cache.put(ctx.store, "saved", key_of(local.id), digest)
        return image.daemon_entry(digest, lambda file: self._saved(ctx, builder, file, local.id))

    def _saved(self, ctx: Context, builder: ToolBuilder, file: LockedFile, image_id: str) -> Path:
        path = download_path(ctx, file.sha256)

        def is_there() -> bool:
            return path.exists() and hash_file(path) == file.sha256

        for name in (image_id, f"{self.name}:{self.tag}"):
            if is_there():
                return path
            if local := builder.daemon_image(name):
                _save(ctx, builder, local.id)
        if is_there():
            return path
        raise LabError(
            f"The lock has {self.label} as it was in a Docker daemon, and this one does not have it.",
            "Load it with `docker load`, or lock another with `lab lock RECIPE --update image`.",
        )

    def unpack(self, ctx: Context, builder: ToolBuilder, tree: Path) -> None:
        from labs.inputs import image
        from labs.inputs.registry import ImageRepository

        digest, is_local = str(self.entry.digest), self.entry.channel == "daemon"

        def fetch(file: LockedFile) -> Path:
            return (
                self._saved(ctx, builder, file, digest)
                if is_local
                else ImageRepository(ctx, self.name).fetch(file)
            )

        if (image.daemon_entry if is_local else image.registry_entry)(digest, fetch) != self.entry:
            raise incomplete(self.request)
        layers = [file for file in self.entry.files if file.name.startswith("layer-")]
        image.flatten(ctx, in_parallel(ctx, fetch, layers, most=1 if is_local else 4), tree)
        layer_edit.write(tree, ENV_FILE, "\0".join(image.environment(self.entry, fetch)))


def _save(ctx: Context, builder: ToolBuilder, image_id: str) -> str:
    """Import an image from the daemon. Gives its digest, which under containerd is not its id."""
    from labs.inputs import image

    with ctx.store.scratch() as scratch:
        builder.save_image(image_id, scratch / "image.tar")
        return image.import_saved(ctx, scratch / "image.tar")
