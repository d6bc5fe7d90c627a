"""Measuring and limiting a sandbox's memory: by a cgroup where one can be had, else by watching."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")


class Cgroup:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, pid: int) -> None:
        (self.folder / "cgroup.procs").write_text(str(pid))

    def oom_killed(self) -> bool:
        """Version 2 also counts kills for the machine's lack of memory, but those come with no `oom` event."""
        events = self.folder / "memory.events"
        text = (events if events.exists() else self.folder / "memory.oom_control").read_text()
        counts = dict(line.split() for line in text.splitlines())
        return counts.get("oom_kill", "0") != "0" and counts.get("oom") != "0"


def kills_for_memory() -> int:
    """How many processes the kernel has killed for memory since it started, if it says."""
    with contextlib.suppress(OSError):
        if found := re.search(rb"^oom_kill (\d+)", Path("/proc/vmstat").read_bytes(), re.MULTILINE):
            return int(found[1])
    return 0


@contextlib.contextmanager
def memory_cgroup(limit: int | None) -> Iterator[Cgroup | None]:
    """A new cgroup, if there is a limit and the system lets us make one."""
    folder = _create(limit) if limit else None
    try:
        yield Cgroup(folder) if folder else None
    finally:
        for _ in range(100 if folder else 0):
            with contextlib.suppress(OSError):  # busy until the kernel has reaped its last process
                os.rmdir(str(folder))
                break
            time.sleep(0.02)


def _create(limit: int) -> Path | None:
    own = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    if "memory" in own:
        parent, files = (
            _CGROUPS / f"memory{own['memory']}",
            ("memory.limit_in_bytes", "memory.memsw.limit_in_bytes"),
        )
    elif delegating := delegating_cgroup(_CGROUPS / own.get("", "/")[1:]):
        parent, files = delegating, ("memory.max", "memory.swap.max")
    else:
        return None
    folder = parent / f"lab-{os.getpid()}-{time.monotonic_ns()}"
    try:
        for old in parent.glob("lab-*-*"):
            if not os.path.exists(f"/proc/{old.name.split('-')[1]}"):
                with contextlib.suppress(OSError):
                    old.rmdir()
        if not os.access(parent / "cgroup.procs", os.W_OK):
            return None
        folder.mkdir()
        (folder / files[0]).write_text(str(limit))
        if (folder / files[1]).exists():
            (folder / files[1]).write_text(str(limit if "memory" in own else 0))
    except OSError:
        with contextlib.suppress(OSError):
            folder.rmdir()
        return None
    return folder


def delegating_cgroup(own: Path) -> Path | None:
    """The nearest version 2 cgroup, from `own` upwards, whose children can have a memory limit.

    That is seldom `own`, since a cgroup that holds processes hands down no controller. The search stops at one
    with a limit of its own, such as a Slurm job's, which a step must not escape.
    """
    with contextlib.suppress(OSError):
        for folder in (own, *own.parents):
            if "memory" in (folder / "cgroup.subtree_control").read_text().split():
                return folder
            limits = [folder / name for name in ("memory.max", "memory.high", "cpu.max", "cpuset.cpus")]
            if any(file.exists() and file.read_text()[:1].isdigit() for file in limits):
                break
    return None


class Watchdog:
    """Adds up the memory of the processes in a PID namespace, through that namespace's own /proc."""

    def __init__(self, init_pid: int, limit: int | None) -> None:
        self.proc = f"/proc/{init_pid}/root/proc"
        self.limit = limit
        self.peak = 0

    def look(self) -> bool:
        """Whether they are over the limit."""
        # Until bubblewrap has changed its root, this is still the host's /proc, in which "self" resolves.
        if os.path.exists(f"{self.proc}/self"):
            return False
        used = self._sum("status", rb"(?:RssAnon|RssShmem):\s+(\d+)")
        if self.limit and used > self.limit:
            # That counts a page once for each fork that shares it. This does not, but is slower.
            used = self._sum("smaps_rollup", rb"(?:Pss_Anon|Pss_Shmem):\s+(\d+)")
        self.peak = max(self.peak, used)
        return bool(self.limit and used > self.limit)

    def _sum(self, file: str, pattern: bytes) -> int:
        kibibytes = 0
        with contextlib.suppress(OSError):
            for pid in filter(str.isdigit, os.listdir(self.proc)):
                with contextlib.suppress(OSError), open(f"{self.proc}/{pid}/{file}", "rb") as facts:
                    kibibytes += sum(map(int, re.findall(pattern, facts.read())))
        return kibibytes * 1024
