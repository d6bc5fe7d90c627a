"""What a build looked for, found and gave up on, as typed values. Other packages use these, and not the text."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path
from typing import Literal

from msgspec import Struct

from labs.diagnostics import lacks
from labs.diagnostics.complaint import Complaint, complaint_in
from labs.diagnostics.found import Found, found_in
from labs.diagnostics.symptoms import Symptom, missing_system_compiler, symptoms_in
from labs.model.needs import Need

_MOST_READ = 2**22
_ERROR_PLACE = re.compile(r"(?m)^(?:/src/|[./]*)([\w./+-]{1,200}):(\d{1,9}):\d+: (fatal )?error")
_GAVE_UP = re.compile(
    r"(?m)^[ \t]{0,8}(?:(\S*make\S*): \*\*\* \[(?:([^\s:]+):(\d{1,9}): |<builtin>: )?([^\]\n]+)\](?!.*\(ignored\))"
    r"|FAILED: (?:\[code=\d+\] )?(\S+))"
)


class Place(Struct, frozen=True):
    """Where a compiler found an error. The path is relative to whichever folder it ran in."""

    file: str
    line: int
    is_fatal: bool


class GaveUp(Struct, frozen=True, kw_only=True):
    """A target that make or Ninja could not build."""

    target: str
    folder: str = "."
    makefile: str | None = None
    line: int | None = None
    """Of the makefile's command that failed."""


class Facts(Struct, frozen=True, kw_only=True):
    stop: str = ""
    """The message with which a configure step gave up. It is for showing and comparing, not for matching."""
    stopped_by: Literal["CMake", "Meson", "script"] | None = None
    lacks: tuple[Need, ...] = ()
    """What the step stopped for want of."""
    missed: tuple[Need, ...] = ()
    """All that it looked for and did not find before it failed, whether that mattered or not, in order."""
    found: tuple[Found, ...] = ()
    gave_up: tuple[GaveUp, ...] = ()
    complaint: Complaint = Complaint()
    symptoms: frozenset[Symptom] = frozenset()
    missing_system_compiler: str | None = None
    """A compiler that the build called by a name which only a distribution's has, such as /usr/bin/cc."""
    error_places: tuple[Place, ...] = ()
    include_folders: tuple[str, ...] = ()
    """The folders under /usr that a compiler was told to search, as by -I/usr/include/lua5.1."""
    named_logs: tuple[str, ...] = ()
    """The log files that `stop` refers to."""
    required_by: tuple[tuple[str, str], ...] = ()
    """Each pkg-config module that is missing, with the module that requires it."""
    stop_identifiers: frozenset[str] = frozenset()
    """The words of `stop`, among which are the CMake variables that it names."""
    unfound_packages: tuple[str, ...] = ()
    """Those whose CMake Find module stopped the step."""


def read_facts(log: Path | str) -> Facts:
    """Read a log's text, or the last 4 MiB of a file. A link is not followed, as a step may have made it."""
    return _facts_in(log[-_MOST_READ:] if isinstance(log, str) else end_of(log))


@functools.lru_cache(maxsize=4)  # a search asks many things of its latest logs
def _facts_in(log: str) -> Facts:
    text = lacks.plain(log)
    stop = lacks.stopping_message(text)
    is_cmake = "CMake Error" in stop
    return Facts(
        stop=stop,
        stopped_by="CMake" if is_cmake else "Meson" if "meson.build" in stop else "script" if stop else None,
        lacks=tuple(lacks.needs_in_log(text)),
        # CMake goes on after most errors, and what it misses then is not their cause.
        missed=tuple(lacks.failed_checks(text.partition("\nCMake Error")[0] + "\n" + stop if is_cmake else text)),
        found=tuple(found_in(text)),
        gave_up=tuple(gave_up_on(text)),
        complaint=complaint_in(text, stop),
        symptoms=symptoms_in(text, stop),
        missing_system_compiler=missing_system_compiler(text),
        error_places=tuple(
            Place(name, int(line), bool(fatal)) for name, line, fatal in _ERROR_PLACE.findall(text)
        ),
        include_folders=tuple(dict.fromkeys(re.findall(r"\s-I ?(/usr/[\w./+-]{1,200})", text))),
        named_logs=tuple(re.findall(r"/[\w./+-]{1,200}\.log\b", stop)),
        required_by=_required_by(text),
        stop_identifiers=frozenset(re.findall(r"\w+", stop)),
        unfound_packages=tuple(re.findall(r"Could NOT find (\w+)", stop)),
    )


def read_probe_log(log: Path) -> Facts:
    """Read a build system's own record of its checks, such as config.log. It has no failure of its own."""
    text = lacks.plain(end_of(log)).partition("## Cache variables. ##")[0]
    return Facts(missed=tuple(lacks.complaints(text)), required_by=_required_by(text))


def gave_up_on(text: str) -> list[GaveUp]:
    """The first 200, innermost first."""
    targets = []
    for found, _ in zip(_GAVE_UP.finditer(text), range(200), strict=False):
        make, makefile, line, target, output = found.groups()
        entering = text.rfind(f"{make}: Entering directory ", 0, found.start()) if make else -1
        folder = (
            text[entering : text.find("\n", entering)].partition(" directory ")[2][1:-1] if entering >= 0 else "."
        )
        targets.append(
            GaveUp(target=target or output, folder=folder, makefile=makefile, line=int(line) if line else None)
        )
    return targets


def end_of(path: Path) -> str:
    """A file's last 4 MiB. Empty for a link, which a step may point at the host's files."""
    if path.is_symlink() or not path.is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, os.fstat(file.fileno()).st_size - _MOST_READ))
        return file.read().decode(errors="replace")


def _required_by(text: str) -> tuple[tuple[str, str], ...]:
    found = re.findall(r"Package '([\w.+-]{1,80})', required by '([\w.+-]{1,80})', not found", text)
    return tuple(dict.fromkeys(found))
