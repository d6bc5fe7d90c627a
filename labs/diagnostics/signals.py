"""The signals that end a program, with the words that shells, make and test runners have for each."""

from __future__ import annotations

import re

from msgspec import Struct


class Signal(Struct, frozen=True):
    number: int
    """On Linux, whichever system lab itself runs on."""
    name: str
    descriptions: tuple[str, ...]
    """As a shell or make prints it."""
    in_ctest: str = ""
    """A pattern for CTest's own words."""
    is_crash: bool = True
    """False for one that another program sends."""


SIGNALS = (
    Signal(4, "SIGILL", ("Illegal instruction",), "ILLEGAL|Illegal"),
    Signal(5, "SIGTRAP", ("Trace/breakpoint trap",)),
    Signal(6, "SIGABRT", ("Aborted", "Abort trap"), "(?:Subprocess|Child) aborted"),
    Signal(7, "SIGBUS", ("Bus error",)),
    Signal(8, "SIGFPE", ("Floating point exception", "Floating-point exception"), "NUMERICAL|Numerical"),
    Signal(9, "SIGKILL", ("Killed",), "(?:Subprocess|Child) killed", is_crash=False),
    Signal(11, "SIGSEGV", ("Segmentation fault",), "SEGFAULT|SegFault"),
    Signal(15, "SIGTERM", (), is_crash=False),
)
NAMES = {signal.number: signal.name for signal in SIGNALS}
CRASHES = {signal.number: signal.name for signal in SIGNALS if signal.is_crash}


def signal_in(text: str) -> str | None:
    """The name of the first signal in the table that the text speaks of."""
    return next((signal.name for signal in SIGNALS if re.search(_words(signal), text)), None)


def tells_of_a_crash(output: str) -> bool:
    """Automake and some others give only the exit status."""
    statuses = "|".join((*(str(128 + number) for number in CRASHES), "-6", "-11"))
    words = "|".join(_words(signal) for signal in SIGNALS if signal.is_crash)
    return bool(re.search(rf"{words}|(?:Error|status:?|code|with) (?:{statuses})\b", output))


def _words(signal: Signal) -> str:
    return "|".join(filter(None, (rf"{signal.name}\b", *signal.descriptions, signal.in_ctest)))
