"""A run in a Windows container."""

from __future__ import annotations

import math
import os
import shutil
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from msgspec.structs import replace

from labs.engines.windows.host import BUILDS, NoWindowsHost, base_and_isolation, find_daemon
from labs.engines.windows.names import require_windows_names
from labs.engines.windows.options import NO_CUDA
from labs.inputs.download import fetch
from labs.inputs.edits import newer_files
from labs.inputs.locker import Locker, incomplete
from labs.inputs.sources import work_tree_entries
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError
from labs.model.lock import Entry
from labs.model.plan import Plan, StoredTree
from labs.model.recipe import Container, Step
from labs.model.snapshot import SourceRecord
from labs.platforms.backend import Sections
from labs.platforms.windows import description
from labs.platforms.windows.advice import ways_on
from labs.platforms.windows.checks import check_tools
from labs.platforms.windows.lock_keys import IMAGE_KEY, keys_under_wine
from labs.platforms.windows.plan import windows_plan
from labs.store import trees
from labs.store.context import Context
from labs.store.home import digest
from labs.tools.windows import licences
from labs.tools.windows.images import SERVER_CORE, WindowsImage, image_chain
from labs.tools.windows.installed import InstalledTool
from labs.tools.windows.toolchain import WindowsToolchain
from labs.tools.windows.unpacked import UnpackedTool

if TYPE_CHECKING:
    from labs.engines.windows.container import WindowsDocker

_SWITCHING = (
    "Or switch Docker Desktop to Windows containers. Windows Home, Windows on Arm and a per-user install cannot: "
    "there, run `wsl --install`, and lab inside it."
)


