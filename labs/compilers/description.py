"""What lab knows of a compiler."""

from __future__ import annotations

from msgspec import Struct


class Compiler(Struct, frozen=True, kw_only=True):
    """The defaults are those of a compiler that takes GCC's options."""

    name: str
    tool: str | None = None
    """The key of [toolchain] that provides it. None if lab only recognises it."""
    drivers: dict[str, str]
    """The program to call for each language: "c", "c++", "fortran" or "cuda"."""
    other_drivers: tuple[str, ...] = ()
    helpers: tuple[str, ...] = ()
    """Programs that a driver starts, and that print errors under their own names."""
    banner: str
    """A pattern for what it prints of itself, whose one group is the version."""
    cmake_id: str | None = None
    """As in "The C compiler identification is GNU"."""
    syntax_only: tuple[str, ...] = ("-fsyntax-only",)
    """Added to a compile, these stop it before it generates code. Empty if it has no such flags."""
    preprocess: tuple[str, ...] = ("-E",)
    show_directives: tuple[str, ...] = ("-dI", "-dD")
    """Added to `preprocess`, these keep each #include and #define in the output."""
    preprocess_cuda: tuple[str, ...] = ()
    """Added to `preprocess`, these make it read CUDA code once, and not once for the host and each GPU."""
    architecture_options: tuple[str, ...] = ()
    """Those that add a GPU to compile for, of which preprocessing takes only one."""
    takes_value: str = (
        r"-(?:[oxDUIJLlBT]|M[FTQJ]|X[a-z_]+|i(?:system|quote|dirafter|nclude|nclude-pch|macros|sysroot)|mllvm"
        r"|target|arch|-param|-sysroot)"
    )
    """A pattern for the options whose value is the next word."""
    sanitizers: tuple[str, ...] = ()
    sanitize_flag: str = "-fsanitize={}"
    """Turns on one sanitizer."""
    host_options: tuple[str, ...] = ()
    """For one that hands code on to a host compiler, the options that name it."""
    marks_toolkit: bool = False
    """Whether builds find its headers and libraries from where it is on PATH."""

    @property
    def all_drivers(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.drivers.values(), *self.other_drivers)))
