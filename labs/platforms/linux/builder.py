"""Containers for the tools that have to be installed or built."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from labs.engines.choice import named_host
from labs.engines.engine import Engine
from labs.engines.script import run_script
from labs.inputs.locker import Locker
from labs.model.errors import LabError
from labs.model.plan import PREFIX_DIR, Layer
from labs.model.platform import LINUX, Cpu, cpu_named, host_platform
from labs.model.recipe import Step
from labs.platforms.linux.plan import linux_plan
from labs.store.context import Context
from labs.tools.builder import DaemonImage, RecipeBuild
from labs.tools.roots.root import Root

if TYPE_CHECKING:
    from labs.engines.docker.daemon import Daemon


BuildRecipe = Callable[[str, str, Locker], RecipeBuild]
"""The runner's part of `ToolBuilder.recipe`."""


class ContainerBuilder(Struct, frozen=True, kw_only=True):
    """See `labs.tools.builder.ToolBuilder`."""

    ctx: Context
    engine: Callable[[], Engine]
    host: str | None
    build_recipe: BuildRecipe
    is_dry: bool
    cpu: Cpu

    def require_containers(self, what: str) -> None:
        if self.is_dry:
            raise LabError(f"{what} takes a container, which a dry run does not start.")
        self.engine()

    def run_script(
        self,
        label: str,
        script: str,
        *,
        root: Sequence[Layer],
        inputs: Mapping[str, Path],
        into: Path,
        prefix: str | None = None,
    ) -> str:
        step = Step(name=label, run=script, timeout="2h")
        plan = linux_plan(
            dict.fromkeys((*root, *self.emulator())),
            Root().environment(),
            [step],
            {"LAB_PREFIX": prefix or PREFIX_DIR},
        )
        plan = replace(plan, prefix=prefix or PREFIX_DIR, as_root=prefix is None)
        return run_script(self.ctx, self.engine(), plan, inputs, into)[0]

    def emulator(self) -> tuple[Layer, ...]:
        here = host_platform()
        if self.cpu is Cpu.AMD64 and (here in (None, LINUX) or self.engine().name == "docker"):
            return ()  # a daemon on another processor has its own way to run these
        from labs.tools.roots.emulator import emulator_layers

        machine = self.engine().facts()["arch"]
        if (host := cpu_named(machine)) is None:
            raise LabError(f"lab has no emulator that runs on {machine}.")
        return emulator_layers(self.ctx, host, self.cpu)

    def recipe(self, reference: str, name: str, locker: Locker) -> RecipeBuild:
        return self.build_recipe(reference, name, locker)

    def _daemon(self) -> Daemon:
        from labs.engines.docker.daemon import Daemon

        return Daemon(self.ctx, named_host(self.ctx, self.host))

    def daemon_image(self, name: str) -> DaemonImage | None:
        from labs.engines.docker.daemon import docker_errors

        try:
            with docker_errors(f"look for {name}"):
                found = self._daemon().api.inspect_image(name)
        except LabError:
            return None
        return DaemonImage(id=found["Id"], pulled_as=tuple(found.get("RepoDigests") or ()))

    def save_image(self, image_id: str, target: Path) -> None:
        from labs.engines.docker.daemon import docker_errors

        with docker_errors("save an image"), open(target, "wb") as file:
            for chunk in self._daemon().api.get_image(image_id):
                self.ctx.check_cancel()
                file.write(chunk)
