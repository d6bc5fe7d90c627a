"""A run in a Windows container."""

from __future__ import annotations

import contextlib
import math
import os
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from msgspec.structs import replace

from labs.engines.script import ScriptFailed, run_script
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
from labs.model.platform import WINDOWS
from labs.model.recipe import Container, Step
from labs.model.recipe_file import parse_toml, variants_of
from labs.model.snapshot import SourceRecord
from labs.platforms.backend import Sections
from labs.platforms.windows.plan import windows_plan
from labs.store import cache, trees
from labs.store.context import Context
from labs.store.home import digest
from labs.tools.validation import wrong_version
from labs.tools.windows import licences
from labs.tools.windows.images import SERVER_CORE, Image, image_chain
from labs.tools.windows.tool import WindowsTool
from labs.tools.windows.toolchain import WindowsToolchain

if TYPE_CHECKING:
    from labs.engines.windows.container import WindowsDocker

_BASE_KEY = f"{WINDOWS.conda} image "


class WindowsBackend:
    """See `labs.platforms.backend.Backend`."""

    def __init__(self, ctx: Context, job: Job, options: RunOptions) -> None:
        self.ctx, self.job, self.options = ctx, job, options
        self.tag = _asked_tag(job.recipe.container)
        self.needs_gpu = job.needs_gpu(options)
        self.steps = job.recipe.steps_until(options.until)
        self.images: list[Image] = []
        self._chain: WindowsToolchain | None = None
        self._engine: WindowsDocker | None = None

    @property
    def chain(self) -> WindowsToolchain:
        """Not made at once, since a version that lab lacks is an `error` with a snapshot."""
        self._chain = self._chain or WindowsToolchain(self.job.recipe)
        return self._chain

    def engine(self) -> WindowsDocker:
        windows_plan("", self.chain, (), self.job.recipe.env)  # a wrong recipe is wrong on any machine
        try:
            engine = self._connect()
        except NoWindowsHost as error:
            raise LabError(f"{self.job.name} needs Windows containers. {error.cause}", self._ways_on()) from error
        licences.require(self.ctx, self.job.recipe)
        return engine

    def _connect(self) -> WindowsDocker:
        if self._engine is None:
            daemon = find_daemon(self.ctx, self.options.engine, self.options.host, needs_gpu=self.needs_gpu)
            from labs.engines.windows.container import WindowsDocker

            isolation = self.job.recipe.container.isolation
            chosen = base_and_isolation(daemon.info, self.tag, isolation, needs_gpu=self.needs_gpu)
            self._engine = WindowsDocker(daemon, *chosen)
        return self._engine

    def _ways_on(self) -> str:
        name, recipe = self.job.name, self.job.name.partition(":")[0]
        ways = {
            f"lab run {name} --host ssh://USER@MACHINE": "on a Windows machine with Docker",
            f"lab export github {name}": "a workflow for GitHub's Windows runners",
        }
        for variant, table in variants_of(parse_toml(self.job.text, name), name).items():
            if isinstance(table.get("container"), dict) and table["container"].get("os") == "linux":
                ways[f"lab run {recipe}:{variant}"] = "a stand-in that runs on Linux"
        width = max(map(len, ways))
        lines = ["Nothing was downloaded. Ways on:", *(f"  {way:{width}}  {why}" for way, why in ways.items())]
        return "\n".join([*lines, "On Windows itself, switch Docker to Windows containers."])

    def resolve(self, locker: Locker) -> None:
        # Published hashes first: they need no download, so the lock gets them whatever happens to the others.
        for tool in sorted(self.chain.tools.values(), key=lambda tool: not tool.installer().sha256):
            tool.resolve(self.ctx, locker)
        try:
            base = f"{SERVER_CORE}:{self._connect().base}"
        except NoWindowsHost:
            locker.carry(_BASE_KEY)  # which base it is depends on the host
            return
        entry = locker.entry(_BASE_KEY + base, lambda: self._base_entry(base), names=["image"], fresh_for=math.inf)
        if not entry.digest:
            raise incomplete(_BASE_KEY + base)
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

    def _build(self, image: Image) -> None:
        from labs.engines.windows.build import build_image, pull_image

        ctx, engine = self.ctx, self.engine()
        ctx.require_network(f"the host's image of {image}")
        if not image.tool:
            ctx.observer.note(f"Pulling {SERVER_CORE}:{engine.base}")
            pull_image(engine.daemon, image.arguments["PARENT"])
        with ctx.store.scratch() as context:
            for name, text in image.files.items():
                (context / name).write_bytes(text.encode())
            if image.tool:
                installer = image.tool.installer()
                file = fetch(ctx, image.tool.sha256, installer.file, lambda: [installer.url])
                os.link(file, context / f"installer{PurePosixPath(installer.file).suffix}")
            ctx.observer.note(f"Building the image of {image}")
            build_image(engine.daemon, str(image), context, image.tag, image.arguments, engine.isolation)

    def provision(self) -> tuple[Plan, dict[str, str]]:
        reported = self._check()
        return self._plan(self.images[-1].tag, self.engine().isolation), reported

    def _check(self) -> dict[str, str]:
        from labs.engines.docker.daemon import docker_errors

        tools = list(self.chain.tools.values())
        steps = [Step(name=f"check {tool}", run=_check_script(tool), timeout="10m") for tool in tools]
        plan = replace(windows_plan(self.images[-1].tag, self.chain, steps, {}), isolation=self.engine().isolation)
        with docker_errors("look for an image"):
            # Its id, and not its tag: an image that was built again may hold other files.
            key = digest(self.engine().daemon.api.inspect_image(plan.root)["Id"], plan.files, plan.env)
        reported = cache.get(self.ctx.store, "checks", key, dict[str, str])
        if reported is None:
            reported = self._ask(plan, tools) if tools else {}
            cache.put(self.ctx.store, "checks", key, reported)
        for tool in tools:
            if not tool.agrees_with(reported[tool.name]):
                raise wrong_version(tool.name, tool.version, tool.spec, reported[tool.name])
        for warning in self.warnings():
            self.ctx.observer.warn(warning)
        return reported

    def _ask(self, plan: Plan, tools: Sequence[WindowsTool]) -> dict[str, str]:
        self.ctx.observer.note(f"Checking {', '.join(map(str, tools))}")
        try:
            outputs = run_script(self.ctx, self.engine(), plan)
        except ScriptFailed as failure:
            tool = tools[[step.name for step in plan.steps].index(failure.step)]
            cause = f"{tool} installs but does not work ({failure.status}):{failure.last_lines(8)}"
            raise LabError(cause) from failure
        return {
            tool.name: next((line.strip() for line in output.splitlines() if re.search(r"\d\.\d", line)), "")
            for tool, output in zip(tools, outputs, strict=True)
        }

    def warnings(self) -> list[str]:
        return [*self.chain.warnings(), *([f"{NO_CUDA}."] if self.needs_gpu else [])]

    def _plan(self, image: str, isolation: str | None) -> Plan:
        container = self.job.recipe.container
        plan = windows_plan(image, self.chain, self.steps, self.job.recipe.env)
        return replace(plan, memory=container.memory_bytes, cpus=container.cpus, isolation=isolation)

    def describe(self, locker: Locker) -> Sections:
        """It asks no daemon and fetches no installer, so what depends on either stays open."""
        from labs.platforms.windows.description import describe

        if locker.frozen:  # which refuses what the lock lacks, and fetches nothing
            for tool in self.chain.tools.values():
                tool.resolve(self.ctx, locker)
            if not any(key.startswith(_BASE_KEY) for key in locker.known):
                locker.entry(_BASE_KEY + SERVER_CORE, Entry)
        for tool in self.chain.tools.values():
            tool.sha256 = tool.installer().sha256 or ""
            with contextlib.suppress(KeyError):
                tool.adopt(locker.known[tool.request])
        plan = self._plan("", self.job.recipe.container.isolation)
        terms = licences.missing(self.ctx, self.job.recipe)
        return describe(self.chain, self.tag, plan, self.steps, terms, self.warnings())


def _check_script(tool: WindowsTool) -> str:
    return f"call {tool.version_command}\n{tool.smoke_test}"


def _asked_tag(container: Container) -> str | None:
    """Images are built with the network, so no recipe picks what they start from."""
    images = {f"{SERVER_CORE}:{tag}": tag for tag in BUILDS}
    if container.rootfs or container.apt or container.image not in (None, *images):
        raise UsageError(
            "A Windows container is built on Server Core, and takes no other `image`, `rootfs` or `apt`.",
            f"Leave them out, or set `image` to one of: {', '.join(images)}.",
        )
    return images.get(container.image or "")
