"""A run in a Linux container."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from labs.engines.choice import linux_engine
from labs.engines.engine import Engine
from labs.inputs.download import without_credentials
from labs.inputs.locker import Locker
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError
from labs.model.plan import Layer, Plan
from labs.model.snapshot import SourceRecord
from labs.platforms.backend import Sections, listed, step_title
from labs.platforms.linux.builder import BuildRecipe, ContainerBuilder
from labs.platforms.linux.charsets import with_charset_cache
from labs.platforms.linux.checks import check_tool
from labs.platforms.linux.plan import recipe_plan
from labs.platforms.linux.shim_layer import shim_layer
from labs.store.context import Context
from labs.store.parallel import in_parallel
from labs.tools.roots.root import PackageRoot
from labs.tools.toolchain import Toolchain


class LinuxBackend:
    """See `labs.platforms.backend.Backend`."""

    def __init__(
        self, ctx: Context, job: Job, options: RunOptions, build_recipe: BuildRecipe, is_dry: bool
    ) -> None:
        self.ctx, self.job, self.options = ctx, job, options
        self.steps = job.recipe.steps_until(options.until)
        builder = ContainerBuilder(
            ctx=ctx,
            engine=self.engine,
            host=options.host,
            build_recipe=build_recipe,
            is_dry=is_dry,
            cpu=job.recipe.platform.cpu,
        )
        self.chain = Toolchain(job.recipe, job.access(ctx), builder)
        self._engine: Engine | None = None
        self._connecting = threading.Lock()

    def engine(self) -> Engine:
        with self._connecting:
            if self._engine is None:
                needs_gpu = self.job.needs_gpu(self.options)
                self._engine = linux_engine(self.ctx, self.options.engine, self.options.host, needs_gpu=needs_gpu)
        return self._engine

    def resolve(self, locker: Locker) -> None:
        self.chain.resolve(self.ctx, locker)

    def resolve_elsewhere(self, locker: Locker) -> None:
        """Every Linux engine takes the same entries."""

    @property
    def versions(self) -> dict[str, str]:
        return self.chain.versions

    @property
    def identity(self) -> object:
        return self.chain.built_from or None

    def stored_tree(self, sources: Sequence[SourceRecord]) -> None:
        return None

    def fetch(self) -> None:
        self.chain.install(self.ctx)

    def provision(self) -> tuple[Plan, dict[str, str]]:
        ctx, chain, engine = self.ctx, self.chain, self.engine()
        reported: dict[str, str] = {}
        layers = [*chain.root_layers, *chain.layers()]

        def finish_root() -> None:
            if isinstance(chain.root, PackageRoot):
                layers[0] = with_charset_cache(ctx, engine, chain.root, chain.root_layers)

        # Each takes a container the first time. A tool that fails its check is the error to report.
        works: list[Callable[[], Layer | None]] = [
            lambda: reported.update(self._check()),
            finish_root,
            lambda: shim_layer(ctx, engine, chain),
        ]
        *_, shim = in_parallel(ctx, lambda work: work(), works)
        plan = recipe_plan(layers, chain.environment(), self.job.recipe, self.steps, shim)
        return replace(plan, gpus=self.options.gpus), reported

    def _check(self) -> dict[str, str]:
        tools = self.chain.tools.values()
        answers = in_parallel(self.ctx, lambda tool: check_tool(self.ctx, self.engine(), self.chain, tool), tools)
        for warning in self.chain.warnings:
            self.ctx.observer.warn(warning)
        # Neither the recipe nor the lock says what such a tool's own recipe and source were.
        built = {f"{name} built from": key[:16] for name, key in self.chain.built_from.items()}
        return {name: said for answer in (*answers, built) for name, said in answer.items()}

    def describe(self, locker: Locker) -> Sections:
        try:
            self.resolve(locker)
            tools = [f"{tool} at {tool.mount_point}" for tool in self.chain.tools.values()]
            tools += [f"warning: {text}" for text in self.chain.warnings]
        except UsageError:
            raise
        except LabError as error:
            tools = [
                f"{name} {spec.apt or spec.recipe or spec.version}" for name, spec in self.job.recipe.tools.items()
            ]
            tools.append(f"UNRESOLVED: {error.cause}")
        container = self.job.recipe.container
        options = {
            "root": container.distro
            or container.image
            or without_credentials(container.rootfs or "")
            or "locked packages",
            "arch": container.arch,
            "apt": " ".join(container.apt),
            "network": "loopback only",
            "memory": container.memory,
            "cpus": container.cpus,
        }
        sections = [
            ("Container", listed({name: value for name, value in options.items() if value}, ": ")),
            ("Tools", "\n".join(tools)),
            ("Environment", listed(self.job.recipe.env, "=")),
        ]
        return [*sections, *((step_title(step, "bash -e -o pipefail"), step.run) for step in self.steps)]
