"""The operating system, distribution, processor and C libraries that a report names."""

from __future__ import annotations

import re

from msgspec.structs import replace

from labs.authoring.draft.prose import in_prose, versioned
from labs.authoring.draft.report import Cited, Report
from labs.model.distros import DISTROS

_BSD = r"\b(?i:(?:Free|Open|Net)BSD|DragonFly|Solaris|illumos|Haiku|AIX)\b"
_SYSTEMS = (
    (
        "windows",
        r"to target Windows [\d.]+|Building for: Visual Studio \d+|\.vcxproj|\b[A-Z]:[\\/]\w[\w .-]*[\\/]"
        r"|^os=Windows|Host: \w+-windows|mingw32-make|process_begin: CreateProcess",
    ),
    (
        "macos",
        r"AppleClang|Apple clang|Xcode\.app|/Library/Developer/|for architecture (?:arm64|x86_64)|^os=Macos",
    ),
    ("linux", r"\b\w{1,20}-linux-(?:gnu|musl)|^os=Linux|Host: \w+-linux"),
)
_SYSTEMS_IN_PROSE = (
    ("linux", r"\b(?:Ubuntu|Debian|Fedora|CentOS|RHEL|Rocky|Alpine|Gentoo|Linux|WSL|glibc|musl)\b"),
    ("windows", r"\bWindows\b|\bMSVC\b|Visual Studio|error (?:C|LNK)\d{4}"),
    ("macos", r"(?i)\bmacOS\b|\bOS ?X\b"),
)
_CODENAMES = {
    **{distro.codename: name for name, distro in DISTROS.items()},
    "buster": "debian:10",
    "focal": "ubuntu:20.04",
    "bionic": "ubuntu:18.04",
    "unstable": "debian:sid",
    "testing": "debian:sid",
}
_DISTROS = (
    ("ubuntu:{}", r"(?i)ubuntu(?:[ :-]|\d[\d.]*~)?(\d\d\.(?:04|10))\b"),
    ("ubuntu:{}.04", r"(?i)\bubuntu (1[468]|2[02468])\b(?!\.\d)"),
    ("debian:{}", r"(?i)debian(?: GNU/Linux)?[ :-]?(\d\d?)\b(?!\.\d+\.\d)|[+~]deb(\d\d)u\d"),
    ("{}", rf"(?i)\b(?:debian|ubuntu)\b[ :/(GNULinux]{{1,12}}({'|'.join(_CODENAMES)})\b"),
    ("{}", r"(?i)\b(bullseye|bookworm|trixie|jammy)\b"),
    ("fedora:{}", r"(?i)fedora(?: Linux)?[ :-]?(\d\d)\b|\.fc(\d\d)\b"),
    (
        "rhel:{}",
        r"(?i)\b(?:rhel|centos(?: stream)?|rocky|alma|red hat enterprise)(?: ?linux)?[ :-]?(\d\d?)\b"
        r"|\.el(\d\d?)\b",
    ),
    ("alpine", r"(?i)\b(alpine)\b"),
    ("{}", r"(?i)\b(arch(?= ?linux)|manjaro|gentoo|tumbleweed|rawhide|nixos)"),
)
_MACHINE = (
    r"aarch64|arm64|armv[5-8]\w?|armhf|armel|s390x|i[3-6]86|(?:ppc|powerpc)(?:64(?:le|el)?)?|riscv64|sparc64"
    r"|mips(?:64)?(?:el)?|x86[_-]64|amd64"
)
_MACHINE_PRINTED = (
    rf"(?:Host machine cpu family: |^Target: |host system type\.\.\. |^arch=|Architecture: +|Host: )"
    rf"({_MACHINE})\b",
    rf"(?:^|[ /])({_MACHINE})-(?:\w+-)?linux-\w+(?:-g(?:cc|\+\+)\b|/)",
    rf"\b(?:arch=linux-[\w.]+-|temp\.linux-|\.(?:fc|el)\d+\.)({_MACHINE})\b",
)
_MACHINE_IN_WORDS = (
    (r"(?i)\bbig[ -]endian\b", "s390x"),
    (r"(?i)\b32[ -]?bit ARM\b", "armv7"),
    (r"(?i)\b(?:Raspberry Pi|Graviton|Jetson|64[ -]?bit ARM)\b", "arm64"),
    (
        r"(?i)\b32[ -]?bits? (?:x86|Linux|Debian|Ubuntu|system|platform|machine|arch|build|host|target)"
        r"|^arch=x86$",
        "i386",
    ),
)


def system(report: Report) -> Cited | None:
    """The value is "linux", "windows", "macos" or, as the report spells it, the name of another Unix."""
    for name, pattern in _SYSTEMS:
        if found := report.find_all(pattern):
            return replace(found[0], value=name)
    if found := in_prose(report, _BSD):
        return found[0]
    for name, pattern in (("linux", r"/usr/(?:bin|lib|include)/[\w+.-]*"), *_SYSTEMS_IN_PROSE):
        if found := in_prose(report, pattern):
            return replace(found[0], value=name)
    named = distro(report)
    return named and replace(named, value="linux")


def distro(report: Report) -> Cited | None:
    """The reporter's distribution, such as "ubuntu:24.04". Red Hat's kin are all "rhel"."""
    return next(iter(distros(report)), None)


def distros(report: Report) -> list[Cited]:
    """The distributions named. Those before the error come first: a later one may be someone else's."""
    found = [
        replace(cited, value=_CODENAMES.get(value, value))
        for name, pattern in _DISTROS
        for cited in in_prose(report, pattern)
        if (value := name.format(cited.value.lower()))
    ]
    return sorted(found, key=lambda cited: cited.line > (report.error_line or cited.line))


def machine(report: Report) -> Cited | None:
    """What a tool printed, else the first that the text names, of which x86-64 is the least telling."""
    named = in_prose(report, rf"(?i)(?<![\w/.-])({_MACHINE})(?![\w/]|-linux-)")
    named += [replace(each, value=name) for words, name in _MACHINE_IN_WORDS for each in in_prose(report, words)]
    named.sort(key=lambda each: bool(re.fullmatch(r"(?i)x86.64|amd64", each.value)))
    found = report.find(*_MACHINE_PRINTED) or next(iter(named), None)
    return found and replace(found, value=found.value.lower())


def glibc(report: Report) -> Cited | None:
    printed = report.find(r"^ldd \(.*\) (2\.\d\d?)\b", r"-with-glibc(2\.\d\d?)\b")
    stated = in_prose(report, versioned("(?<!['@])(?:glibc|libc6|GNU C Library)", r"(2\.\d\d?)"))
    return printed or next(iter(stated), None)


def musl(report: Report) -> Cited | None:
    return next(iter(in_prose(report, r"(?i)\bmusl(?:linux)?\b|\bAlpine\b")), None)


def libcxx(report: Report) -> Cited | None:
    printed = report.find(r"/c\+\+/v1/|-stdlib=libc\+\+|\bstd::__1::|compiler\.libcxx=libc\+\+")
    return printed or next(iter(in_prose(report, r"(?i)\blibc\+\+(?!abi)|\blibcxx\b(?!=)")), None)
