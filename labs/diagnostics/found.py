"""What a log says that the build found, with its version."""

from __future__ import annotations

import re

from msgspec import Struct

from labs.model.needs import Kind, Need

_N = r"(?P<name>[A-Za-z][\w.+-]{0,60})"
_V = r"(?P<version>\d{1,8}(?:\.\d{1,6}){0,3}[a-z]?)"
_FOUND: tuple[tuple[Kind, str], ...] = (
    ("cmake", rf"-- Found {_N}: (?:.{{0,400}}?\(found (?:suitable |exact )?version ['\"]{_V})?"),
    ("cmake", rf"-- (?:Found |Using )?{_N}(?: version:?)? {_V}(?: at | found|$)"),
    ("pkg-config", rf"-- +Found {_N}, version {_V}"),
    ("pkg-config", rf"[Dd]ependency {_N} (?:\(modules: .*\) )?found: YES(?: {_V})?"),
    ("program", rf"^Found (?P<name>pkg-config): (?:YES )?\(?/\S+(?: \(?{_V})?"),
    ("program", r"^checking for (?P<name>pkg-config|bison|flex)\.\.\. (?!no)"),
    ("program", r"^(?P<name>pkg-config) --"),
    ("program", rf"^Program (?P<name>bison|flex|swig|perl|m4|gperf|nasm) found: YES(?: {_V})?"),
    ("library", rf"^Library {_N} found: YES"),
    ("library", rf"^checking for \S+ in -l{_N}\.\.\. yes"),
    ("pkg-config", rf"^checking for {_N} [>=]+ [\d.]+\.\.\. yes"),
    ("name", rf"^ *{_N}/{_V}(?:[#@]\S*)?(?: - (?:Cache|Download)|: Already installed| from ')"),  # Conan
    ("name", rf"^(?: +\*? ?|Installing \d+/\d+ ){_N}(?:\[\S*\])?:\w+-[\w-]+(?:@| -> ){_V}"),  # vcpkg
    ("name", rf"\^{_N}@=?{_V}"),  # Spack
)
_TELLING = re.compile(r"ound|Using|version|-- \S+ \d|checking for|pkg-config|/\d|@|->")


class Found(Struct, frozen=True):
    """Something that a check found, as in "found zlib 1.2.13"."""

    need: Need
    version: str | None
    log_line: int
    """From 1."""
    quote: str


def found_in(text: str) -> list[Found]:
    """What the log says was found, in the log's order."""
    found = []
    for number, line in enumerate(text.split("\n"), 1):
        for kind, pattern in _FOUND if _TELLING.search(line := line[:1000]) else ():
            for match in re.finditer(pattern, line):
                found.append(Found(Need(kind, match["name"]), match.groupdict().get("version"), number, match[0]))
    return found
