"""The operating system and the tools that a report names."""

from __future__ import annotations

import re
from dataclasses import replace

from labs.authoring.draft.report import Cited, Report

_V = r"(\d{1,3}(?:\.\d{1,6}){0,3})"
_DOTTED = r"(\d{1,3}(?:\.\d{1,6}){1,3})"
_SEP = r"[\\/]+"
# Between a name and its version, in prose or in an issue template's field.
_GAP = r"(?:\*\*)?(?:[ _-](?:compiler|toolkit))?(?: versions?)?[ \t:=|*`(/-]{0,30}v?"

# What tools print of themselves, best first; then what their paths and warnings give away.
_PRINTED = {
    "gcc": (
        rf"The CXX compiler identification is GNU {_V}",
        rf"The C compiler identification is GNU {_V}",
        rf"compiler for the host machine: .{{1,200}}?\(gcc {_V}",
        rf"(?:gcc|g\+\+|\bcc|c\+\+)(?:-\d+|\.exe)? \([^()\n]{{1,80}}\) {_DOTTED}",
        rf"^gcc version {_DOTTED}",
    ),
    "clang": (
        rf"The (?:C|CXX) compiler identification is Clang {_V}",
        rf"compiler for the host machine: .{{1,200}}?\(clang {_V}",
        rf"(?<!Apple )clang version {_DOTTED}",
    ),
    "msvc": (
        rf"The (?:C|CXX) compiler identification is MSVC {_V}",
        rf"Optimizing Compiler Version {_V}",
        rf"compiler for the host machine: .{{1,200}}?\(msvc {_V}",
    ),
    "cuda": (
        rf"The CUDA compiler identification is NVIDIA {_V}",
        rf"Cuda compilation tools, release {_V}",
        rf'Found CUDA(?:Toolkit)?: .{{1,300}}?\(found (?:suitable )?version "{_V}',
    ),
    "cmake": (rf"cmake version {_DOTTED}", rf"You are running version {_DOTTED}"),
    "meson": (rf"The Meson build system\s+Version: {_V}",),
    "vs": (rf"(?:MSBuild|Build Engine) version {_DOTTED}", rf"Developer (?:Command Prompt|PowerShell) v{_DOTTED}"),
    "winsdk": (r"Windows SDK version (10\.0\.\d+)",),
}
_IMPLIED = {
    "gcc": (rf"/gcc/[\w.-]+/{_V}/", rf"/include/c\+\+/{_V}/", r"/bin/(?:[\w-]+-)?g(?:cc|\+\+)-(\d+)\b"),
    "clang": (rf"/lib/clang/{_V}/", r"/(?:bin/clang(?:\+\+)?|lib/llvm)-(\d+)\b"),
    "msvc": (rf"MSVC{_SEP}(14\.\d\d)",),
    "cuda": (rf"CUDA{_SEP}v{_DOTTED}", rf"/cuda-{_DOTTED}", rf"CUDA {_DOTTED}\.targets"),
    "cmake": (rf"share{_SEP}cmake-{_DOTTED}", rf"CMakeFiles{_SEP}{_DOTTED}", r"CMake < (3)\.5 will be removed"),
    "vs": (r"Visual Studio (1\d) 20\d\d", rf"Visual Studio{_SEP}(20\d\d)"),
    "winsdk": (rf"Windows Kits{_SEP}10{_SEP}\w+{_SEP}(10\.0\.\d+)",),
}
_IN_PROSE = {
    "gcc": rf"(?i)(?<![\w/-])(?:gcc|g\+\+){_GAP}(\d\d?(?:\.\d+){{0,2}})\b",
    "clang": rf"(?i)(?<![\w/-])(?<!apple )clang(?:\+\+|-cl)?{_GAP}(\d\d?(?:\.\d+){{0,2}})\b",
    "msvc": rf"(?i)\b(?:msvc|cl(?:\.exe)?){_GAP}(1[49]\.\d\d)",
    "cuda": rf"(?i)(?<![\w/-])(?:cuda|nvcc){_GAP}(\d\d?(?:\.\d)?)\b",
    "cmake": rf"(?i)(?<![\w/-])cmake{_GAP}{_DOTTED}",
    "meson": rf"(?i)\bmeson{_GAP}{_DOTTED}",
    "vs": rf"(?i)\b(?:Visual Studio|VS|MSVC){_GAP}(20[12]\d)\b",
    "winsdk": rf"(?i)\bSDK{_GAP}(10\.0\.\d+)",
}
# The version is one that works, one that is asked for, or the newest that the GPU's driver allows.
_NOT_THE_FAILING_ONE = re.compile(
    r"(?i)(?<!not )(?<!n't )(?<!longer )\b(?:works?|worked|fine|ok(?:ay)?|succe\w+|passes|requires?|required)\b"
    r"|or (?:higher|later|newer)|at least|Driver Version|\bpolic(?:y|ies)\b"
)
_CLAUSE_END = re.compile(r"\n|[.,;] | but | while | whereas ")
_VS_YEARS = {"2015": "14", "2017": "15", "2019": "16", "2022": "17", "2026": "18"}

