"""A run in a Linux container."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from msgspec.structs import replace

from labs.engines.choice import linux_engine
from labs.engines.engine import Engine
from labs.inputs.download import without_credentials
from labs.inputs.locker import Locker
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError, UsageError
from labs.model.plan import Plan
from labs.model.recipe import Step
from labs.platforms.linux.builder import ContainerBuilder
from labs.platforms.linux.checks import check_tool
from labs.platforms.linux.plan import linux_plan
from labs.store.context import Context
from labs.store.parallel import in_parallel
from labs.tools.toolchain import Toolchain


class LinuxBackend:
    """See `labs.platforms.backend.Target`."""

    def __init__(self, ctx: Context, job: Job, options: RunOptions) -> None:
        self.ctx, self.job, self.options = ctx, job, options
        self.chain = Toolchain(job.recipe, job.access(ctx))
        self.builder = ContainerBuilder(ctx, self.engine, job, options)
        self._engine: Engine | None = None
        self._connecting = threading.Lock()

    def engine(self) -> Engine:
        with self._connecting:
            if self._engine is None:
                needs_gpu = any(step.gpu for step in self.job.recipe.steps_until(self.options.until))
                self._engine = linux_engine(self.ctx, self.options.engine, self.options.host, needs_gpu=needs_gpu)
        return self._engine

    def resolve(self, locker: Locker) -> None:
        self.chain.resolve(self.ctx, locker, self.builder)

    @property
    def versions(self) -> dict[str, str]:
        return self.chain.versions

    @property
    def identity(self) -> object:
        return self.chain.built_from or None

    def fetch(self) -> None:
        self.chain.install(self.ctx, self.builder)

    def check(self) -> dict[str, str]:
        tools = self.chain.tools.values()
        answers = in_parallel(self.ctx, lambda tool: check_tool(self.ctx, self.engine(), self.chain, tool), tools)
        for tool in tools:
            for warning in tool.warnings():
                self.ctx.observer.warn(warning)
        # Neither the recipe nor the lock says what such a tool's own recipe and source were.
        built = {f"{name} built from": key[:16] for name, key in self.chain.built_from.items()}
        return {name: said for answer in (*answers, built) for name, said in answer.items()}

    def plan(self, steps: Sequence[Step]) -> Plan:
        recipe, chain = self.job.recipe, self.chain
        # /proc/meminfo shows the whole machine's, so a build could not otherwise fit its jobs to the limit.
        limit = {"LAB_MEMORY": str(recipe.container.memory_bytes)} if recipe.container.memory else {}
        plan = linux_plan(
            [*chain.root_layers, *chain.layers()], chain.environment(), steps, {**limit, **recipe.env}
        )
        return replace(
            plan, memory=recipe.container.memory_bytes, cpus=recipe.container.cpus, gpus=self.options.gpus
        )

    def describe(self, steps: Sequence[Step], locker: Locker) -> list[tuple[str, str]]:
        self.builder.is_dry = True
        try:
            self.resolve(locker)
            tools = [f"{tool} at {tool.mount_point}" for tool in self.chain.tools.values()]
            tools += [f"warning: {text}" for tool in self.chain.tools.values() for text in tool.warnings()]
        except UsageError:
            raise
        except LabError as error:
            tools = [
                f"{name} {spec.apt or spec.recipe or spec.version}" for name, spec in self.job.recipe.tools.items()
            ]
            tools.append(f"UNRESOLVED: {error.cause}")
        container = self.job.recipe.container
        options = {
            "root": container.image or without_credentials(container.rootfs or "") or "locked packages",
            "apt": " ".join(container.apt),
            "network": "loopback only",
            "memory": container.memory,
            "cpus": container.cpus,
        }
        sections = [
            ("Container", "\n".join(f"{name}: {value}" for name, value in options.items() if value)),
            ("Tools", "\n".join(tools)),
            ("Environment", "\n".join(f"{name}={value}" for name, value in self.job.recipe.env.items())),
        ]
        for step in steps:
            details = ["bash -e -o pipefail", step.timeout and f"timeout {step.timeout}", step.gpu and "GPU"]
            sections.append((f"Step {step.name} ({', '.join(str(part) for part in details if part)})", step.run))
        return [(title, body) for title, body in sections if body]
