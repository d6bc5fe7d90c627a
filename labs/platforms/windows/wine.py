"""A run of a Windows recipe under Wine, in a Linux container."""

from __future__ import annotations

import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from labs.engines.choice import linux_engine
from labs.engines.engine import Engine
from labs.engines.windows.names import require_windows_names
from labs.engines.windows.wine import WineEngine, under_wine
from labs.inputs import conda
from labs.inputs.locker import DAY, Locker
from labs.inputs.sources import work_tree_entries
from labs.jobs.job import Job, RunOptions
from labs.model.errors import LabError
from labs.model.lock import Entry
from labs.model.plan import HOME_DIR, PREFIX_DIR, TOOLS_DIR, USER, Layer, Plan
from labs.model.platform import LINUX
from labs.model.recipe import Step, ToolSpec
from labs.model.snapshot import SourceRecord
from labs.platforms.backend import Sections, listed
from labs.platforms.linux.builder import ContainerBuilder
from labs.platforms.windows import description
from labs.platforms.windows.advice import ways_on
from labs.platforms.windows.checks import check_tools
from labs.platforms.windows.containers import ContainerBackend, asked_tag
from labs.platforms.windows.lock_keys import IMAGE_KEY, MSITOOLS_KEY, WINE_KEY
from labs.platforms.windows.plan import windows_plan
from labs.store.context import Context
from labs.tools.roots.root import PackageRoot
from labs.tools.windows import licences
from labs.tools.windows.toolchain import WindowsToolchain
from labs.tools.windows.unpacked import UnpackedTool
from labs.tools.wine import Wine

_ENV = {"HOME": HOME_DIR, "LANG": "C.UTF-8", "PATH": "/usr/bin", "TZ": "UTC", "USER": USER}