_COMPILER_STYLES = {
    "msvc": r"(?:error|warning) (?:C|LNK|MSB)\d{4}|\.vcxproj",
    "clang": r"\d (?:errors?|warnings?) generated|^clang(?:\+\+)?(?:-\d+)?: error",
    "gcc": r"\bcc1(?:plus)?: |collect2: |: In (?:member )?function "
    r"|not declared in this scope|does not name a type",
}
_SYSTEMS = (
    (
        "windows",
        r"to target Windows [\d.]+|Building for: Visual Studio \d+|\.vcxproj|\b[A-Z]:[\\/]\w[\w .-]*[\\/]",
    ),
    ("macos", r"AppleClang|Apple clang|Xcode\.app|/Library/Developer/|for architecture (?:arm64|x86_64)"),
    ("linux", r"\b\w{1,20}-linux-gnu|/usr/(?:bin|lib|include)/[\w+.-]*"),
)
_SYSTEMS_IN_PROSE = (
    ("linux", r"\b(?:Ubuntu|Debian|Fedora|CentOS|RHEL|Rocky|Linux|WSL)\b"),
    ("windows", r"\bWindows\b|\bMSVC\b|Visual Studio|error (?:C|LNK)\d{4}"),
    ("macos", r"(?i)\bmacOS\b"),
)


def versions(report: Report, tool: str) -> list[Cited]:
    """The tool's version; or several, where the report's prose leaves open which one failed."""
    if found := report.find(*_PRINTED[tool]):
        return [_as_requested(tool, found)]
    stated: dict[str, Cited] = {}
    for mention in _in_prose(report, _IN_PROSE[tool]):
        mention = _as_requested(tool, mention)
        stated.setdefault(mention.value, mention)
    if found := report.find(*_IMPLIED.get(tool, ())):
        found = _as_requested(tool, found)
        stated = {value: each for value, each in stated.items() if value.startswith(f"{found.value}.")}
        stated = stated if len(stated) == 1 else {found.value: found}
    # "GCC 13" and "GCC 13.2" are one answer.
    return [each for value, each in stated.items() if not any(other.startswith(f"{value}.") for other in stated)]


def compiler(report: Report, windows: bool) -> str | None:
    """The compiler that failed: by what it printed of itself, by the style of its errors, or by name."""
    names = ("msvc", "clang", "gcc") if windows else ("gcc", "clang")
    printed = (replace(found, value=name) for name in names if (found := report.find(*_PRINTED[name])))
    identified = report.nearest(sorted(printed, key=lambda found: ("identification" in found.quote, found.line)))
    if identified:
        return identified.value
    styled = (name for name, style in _COMPILER_STYLES.items() if name in names and report.find(style))
    return next(styled, None) or next((name for name in names if versions(report, name)), None)


def system(report: Report) -> Cited | None:
    """The value is "linux", "windows" or "macos"."""
    for name, pattern in _SYSTEMS:
        if found := report.find_all(pattern):
            return replace(found[0], value=name)
    for name, pattern in _SYSTEMS_IN_PROSE:
        if found := _in_prose(report, pattern):
            return replace(found[0], value=name)
    return None


def image(report: Report) -> Cited | None:
    """The distribution, as an image's name."""
    for name, pattern in (
        ("ubuntu", r"(?i)ubuntu(?:[ :-]|\d[\d.]*~)?(\d\d\.(?:04|10))\b"),
        ("debian", r"(?i)debian(?: GNU/Linux)?[ :](\d\d)\b(?!\.\d+\.\d)"),
        ("fedora", r"(?i)fedora(?: Linux)?[ :](\d\d)\b"),
    ):
        if found := _in_prose(report, pattern):
            return replace(found[0], value=f"{name}:{found[0].value}")
    return None


def _in_prose(report: Report, pattern: str) -> list[Cited]:
    cited = []
    for found in report.matches(pattern):
        before = _CLAUSE_END.split(report.text[max(found.start() - 100, 0) : found.start()])[-1]
        after = _CLAUSE_END.split(report.text[found.end() : found.end() + 100])[0]
        if not _NOT_THE_FAILING_ONE.search(before + found[0] + after):
            cited.append(report.cite(found))
    return cited


def _as_requested(tool: str, found: Cited) -> Cited:
    """Distributions number their patch releases in their own ways, so a recipe asks for `major.minor`."""
    version = _VS_YEARS.get(found.value, found.value) if tool == "vs" else found.value
    if tool == "msvc":
        version = re.sub(r"^14\.", "19.", version)  # toolset 14.N holds cl 19.N
    return replace(found, value=version if tool == "winsdk" else ".".join(version.split(".")[:2]))