class ContainerBackend:
    """See `labs.platforms.backend.Backend`."""

    def __init__(self, ctx: Context, job: Job, options: RunOptions) -> None:
        self.ctx, self.job, self.options = ctx, job, options
        self.tag = asked_tag(job.recipe.container)
        self.needs_gpu = job.needs_gpu(options)
        self.steps = job.recipe.steps_until(options.until)
        self.images: list[WindowsImage] = []
        self._chain: WindowsToolchain | None = None
        self._engine: WindowsDocker | None = None

    @property
    def chain(self) -> WindowsToolchain:
        """Not made at once, since a version that lab lacks is an `error` with a snapshot."""
        self._chain = self._chain or WindowsToolchain(self.job.recipe, locked=self.job.lock.entries)
        return self._chain

    def engine(self) -> WindowsDocker:
        windows_plan("", self.chain, (), self.job.recipe.env)  # a wrong recipe is wrong on any machine
        try:
            engine = self._connect()
        except NoWindowsHost as error:
            advice = f"Nothing was downloaded. {ways_on(self.job, with_wine=True)}\n{_SWITCHING}"
            raise LabError(f"No Windows container can run {self.job.name}. {error.cause}", advice) from error
        if "zig" in self.chain.tools:
            raise LabError("zig is a stand-in for MSVC, and runs only under Wine.", "Add --engine wine.")
        licences.require(self.ctx, self.job.recipe)
        return engine

    def _connect(self) -> WindowsDocker:
        if self._engine is None:
            daemon = find_daemon(self.ctx, self.options.host, needs_gpu=self.needs_gpu)
            from labs.engines.windows.container import WindowsDocker

            isolation = self.job.recipe.container.isolation
            chosen = base_and_isolation(daemon.info, self.tag, isolation, needs_gpu=self.needs_gpu)
            self._engine = WindowsDocker(daemon, *chosen)
        return self._engine

    def resolve_tools(self, locker: Locker) -> None:
        """Lock each tool that can be, and then raise the first error."""
        errors = []
        for tool in self.chain.tools.values():
            try:
                tool.resolve(self.ctx, locker)
            except LabError as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def resolve_elsewhere(self, locker: Locker) -> None:
        for key in keys_under_wine(self.job.recipe):
            if key in locker.known:
                locker.used.setdefault(key, locker.known[key])

    def resolve(self, locker: Locker) -> None:
        self.resolve_tools(locker)
        try:
            base = f"{SERVER_CORE}:{self._connect().base}"
        except NoWindowsHost:
            locker.carry(IMAGE_KEY)  # which base it is depends on the host
            return
        entry = locker.entry(IMAGE_KEY + base, lambda: self._base_entry(base), names=["image"], fresh_for=math.inf)
        if not entry.digest:
            raise incomplete(IMAGE_KEY + base)
        self.images = image_chain(f"{self._mirrored(SERVER_CORE)}@{entry.digest}", self.chain.tools.values())

    def _mirrored(self, reference: str) -> str:
        registry, _, rest = reference.partition("/")
        mirror = self.ctx.settings.mirrors.registries.get(registry, registry)
        return f"{mirror.rpartition('://')[2].rstrip('/')}/{rest}"

    def _base_entry(self, base: str) -> Entry:
        from labs.engines.docker.daemon import docker_errors

        self.ctx.require_network(f"the digest of {base}")
        with docker_errors(f"look up {base}"):
            found = self._connect().daemon.api.inspect_distribution(self._mirrored(base))
        return Entry(digest=found["Descriptor"]["digest"])

    @property
    def versions(self) -> dict[str, str]:
        return {name: self.chain.tools[name].version for name in self.job.recipe.tools}

    @property
    def identity(self) -> object:
        return [image.tag for image in self.images], self._engine and self._engine.isolation

    def stored_tree(self, sources: Sequence[SourceRecord]) -> StoredTree | None:
        store = self.ctx.store
        entries = work_tree_entries(store, sources)
        require_windows_names(entry.path for entry in entries)
        # A `.git` is made on disk, so with one the tree goes by way of the work folder.
        if any(source.git for source in sources):
            return None
        return StoredTree(tree=trees.save_tree(store, entries), newer=newer_files(store, sources))

    def fetch(self) -> None:
        """The images are the daemon's. An installer is fetched only for one that it lacks."""
        from labs.engines.docker.daemon import docker_errors

        daemon = self.engine().daemon
        for image in self.images:
            with self.ctx.store.lock(f"image-{digest(daemon.key, image.tag)[:32]}"):
                with docker_errors("look for an image"):
                    is_built = daemon.has_image(image.tag)
                if not is_built:
                    self._build(image)

    def _build(self, image: WindowsImage) -> None:
        from labs.engines.windows.build import build_image, pull_image

        ctx, engine = self.ctx, self.engine()
        ctx.require_network(f"the host's image of {image}")
        if not image.tool:
            ctx.observer.note(f"Pulling {SERVER_CORE}:{engine.base}")
            pull_image(engine.daemon, image.arguments["PARENT"])
        with ctx.store.scratch() as context:
            for name, text in image.files.items():
                (context / name).write_bytes(text.encode())
            if isinstance(tool := image.tool, InstalledTool):
                installer = tool.installer()
                file = fetch(ctx, tool.sha256 or "", installer.file, lambda: [installer.url])
                os.link(file, context / f"installer{PurePosixPath(installer.file).suffix}")
            elif isinstance(tool, UnpackedTool):
                shutil.copytree(tool.install(ctx).path, context / "layer", copy_function=os.link)
            ctx.observer.note(f"Building the image of {image}")
            build_image(engine.daemon, str(image), context, image.tag, image.arguments, engine.isolation)

    def provision(self) -> tuple[Plan, dict[str, str]]:
        from labs.engines.docker.daemon import docker_errors

        engine, image = self.engine(), self.images[-1].tag

        def checking(steps: Sequence[Step]) -> Plan:
            return replace(windows_plan(image, self.chain, steps, {}), isolation=engine.isolation)

        with docker_errors("look for an image"):
            # Its id, and not its tag: an image that was built again may hold other files.
            content = engine.daemon.api.inspect_image(image)["Id"]
        reported = check_tools(self.ctx, engine, self.chain, checking, content)
        for warning in (*self.chain.warnings(), *self._gpu_warning):
            self.ctx.observer.warn(warning)
        return self._plan(image, engine.isolation), reported

    @property
    def _gpu_warning(self) -> list[str]:
        return [f"{NO_CUDA}."] if self.needs_gpu else []

    def _plan(self, image: str, isolation: str | None) -> Plan:
        container = self.job.recipe.container
        plan = windows_plan(image, self.chain, self.steps, self.job.recipe.env)
        return replace(plan, memory=container.memory_bytes, cpus=container.cpus, isolation=isolation)

    def describe(self, locker: Locker) -> Sections:
        """The plan for `--dry-run`. No daemon is asked and no installer fetched, so some of it stays open."""
        if locker.frozen:  # which refuses what the lock lacks, and fetches nothing
            self.resolve_tools(locker)
            if not any(key.startswith(IMAGE_KEY) for key in locker.known):
                locker.entry(IMAGE_KEY + SERVER_CORE, Entry)
        description.adopt_known(self.chain, locker)
        plan = self._plan("", self.job.recipe.container.isolation)
        return [
            *description.tools(self.chain, licences.missing(self.ctx, self.job.recipe), self._gpu_warning),
            *description.container(self.chain, self.tag, plan),
            *description.steps(plan, self.steps),
        ]


def asked_tag(container: Container) -> str | None:
    """Images are built with the network, so no recipe picks what they start from."""
    images = {f"{SERVER_CORE}:{tag}": tag for tag in BUILDS}
    if container.rootfs or container.apt or container.image not in (None, *images):
        raise UsageError(
            "A Windows container is built on Server Core, and takes no other `image`, `rootfs` or `apt`.",
            f"Leave them out, or set `image` to one of: {', '.join(images)}.",
        )
    return images.get(container.image or "")
