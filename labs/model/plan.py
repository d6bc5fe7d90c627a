"""What an engine is asked to do, as plain data."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct

from labs.model.errors import MissingDownload
from labs.model.evidence import ProgramUse
from labs.model.snapshot import Status, StepRepeats

TOOLS_DIR = "/opt/lab"
FILES_DIR = "/opt/lab/run"
SOURCE_DIR = "/src"
PREFIX_DIR = "/opt/lab/prefix"
HOME_DIR = "/home/lab"
EVIDENCE_DIR, EVIDENCE_FOLDER = f"{HOME_DIR}/.lab", "home/.lab"
"""Where steps and shims note what happens, once there is something to note; and its name in the work folder."""
CACHE_DIR = "/opt/lab/cache"
DRIVER_DIR = "/opt/lab/driver"
EMULATOR_DIR = "/opt/lab/emulator"
USER, UID, HOSTNAME = "lab", 1000, "lab"
SOURCE_DATE_EPOCH = 1704067200
"""2024-01-01, UTC. It is also the time of every source file."""
MAX_PROCESSES = 4096


class Layer(Struct, frozen=True, kw_only=True):
    """A tree in the store, seen read-only at `mount_point`. Equal keys mean equal content."""

    key: str
    path: Path
    mount_point: str


class StoredTree(Struct, frozen=True, kw_only=True):
    tree: str
    newer: dict[str, int]
    """The seconds by which edited and patched files are newer than the rest."""


class PlannedStep(Struct, frozen=True, kw_only=True):
    name: str
    argv: tuple[str, ...]
    timeout: float | None = None
    gpu: bool = False


class Plan(Struct, frozen=True, kw_only=True):
    root: Layer | str
    """The root file system: a tree in the store or, on Windows, an image that the daemon has."""
    layers: tuple[Layer, ...] = ()
    files: dict[str, str] = {}
    """Scripts and wrappers by their path under FILES_DIR. All are executable."""
    links: dict[str, str] = {}
    """Symbolic links by their path under FILES_DIR."""
    env: dict[str, str] = {}
    steps: tuple[PlannedStep, ...] = ()
    memory: int | None = None
    cpus: int | None = None
    gpus: tuple[str, ...] = ()
    """Indices or UUIDs of the GPUs that `gpu` steps get; all of them when empty."""
    prefix: str = PREFIX_DIR
    """Where the work folder's `prefix` is mounted, for a recipe that builds a tool."""
    cache: Path | None = None
    """A folder in the store that is writable at CACHE_DIR, and lasts from run to run."""
    as_root: bool = False
    """Steps run as the root user of a writable copy of the root, which ends up in the work folder's `root`."""
    watched: dict[str, ProgramUse] | None = None
    """The programs whose calls are noted, by their names on PATH. None if the steps note nothing."""
    reuses_tree: bool = False
    """The work tree is as an earlier container left it, so the engine need not go over each of its files."""
    isolation: str | None = None
    source: StoredTree | None = None
    """On Windows, the work tree that the engine copies in if the work folder has no `src`."""

    @property
    def launcher(self) -> tuple[str, ...]:
        """What goes before a command, where the root's processor is not the host's."""
        return tuple(f"{EMULATOR_DIR}/run" for layer in self.layers if layer.mount_point == EMULATOR_DIR)

    def native(self, program: str) -> str:
        """The path of a /bin/bash, /bin/chmod or /usr/bin/env that the host runs without the launcher."""
        return EMULATOR_DIR + program if self.launcher else program

    @property
    def all_layers(self) -> list[Layer]:
        return [layer for layer in (self.root, *self.layers) if isinstance(layer, Layer)]


class Outcome(Struct, frozen=True, kw_only=True):
    status: Status
    exit_code: int | None = None
    peak_memory: int | None = None
    missing_download: MissingDownload | None = None
    """For a failed step, what it asked for and did not get. That need not be why it failed."""
    repeats: StepRepeats | None = None
