"""What was seen to happen in a run's container. It is stored in snapshots, so new fields need defaults."""

from __future__ import annotations

import re

from msgspec import Struct


class ProgramUse(Struct, frozen=True, kw_only=True):
    """A compiler or build tool on the container's PATH."""

    path: str
    """In the container, with links followed."""
    tool: str | None = None
    """The recipe's tool that provides it. None for the root's own."""
    is_compiler: bool = True
    runs: int = 0
    checks: int = 0
    """How many of those only asked its version, or were a build system's feature checks."""
    is_native: bool = False
    """Whether it was told to compile for the machine's own processor, as by -march=native."""
    uses_cuda: bool = False
    """Whether it was given CUDA code, or the toolkit's headers or libraries."""
    cached: int = 0
    """How many of its compiles came from the compiler cache."""


class FailedCommand(Struct, frozen=True, kw_only=True):
    """A compile or link that failed, other than a build system's feature check. A search may record others."""

    argv: tuple[str, ...]
    """Starts with the name that the compiler has on PATH, such as "cc" or "g++"."""
    folder: str
    exit_code: int
    tool: str | None = None
    env: dict[str, str] = {}
    """The variables that compilers read, where they differ from the run's."""


class Frame(Struct, frozen=True, kw_only=True):
    module: str
    """The path of the program or library."""
    function: str | None = None
    file: str | None = None
    line: int | None = None

    @property
    def is_the_projects(self) -> bool:
        # Without -g, the C++ library's templates are known only by their names.
        if re.match(r"(?:[^(<]* )?(?:std|__gnu_cxx)::", self.function or ""):
            return False
        places = [place for place in (self.module, self.file) if place]
        return not any(re.match(r"/lib|/usr/|/bin/|/opt/lab/(?!prefix/)|linux-", place) for place in places)


class Crash(Struct, frozen=True, kw_only=True):
    """A process's death by signal."""

    signal: str
    """As in "SIGSEGV"."""
    program: str
    frames: tuple[Frame, ...] = ()
    """Innermost first."""
    is_stack_overflow: bool = False
    """Then the innermost frame is a matter of chance, and those that repeat say where it happened."""

    @property
    def site(self) -> Frame | None:
        """The innermost frame in the project's own code or, failing that, of all."""
        own = [frame for frame in self.frames if frame.is_the_projects]
        return next(iter(own or self.frames), None)
