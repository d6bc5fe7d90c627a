"""The nearest that lab has to someone's distribution, processor and tools."""

from __future__ import annotations

import re

from msgspec import Struct

from labs.model.distros import DEFAULT_DISTRO, DISTROS
from labs.model.errors import LabError, UsageError
from labs.model.versions import matches, version_key
from labs.store.context import Context

NEWEST_STABLE = "debian:13"
_SYSROOTS = ("2.12", "2.17", "2.28", "2.34", "2.39")
_GLIBC = {
    "debian": {"8": "2.19", "9": "2.24", "10": "2.28"},
    "ubuntu": {
        "14.04": "2.19",
        "16.04": "2.23",
        "18.04": "2.27",
        "19.04": "2.29",
        "19.10": "2.30",
        "20.04": "2.31",
        "20.10": "2.32",
        "21.04": "2.33",
        "21.10": "2.34",
        "22.10": "2.36",
        "23.04": "2.37",
        "23.10": "2.38",
        "24.10": "2.40",
        "25.04": "2.41",
        "25.10": "2.42",
    },
    "rhel": {"6": "2.12", "7": "2.17", "8": "2.28", "9": "2.34", "10": "2.39"},
}
_GCC = {
    "debian": {"8": "4.9", "9": "6", "10": "8"},
    "rhel": {"6": "4.4", "7": "4.8", "8": "8", "9": "11", "10": "14"},
}
# Processors that lab cannot run stand in for one that has the same sign of char, size of long or byte order.
_CPUS = (
    (r"x86[_-]64|amd64|x64", "amd64", ""),
    (r"aarch64|arm64|armv8", "arm64", ""),
    (r"i[3-6]86|x86", "i386", ""),
    (r"s390x", "s390x", ""),
    (r"(?:ppc|powerpc)64(?:le|el)|riscv64", "arm64", "whose char is unsigned too"),
    (r"(?:ppc|powerpc|sparc|mips)(?:64)?|s390|hppa|m68k", "s390x", "which is big-endian too"),
    (r"arm\w*|mipsel|riscv32", "i386", "whose long has 32 bits too"),
)


class NearestRoot(Struct, frozen=True):
    """A distribution, or a glibc for the compilers to build against on lab's own root, or neither."""

    distro: str | None = None
    sysroot: str | None = None

    @property
    def glibc(self) -> str | None:
        return DISTROS[self.distro].glibc if self.distro else self.sysroot


def glibc_of(distro: str) -> str | None:
    """The glibc of a release such as "fedora:40". None if lab does not know it, or it still changes."""
    if distro in DISTROS:
        return DISTROS[distro].glibc
    family, _, version = distro.partition(":")
    if family == "fedora" and version.isdecimal() and int(version) >= 29:
        return f"2.{int(version) - 1}"  # both come out twice a year
    return _GLIBC.get(family, {}).get(version)


def glibc_on(day: str) -> str:
    """The newest glibc on a day such as "2022-09-16". One comes out each February and August."""
    year, month = int(day[:4]), int(day[5:7])
    return f"2.{max(30 + 2 * (year - 2020) + (month >= 2) + (month >= 8), 12)}"


def gcc_of(distro: str) -> str | None:
    """The series of GCC that a release such as "fedora:40" came with. None if that is not known."""
    if distro in DISTROS:
        return DISTROS[distro].gcc
    family, _, version = distro.partition(":")
    year, _, month = version.partition(".")
    if family == "fedora" and year.isdecimal() and int(year) >= 26:
        return str((int(year) - 12) // 2)  # two releases for each yearly series
    if family == "ubuntu" and year.isdecimal() and int(year) >= 16:
        return str(int(year) - (10 if month == "10" else 11))
    return _GCC.get(family, {}).get(version)


def nearest_root(
    distro: str | None, glibc: str | None, needs_distro: bool = False, without: str = ""
) -> NearestRoot:
    """The root that is nearest to a distribution and a glibc. `without` is a family that cannot be had."""
    if (
        distro in DISTROS
        and DISTROS[distro].family != without
        and (glibc is None or DISTROS[distro].glibc in (glibc, None))
    ):
        return NearestRoot(distro)
    glibc = glibc or (glibc_of(distro) if distro else None)
    if glibc is None:
        return NearestRoot(NEWEST_STABLE if distro else None)
    roots = [] if needs_distro else [NearestRoot(sysroot=version) for version in _SYSROOTS]
    roots += [NearestRoot(name) for name, each in DISTROS.items() if each.glibc and each.family != without]
    wanted = _minor(glibc)

    def distance(root: NearestRoot) -> tuple[int, bool, int]:
        minor = _minor(root.glibc or "")
        return abs(minor - wanted), str(root.distro).startswith("ubuntu"), -minor

    return min(roots, key=distance)


def is_out_of_reach(ctx: Context | None, distro: str | None) -> bool:
    """Whether this machine gets Debian's packages but not those of `distro`, as behind some mirrors."""
    from labs.inputs.distro_archive import DistroArchive

    def answers(name: str) -> bool:
        assert ctx
        try:
            return name not in ctx.unreachable and bool(DistroArchive(ctx, DISTROS[name]).index())
        except LabError:
            ctx.unreachable.add(name)
            return False

    is_debian = distro is None or DISTROS[distro].family == "debian"
    return not (is_debian or ctx is None or ctx.offline or answers(str(distro))) and answers(DEFAULT_DISTRO)


def nearest_arch(machine: str) -> tuple[str, str]:
    """lab's name for a processor or, with the reason, for the one that is most like it."""
    found = ((name, why) for pattern, name, why in _CPUS if re.fullmatch(pattern, machine.lower()))
    return next(found, ("amd64", "for want of a nearer one"))


def nearest_version(ctx: Context | None, tool: str, version: str) -> str | None:
    """`version` if lab has it or cannot find out, else the nearest that it has. None if it has no such tool."""
    from labs.tools.catalog import tool_versions

    if tool == "gcc" and version.split(".")[1:2] == ["0"]:  # a snapshot, on the way to the series' first release
        version = f"{version.partition('.')[0]}.1"
    try:
        known = tool_versions(ctx, tool) if ctx else [version]
    except UsageError:
        return None
    except LabError:
        return version
    parts = version.split(".")
    if any(matches(version, each) for each in known):
        return version
    series = (".".join(parts[:count]) for count in range(len(parts) - 1, 0, -1))
    related = next(filter(None, ([each for each in known if matches(prefix, each)] for prefix in series)), known)
    later = [each for each in related if version_key(each) > version_key(version)]
    return ".".join((later[0] if later else related[-1]).split(".")[: max(len(parts), 2)])


def _minor(glibc: str) -> int:
    return int(glibc.split(".")[1])
