"""The distributions that lab can make a root of."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from labs.model.errors import UsageError


class Distro(Struct, frozen=True):
    family: Literal["debian", "ubuntu"]
    version: str
    codename: str
    glibc: str | None
    """None for a release that still changes."""
    gcc: str | None
    """The series of its default compiler."""
    last_day: str | None = None
    """Of a release that has ended, as a snapshot's time. Mirrors drop its packages from then on."""

    @property
    def name(self) -> str:
        return f"{self.family}:{self.version}"


DISTROS = {
    distro.name: distro
    for distro in (
        Distro("debian", "11", "bullseye", "2.31", "10", last_day="20260831T235959Z"),
        Distro("debian", "12", "bookworm", "2.36", "12"),
        Distro("debian", "13", "trixie", "2.41", "14"),
        Distro("debian", "sid", "sid", None, None),
        Distro("ubuntu", "22.04", "jammy", "2.35", "11"),
        Distro("ubuntu", "24.04", "noble", "2.39", "13"),
        Distro("ubuntu", "26.04", "resolute", "2.43", "15"),
    )
}
"""By name, oldest first within a family."""
DEFAULT_DISTRO = "debian:12"
_WITH_SERIES = {
    "gcc": {9: "11", 10: "11", 11: "12", 12: "12", 13: "13", 14: "13", 15: "sid", 16: "sid"},
    "clang": {11: "11", 13: "12", 14: "12", 15: "12", 16: "12", 17: "13", 18: "13", 19: "12", 21: "sid", 22: "12"},
}
"""For each series of a compiler, a Debian that packages it."""


def packaged_series(compiler: str) -> list[str]:
    return [str(series) for series in _WITH_SERIES.get(compiler, ())]


def distro_with(compiler: str | None, series: int) -> Distro:
    """The default one, unless only another Debian packages that series of the compiler."""
    version = _WITH_SERIES.get(compiler or "", {}).get(series)
    return DISTROS[f"debian:{version}" if version else DEFAULT_DISTRO]


def distro_named(name: str) -> Distro:
    """Look up a distribution by version, as in "debian:12", or by code name, as in "debian:bookworm"."""
    wanted = name.lower().replace(":unstable", ":sid")
    for distro in DISTROS.values():
        if wanted in (distro.name, f"{distro.family}:{distro.codename}"):
            return distro
    raise UsageError(
        f"lab cannot make a root of {name!r}.",
        f"`distro` is one of {', '.join(DISTROS)}. For any other, name its `image`.",
    )
