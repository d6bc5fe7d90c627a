"""An operating system on a processor, under each name that package managers and file formats have for it."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Literal


class Cpu(Enum):
    """A processor family. Its name in lower case is Debian's and OCI's for it."""

    AMD64 = ("x86_64", "64", 62)
    ARM64 = ("aarch64", "aarch64", 183)
    I386 = ("i686", "32", 3)
    S390X = ("s390x", "s390x", 22)

    def __init__(self, machine: str, conda: str, elf_machine: int) -> None:
        self.machine = machine
        """As `uname -m` prints it."""
        self.conda = conda
        self.elf_machine = elf_machine
        self.debian = self.oci = self.name.lower()


@dataclass(frozen=True)
class Platform:
    os: Literal["linux", "windows"]
    cpu: Cpu = Cpu.AMD64

    @property
    def is_windows(self) -> bool:
        return self.os == "windows"

    @property
    def conda(self) -> str:
        """conda's subdir, which also starts the lock's keys."""
        return f"{'win' if self.is_windows else self.os}-{self.cpu.conda}"

    @property
    def oci(self) -> str:
        return f"{self.os}/{self.cpu.oci}"

    @property
    def multiarch(self) -> str:
        """The folder under /usr/lib and /usr/include in Debian."""
        return f"{'i386' if self.cpu is Cpu.I386 else self.cpu.machine}-linux-gnu"


LINUX, WINDOWS = Platform("linux"), Platform("windows")


def host_platform() -> Platform | None:
    """This machine's, or None unless it is Linux on a known processor."""
    import platform

    cpu = next((cpu for cpu in Cpu if cpu.machine == platform.machine()), None)
    return Platform("linux", cpu) if cpu and platform.system() == "Linux" else None
