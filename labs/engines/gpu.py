"""Finding this machine's NVIDIA GPUs: their device nodes, and the driver's libraries."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from labs.model.errors import LabError
from labs.model.plan import DRIVER_DIR

QUERY = ("--query-gpu=index,uuid,name,driver_version", "--format=csv,noheader")

_LIBRARIES = re.compile(
    r"lib(cuda|cudadebugger|nvidia-(ml|ptxjitcompiler|fatbinaryloader|compiler|gpucomp|nvvm\d*))\.so(\.\d+)*"
)
_DEV = Path("/dev")
_SHARED_NODES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools")


class Passthrough(Struct, frozen=True):
    devices: list[str]
    files: dict[str, str]
    """The host's file for each path in the container."""
    facts: dict[str, str]
    slices: tuple[str, ...] = ()
    """The MIG devices that were asked for. They share their card's node, so CUDA is told which to use."""

    def environment(self, env: dict[str, str]) -> dict[str, str]:
        """A step's variables, with those that lead to the driver."""
        folders = {"LD_LIBRARY_PATH": f"{DRIVER_DIR}/lib", "PATH": f"{DRIVER_DIR}/bin"}
        added = {name: f"{folder}:{env[name]}" if env.get(name) else folder for name, folder in folders.items()}
        return env | added | ({"CUDA_VISIBLE_DEVICES": ",".join(self.slices)} if self.slices else {})


class NoGpu(LabError):
    def __init__(self, why: str) -> None:
        fix = "Use a machine that has one (--host), or stop before the step with --until."
        super().__init__(f"This step needs a GPU, and {why}.", fix)
        self.why = why


def parse_query(output: str) -> list[list[str]]:
    """The rows of nvidia-smi's answer to QUERY."""
    rows = [[cell.strip() for cell in line.split(",")] for line in output.splitlines()]
    return [row for row in rows if len(row) == 4 and row[0].isdigit()]


def gpu_facts(rows: Sequence[Sequence[str]]) -> dict[str, str]:
    return {"gpu": ", ".join(row[2] for row in rows), "gpu_driver": rows[0][3]}


def find_gpus(wanted: Sequence[str]) -> Passthrough:
    """The GPUs or MIG devices with these indices or UUIDs; with none named, all of them."""
    smi = shutil.which("nvidia-smi")
    if not smi:
        raise NoGpu("this machine has no NVIDIA driver (nvidia-smi is not on PATH)")
    said = _output(smi, *QUERY).strip()
    rows = everything = parse_query(said)
    if not rows:
        raise NoGpu(f"nvidia-smi says: {said.splitlines()[0].rstrip('.')}" if said else "nvidia-smi finds none")
    slices = tuple(name for name in wanted if name.startswith("MIG-"))
    if slices:
        cards_of = _cards_of_slices(_output(smi, "-L"))
        wanted = [cards_of.get(name, name) for name in wanted]
    if wanted:
        if missing := [name for name in wanted if not any(name in row[:2] for row in rows)]:
            raise NoGpu(f"there is no GPU {missing[0]}, only GPU {', '.join(row[0] for row in rows)}")
        rows = [row for row in rows if set(row[:2]) & set(wanted)]
    if (_DEV / "dxg").exists():
        raise LabError(
            "This step needs a GPU, and under WSL only Docker can pass one on.",
            "Use --engine docker, with Docker Desktop or NVIDIA's container toolkit.",
        )
    if not (_DEV / "nvidia-uvm").exists() and shutil.which("nvidia-modprobe"):
        _output("nvidia-modprobe", "-u", "-c=0")  # as libcuda does on first use, but cannot from a container
    if rows == everything:
        cards = [str(node) for node in _DEV.glob("nvidia[0-9]*")]
    else:
        details = _output(smi, "-q", "-i", ",".join(row[1] for row in rows))
        cards = [f"{_DEV}/nvidia{minor}" for minor in re.findall(r"Minor Number\s*: (\d+)", details)]
    nodes = [f"{_DEV}/{name}" for name in _SHARED_NODES if (_DEV / name).exists()]
    if not cards or f"{_DEV}/nvidia-uvm" not in nodes:
        raise NoGpu("the driver's device nodes (/dev/nvidia0, /dev/nvidia-uvm) are missing")
    if slices:
        nodes += map(str, _DEV.glob("nvidia-caps/nvidia-cap*"))
    files = {f"{DRIVER_DIR}/lib/{name}": path for name, path in _driver_libraries().items()}
    files[f"{DRIVER_DIR}/bin/nvidia-smi"] = os.path.realpath(smi)
    return Passthrough([*cards, *nodes], files, gpu_facts(rows), slices)


def _cards_of_slices(listing: str) -> dict[str, str]:
    """The card's UUID for each MIG device's, from `nvidia-smi -L`, which lists them under their card."""
    found, card = {}, ""
    for name in re.findall(r"\(UUID: (\S+)\)", listing):
        if name.startswith("MIG-"):
            found[name] = card
        else:
            card = name
    return found


def _driver_libraries() -> dict[str, str]:
    """The libraries beside the libcuda.so.1 that a program on the host would load."""
    cache = _output(shutil.which("ldconfig") or "/sbin/ldconfig", "-p")
    folders = [
        *filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":")),
        *re.findall(r"libcuda\.so\.1 \(.*64.*\) => (.*)/", cache),
    ]
    for folder in folders:
        if "stubs" not in folder and os.path.exists(f"{folder}/libcuda.so.1"):
            real = Path(folder, "libcuda.so.1").resolve().parent
            found = (file for place in (real, Path(folder)) for file in place.iterdir())
            return {
                file.name: str(file.resolve())
                for file in found
                if _LIBRARIES.fullmatch(file.name) and file.exists()
            }
    raise NoGpu("the driver's libcuda.so.1 was not found")


def _output(*command: str) -> str:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stdout
    except subprocess.TimeoutExpired as error:
        raise NoGpu(f"{command[0]} gives no answer") from error
