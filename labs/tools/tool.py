"""What a tool is, and what it may ask of the runner."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol

from msgspec import Struct

from labs.inputs import conda
from labs.inputs.locker import DAY, Locker, incomplete
from labs.model.lock import Entry
from labs.model.plan import FILES_DIR, TOOLS_DIR, Layer
from labs.model.recipe import ToolSpec
from labs.model.versions import matches
from labs.store.context import Context

if TYPE_CHECKING:
    from labs.tools.toolchain import Toolchain

BIN_DIR = f"{FILES_DIR}/bin"
"""First on PATH. A environment's files and links under "bin/" are here."""


class ToolEnvironment(Struct, frozen=True, kw_only=True):
    """What a tool adds to a container. `search` holds PATH and its kin, whose parts are joined over all tools."""

    search: dict[str, tuple[str, ...]] = {}
    env: dict[str, str] = {}
    files: dict[str, str] = {}
    links: dict[str, str] = {}


class DaemonImage(Struct, frozen=True, kw_only=True):
    id: str
    pulled_as: tuple[str, ...]
    """NAME@DIGEST for each registry that is known to have it."""


class RecipeBuild(Protocol):
    """A resolved recipe that installs a tool."""

    key: str
    """A digest of all its inputs."""
    prefix: str
    places: set[str]
    """Where its own tools are."""

    def layers(self) -> list[Layer]:
        """Its compilers and other wired tools, whose libraries what it built may load."""

    def run(self, into: Path) -> None:
        """Run its steps, and fill the empty folder with what they put in $LAB_PREFIX."""


class ToolBuilder(Protocol):
    """Containers, for a tool that cannot be made by unpacking alone. They have no network."""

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
        """Run a bash script in /src, which holds copies of `inputs`, and give its output; raise if it fails.

        `root` is the root layer and then any others. With `prefix`, what the script writes there fills the
        empty folder `into`. Without, it runs as root on a writable copy of the root, and that fills `into`.
        """

    def require_containers(self, what: str) -> None:
        """Raise if this is a dry run, or if no engine can be had. Call it before fetching for a script."""

    def recipe(self, reference: str, name: str, locker: Locker) -> RecipeBuild:
        """Resolve the recipe that builds the tool `name`, and add its entries to this run's lock."""

    def daemon_image(self, name: str) -> DaemonImage | None:
        """None if there is no Docker daemon, or it has no such image."""

    def save_image(self, image_id: str, target: Path) -> None:
        """As `docker save` does."""


class Tool:
    """It is resolved, then installed, then asked for its environment and checked, in that order."""

    options: ClassVar[tuple[str, ...]] = ()
    """The keys that its table takes, besides its version."""
    version_command = ""
    """Prints a line with the version in it."""
    smoke_test = ""
    """A script that fails if the tool, with only its companions, cannot do the simplest thing."""
    needs_companions: ClassVar[bool] = True
    """False if the smoke test must do without them, because they may be ones that it rejects."""

    def __init__(self, name: str, spec: ToolSpec, chain: Toolchain) -> None:
        self.name = name
        self.spec = spec
        self.chain = chain
        self.version = ""
        """Exact, once resolved; empty where only the installed tool can tell."""
        self.layer: Layer | None = None
        self.borrowed: list[Layer] = []
        """Layers that it needs to run. They are on no path, and give way to the recipe's own."""

    @classmethod
    def for_spec(cls, spec: ToolSpec) -> type[Tool] | None:
        """The class that serves this request in place of the usual one, if any. A wired class is asked first."""
        return None

    @property
    def apt_packages(self) -> tuple[str, ...]:
        """What it needs installed in the root, as NAME or NAME=VERSION."""
        return (self.spec.apt,) if self.spec.apt else ()

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def mount_point(self) -> str:
        return f"{TOOLS_DIR}/{self.name}"

    @property
    def places(self) -> set[str]:
        """Its own target, and those of the layers that it may borrow."""
        return {self.mount_point}

    @property
    def versions(self) -> dict[str, str]:
        return {self.name: self.version}

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        raise NotImplementedError

    def companions(self) -> dict[str, ToolSpec]:
        """The tools that this one cannot work without. Those that the recipe lacks are added."""
        return {}

    def install(self, ctx: Context, builder: ToolBuilder) -> Layer | None:
        """None if the tool is part of the root."""
        raise NotImplementedError

    def environment(self) -> ToolEnvironment:
        return ToolEnvironment(search={"PATH": (f"{self.mount_point}/bin",)})

    def program(self, name: str) -> str:
        """The path in the container by which to call one of its programs."""
        return f"{self.mount_point}/bin/{name}"

    def warnings(self) -> list[str]:
        """What is known to go wrong with the other tools. It is said before the run, and stops nothing."""
        return []

    def agrees_with(self, reported: str) -> bool:
        """Whether the line that the tool printed gives the locked version."""
        return not self.version or names_version(reported, self.version)


def names_version(line: str, request: str) -> bool:
    words = "".join(letter if letter.isalnum() or letter == "." else " " for letter in line).split()
    # An LLVM built from a checkout calls itself 5.0.0git or 5.0.0svn.
    return request == "*" or any(matches(request, re.sub(r"^[vV]|(git|svn)$", "", word)) for word in words)


class CondaTool(Tool):
    """A tool whose layer is a set of conda-forge packages."""

    package: ClassVar[str]
    """The one whose version is the tool's."""
    revision: ClassVar[int] = 1
    """Raise it when `finish` changes."""
    entry: Entry

    def request(self) -> str:
        """All that the solution depends on, as the lock's key."""
        return " ".join([f"{self.name}={self.spec.version}", *(f"+{name}" for name in self.spec.components)])

    def solve(self, ctx: Context, version: str) -> Entry:
        return conda.solve(ctx, f"{self.name} {version}", [f"{self.package}=={version}"])

    def locked_version(self) -> str | None:
        return self.entry.version_of(self.package)

    def finish(self, tree: Path) -> None:
        """Adjust the unpacked packages. Their files are shared with other layers: replace, never edit."""

    def resolve(self, ctx: Context, locker: Locker, builder: ToolBuilder) -> None:
        def solve() -> Entry:
            return self.solve(ctx, conda.choose(ctx, self.name, self.package, self.spec.version))

        key = f"{conda.PLATFORM} {self.request()}"
        self.entry = locker.entry(key, solve, names=[self.name], fresh_for=DAY)
        self.version = self.locked_version() or ""
        if not self.version or not matches(self.spec.version, self.version):
            raise incomplete(key)

    def install(self, ctx: Context, builder: ToolBuilder) -> Layer:
        return conda.layer(ctx, self.entry, self.mount_point, str(self), self.finish, self.revision)
