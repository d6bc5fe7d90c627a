"""The processor and the disk of the machine that containers run on."""

from __future__ import annotations

import functools
import os
import re
import shutil
import sys
from pathlib import Path

BYTES_PER_INODE = 2**14
"""What a free inode counts as, so that one number says how near a disk is to being full in either way."""


def processor_facts(cpuinfo: str) -> dict[str, str]:
    """The model and the flags, from the text of /proc/cpuinfo."""
    fields = dict(reversed(re.findall(r"(?m)^(\w[\w ]*?)\s*: *(.*)$", cpuinfo)))
    arm = " ".join(fields[name] for name in ("CPU implementer", "CPU part") if name in fields)
    flags = (fields.get("flags") or fields.get("Features") or fields.get("features") or "").split()
    facts = {"cpu": fields.get("model name") or fields.get("cpu") or arm, "cpu_flags": " ".join(sorted(flags))}
    return {name: value for name, value in facts.items() if value}


@functools.cache
def own_processor() -> dict[str, str]:
    with open("/proc/cpuinfo", encoding="utf-8", errors="replace") as file:
        return processor_facts(file.read(2**13))  # the kernel is slow to describe hundreds of cores


def room(free_bytes: int, inodes: int, free_inodes: int) -> int:
    """Some file systems have no fixed number of inodes, and report none."""
    return min(free_bytes, free_inodes * BYTES_PER_INODE) if inodes else free_bytes


def room_at(folder: Path | str) -> int:
    if sys.platform == "win32":
        return shutil.disk_usage(folder).free
    disk = os.statvfs(folder)
    return room(disk.f_bavail * disk.f_frsize, disk.f_files, disk.f_favail)
