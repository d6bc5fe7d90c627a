"""An operating system on a processor, under each name that package managers and file formats have for it."""

from __future__ import annotations

from enum import Enum
from typing import Literal

from msgspec import Struct


class Cpu(Enum):
    """A processor family. Its name in lower case is Debian's and OCI's for it."""

    AMD64 = ("x86_64", "64", 62, "/lib64/ld-linux-x86-64.so.2")
    ARM64 = ("aarch64", "aarch64", 183, "/lib/ld-linux-aarch64.so.1")
    I386 = ("i686", "32", 3, "/lib/ld-linux.so.2")
    S390X = ("s390x", "s390x", 22, "/lib/ld64.so.1")

    def __init__(self, machine: str, conda: str, elf_machine: int, loader: str) -> None:
        self.machine = machine
        """As `uname -m` prints it."""
        self.conda = conda
        self.elf_machine = elf_machine
        self.loader = loader
        """glibc's dynamic linker."""
        self.debian = self.oci = self.name.lower()
        self.qemu = machine.replace("i686", "i386")


def cpu_named(name: str) -> Cpu | None:
    """Look up a processor by Debian's name for it, or by that of `uname -m`."""
    return next((cpu for cpu in Cpu if name in (cpu.debian, cpu.machine)), None)


class Platform(Struct, frozen=True):
    os: Literal["linux", "windows"]
    cpu: Cpu = Cpu.AMD64

    @property
    def is_windows(self) -> bool:
        return self.os == "windows"

    @property
    def ignores_case(self) -> bool:
        """Whether file names that differ only in case name one file."""
        return self.is_windows

    @property
    def conda(self) -> str:
        """conda's subdir, which also starts the lock's keys."""
        return f"{'win' if self.is_windows else self.os}-{self.cpu.conda}"

    @property
    def has_conda(self) -> bool:
        """Whether conda-forge builds compilers and tools for it."""
        return self.cpu in (Cpu.AMD64, Cpu.ARM64)

    @property
    def for_conda(self) -> Platform:
        """The platform whose conda packages serve this one."""
        return self if self.has_conda else Platform(self.os)

    @property
    def oci(self) -> str:
        return f"{self.os}/{self.cpu.oci}"

    @property
    def multiarch(self) -> str:
        """The folder under /usr/lib and /usr/include in Debian."""
        return f"{self.cpu.qemu}-linux-gnu"


LINUX, WINDOWS = Platform("linux"), Platform("windows")


def host_platform() -> Platform | None:
    """This machine's, or None unless it is Linux on a known processor."""
    import platform

    cpu = cpu_named(platform.machine())
    return Platform("linux", cpu) if cpu and platform.system() == "Linux" else None
