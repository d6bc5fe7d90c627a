"""What a tool may ask of the runner when unpacking is not enough to install it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from labs.inputs.locker import Locker
from labs.model.plan import Layer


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

    def emulator(self) -> tuple[Layer, ...]:
        """What the engine's host needs to run the recipe's root. `run_script` adds it by itself."""

    def recipe(self, reference: str, name: str, locker: Locker) -> RecipeBuild:
        """Resolve the recipe that builds the tool `name`, and add its entries to this run's lock."""

    def daemon_image(self, name: str) -> DaemonImage | None:
        """An image in the Docker daemon. None if there is no daemon, or it has no such image."""

    def save_image(self, image_id: str, target: Path) -> None:
        """Write an image to a file, as `docker save` does."""