class WineBackend:
    """See `labs.platforms.backend.Backend`."""

    def __init__(self, ctx: Context, job: Job, options: RunOptions) -> None:
        self.ctx, self.job, self.options = ctx, job, options
        asked_tag(job.recipe.container)
        self.steps = job.recipe.steps_until(options.until)
        self.root, self.wine = PackageRoot(), Wine("wine", ToolSpec(), job.recipe)
        self.builder = ContainerBuilder(
            ctx=ctx, engine=self._linux, host=options.host, build_recipe=_no_recipe, is_dry=False, cpu=LINUX.cpu
        )
        self._chain: WindowsToolchain | None = None
        self._engine: Engine | None = None
        self._connecting = threading.Lock()
        self._msitools = Entry()
        self._system: list[Layer] = []
        """The root first, and Wine."""
        self._layers: dict[str, Layer] = {}
        """The tools, by their Windows folders."""

    @property
    def chain(self) -> WindowsToolchain:
        self._chain = self._chain or WindowsToolchain(self.job.recipe, for_wine=True)
        return self._chain

    @property
    def tools(self) -> list[UnpackedTool]:
        for tool in self.chain.tools.values():
            if not isinstance(tool, UnpackedTool):
                self._refuse(f"{tool} comes only as an installer, which lab does not run under Wine.")
        return [tool for tool in self.chain.tools.values() if isinstance(tool, UnpackedTool)]

    def _refuse(self, cause: str) -> NoReturn:
        raise LabError(cause, ways_on(self.job))

    def _linux(self) -> Engine:
        with self._connecting:
            self._engine = self._engine or linux_engine(self.ctx, None, self.options.host)
        return self._engine

    def engine(self) -> WineEngine:
        self._windows_plan(self.steps, self.job.recipe.env)  # a wrong recipe is wrong on any machine
        if sys.platform == "win32":
            raise LabError(
                "Wine runs on Linux.", "Use WSL 2: `wsl --install`, then install and run lab inside it."
            )
        if step := next((step for step in self.steps if step.shell == "powershell"), None):
            self._refuse(f"The step {step.name!r} needs PowerShell, which Wine does not have.")
        if self.tools:
            licences.require(self.ctx, self.job.recipe, for_wine=True)
        return WineEngine(self.ctx, self._linux(), ways_on(self.job))

    def resolve(self, locker: Locker) -> None:
        ctx = self.ctx
        for tool in self.tools:
            tool.resolve(ctx, locker)
        self.root.resolve(ctx, locker, self.builder)
        self.wine.lock(ctx, locker)
        if "msvc" in self.chain.tools:
            self._msitools = locker.entry(
                MSITOOLS_KEY,
                lambda: conda.solve(ctx, "msitools", ["msitools"]),
                names=["msitools"],
                fresh_for=DAY,
            )

    def resolve_elsewhere(self, locker: Locker) -> None:
        try:
            ContainerBackend(self.ctx, self.job, self.options).resolve_tools(locker)
        except LabError as error:
            if "zig" not in self.chain.tools:
                self.ctx.observer.note(f"Locked for Wine, and not for Windows containers: {error.cause}")
        locker.carry(IMAGE_KEY)

    @property
    def versions(self) -> dict[str, str]:
        return {name: self.chain.tools[name].version for name in self.job.recipe.tools}

    @property
    def identity(self) -> object:
        return "wine"

    def stored_tree(self, sources: Sequence[SourceRecord]) -> None:
        require_windows_names(entry.path for entry in work_tree_entries(self.ctx.store, sources))

    def fetch(self) -> None:
        root = (*self.root.install(self.ctx, self.builder), *self.builder.emulator())
        self._system = [*root, *self.wine.layers(self.ctx, self.builder, root)]
        self._layers = {tool.folder: tool.install(self.ctx, self._run_script) for tool in self.tools}

    def _run_script(self, label: str, script: str, inputs: Mapping[str, Path], into: Path) -> None:
        root = list(self._system)
        if self._msitools.files:
            root.append(
                conda.layer(self.ctx, self._msitools, f"{TOOLS_DIR}/msitools", "msitools", lambda _: None, 1)
            )
        self.builder.run_script(label, script, root=root, inputs=inputs, into=into, prefix=PREFIX_DIR)

    def provision(self) -> tuple[Plan, dict[str, str]]:
        content = [layer.key for layer in (*self._system, *self._layers.values())]
        reported = check_tools(self.ctx, self.engine(), self.chain, lambda steps: self._plan(steps, {}), content)
        for warning in self.chain.warnings():
            self.ctx.observer.warn(warning)
        container = self.job.recipe.container
        plan = replace(
            self._plan(self.steps, self.job.recipe.env), memory=container.memory_bytes, cpus=container.cpus
        )
        return plan, {**reported, "wine": self.wine.version}

    def _windows_plan(self, steps: Sequence[Step], env: Mapping[str, str]) -> Plan:
        return windows_plan("", self.chain, steps, env)

    def _plan(self, steps: Sequence[Step], env: Mapping[str, str]) -> Plan:
        linux = Plan(root=self._system[0], layers=(*self._system[1:], *self._layers.values()), env=_ENV)
        folders = {folder: layer.mount_point for folder, layer in self._layers.items()}
        return under_wine(self._windows_plan(steps, env), linux, folders)

    def describe(self, locker: Locker) -> Sections:
        """The plan for `--dry-run`. No server is asked, so what the lock lacks stays open."""
        if locker.frozen:  # which refuses what the lock lacks, and fetches nothing
            self.resolve(locker)
        description.adopt_known(self.chain, locker)
        wine = locker.known.get(WINE_KEY)
        files = [(file.file, file.sha256) for file in wine.files] if wine else [("Debian's packages", None)]
        container = self.job.recipe.container
        options = {
            "engine": "wine",
            "network": "loopback only",
            "memory": container.memory,
            "cpus": container.cpus,
        }
        options |= {tool.folder: str(tool) for tool in self.tools}
        return [
            *description.tools(self.chain, licences.missing(self.ctx, self.job.recipe, for_wine=True), ()),
            ("Wine", description.downloads(files)),
            ("Container", listed({name: value for name, value in options.items() if value}, ": ")),
            *description.steps(self._windows_plan(self.steps, self.job.recipe.env), self.steps),
        ]


def _no_recipe(reference: str, name: str, locker: Locker) -> NoReturn:
    raise AssertionError("no Windows tool is built by a recipe")
