"""The tools that a report names."""

from __future__ import annotations

import re
from itertools import chain

from msgspec.structs import replace

from labs.authoring.draft.prose import GAP, in_prose, versioned
from labs.authoring.draft.report import Cited, Report
from labs.compilers import CLANG, GCC, MSVC, NVCC, Compiler
from labs.model.versions import matches, version_key

_V = r"(\d{1,3}(?:\.\d{1,6}){0,3})"
_DOTTED = r"(\d{1,3}(?:\.\d{1,6}){1,3})"
_SEP = r"[\\/]+"
_PROFILE = rf"(?:compiler\.(?!version)\S+\s+){{0,8}}compiler\.version={_V}"  # Conan's


def _identifications(compiler: Compiler) -> tuple[str, ...]:
    """How CMake, Meson and the compiler itself give its version."""
    return (
        rf"The (?:CXX|C|CUDA) compiler identification is {compiler.cmake_id} {_V}",
        rf"compiler for the host machine: .{{1,200}}?\({compiler.name} {_V}",
        compiler.banner,
    )


# What tools print of themselves, best first; then what their paths and warnings give away.
_PRINTED = {
    "gcc": (
        *_identifications(GCC),
        rf"Compiler: GNU {_V}",  # vcpkg
        rf"compiler=gcc\s+{_PROFILE}",
        rf"%gcc@=?{_V}",  # Spack
    ),
    "clang": (
        *_identifications(CLANG),
        rf"Compiler: Clang {_V}",
        rf"compiler=clang\s+{_PROFILE}",
        rf"%(?:clang|llvm)@=?{_V}",
    ),
    "msvc": (*_identifications(MSVC), rf"Compiler: MSVC {_V}"),
    "cuda": (*_identifications(NVCC), rf'Found CUDA(?:Toolkit)?: .{{1,300}}?\(found (?:suitable )?version "{_V}'),
    "lld": (rf"\bLLD {_DOTTED}", rf"linker for the host machine: .{{1,200}} ld\.lld {_DOTTED}"),
    "mold": (rf"^mold {_DOTTED}",),
    "cmake": (rf"cmake version {_DOTTED}", rf"You are running version {_DOTTED}"),
    "meson": (rf"The Meson build system\s+Version: {_V}",),
    "bazel": (rf"Build label: {_DOTTED}", rf"^release {_DOTTED}"),
    "python": (rf"^Python {_DOTTED}$", r'Found Python\w*: .{1,300}?version "(\d\.\d+)'),
    "binutils": (
        r"\(GNU Binutils[^)\n]*\) (2\.\d\d)",
        r"GNU (?:ld|assembler) version (2\.\d\d)",
        r"linker for the host machine: .{1,200} ld\.(?:bfd|gold) (2\.\d\d)",
    ),
    "vs": (rf"(?:MSBuild|Build Engine) version {_DOTTED}", rf"Developer (?:Command Prompt|PowerShell) v{_DOTTED}"),
    "winsdk": (r"Windows SDK version (10\.0\.\d+)",),
}
_IMPLIED = {
    "gcc": (
        rf"/gcc/[\w.-]+/{_V}/",
        rf"/include/c\+\+/{_V}/",
        r"/bin/(?:[\w-]+-)?g(?:cc|\+\+)-(\d+)\b",
        rf"/gcc-{_DOTTED}/",
    ),
    "clang": (rf"/lib/clang/{_V}/", r"/(?:bin/clang(?:\+\+)?|lib/llvm)-(\d+)\b"),
    "msvc": (rf"MSVC{_SEP}(14\.\d\d)",),
    "cuda": (rf"CUDA{_SEP}v{_DOTTED}", rf"/cuda-{_DOTTED}", rf"CUDA {_DOTTED}\.targets"),
    "cmake": (
        rf"(?:share|tools){_SEP}cmake-{_DOTTED}",
        rf"CMakeFiles{_SEP}{_DOTTED}",
        r"CMake < (3)\.5 will be removed",
    ),
    "python": (r"\bpython(3\.\d\d?)/",),
    "vs": (r"Visual Studio (1\d) 20\d\d", rf"Visual Studio{_SEP}(20\d\d)"),
    "winsdk": (rf"Windows Kits{_SEP}10{_SEP}\w+{_SEP}(10\.0\.\d+)",),
}
_SHORT = r"(\d\d?(?:\.\d+){0,2})"
_IN_PROSE = {
    "gcc": versioned(r"(?:gcc|g\+\+)", _SHORT),
    "clang": versioned(r"(?<!apple )(?<!apple-)clang(?:\+\+|-cl)?", _SHORT),
    "msvc": rf"(?i)\b(?:msvc|cl(?:\.exe)?){GAP}(1[49]\.\d\d)",
    "cuda": versioned("(?:cuda|nvcc)", r"(\d\d?(?:\.\d)?)"),
    "cmake": versioned("cmake", _DOTTED),
    "lld": versioned("lld", _SHORT),
    "mold": versioned("mold", _DOTTED),
    "meson": versioned("meson", _DOTTED),
    "bazel": versioned("bazel", _DOTTED),
    "python": versioned("python3?", r"([23]\.\d\d?)"),
    "binutils": versioned("(?:binutils|ld(?:\\.bfd)?|gas)", r"(2\.\d\d)"),
    "vs": rf"(?i)\b(?:Visual Studio|VS|MSVC){GAP}(20[12]\d)\b",
    "winsdk": rf"(?i)\bSDK{GAP}(10\.0\.\d+)",
}
_VS_YEARS = {"2015": "14", "2017": "15", "2019": "16", "2022": "17", "2026": "18"}

_COMPILER_STYLES = {
    "msvc": r"(?:error|warning) (?:C|LNK|MSB)\d{4}|\.vcxproj",
    "clang": r"\d (?:errors?|warnings?) generated|\[-Werror,|/c\+\+/v1/|^clang(?:\+\+)?(?:-\d+)?: error",
    "gcc": r"\bcc1(?:plus)?: |collect2: |: In (?:member )?function "
    r"|not declared in this scope|does not name a type",
}


def versions(report: Report, tool: str) -> list[Cited]:
    """The tool's version; or several, where the report's prose leaves open which one failed."""
    for pattern in _PRINTED[tool]:
        printed = report.find_all(pattern)
        # A machine's C and C++ compilers need not be one version.
        alike = [each for each in printed if bool(re.search(r"\+\+|CXX", each.quote)) == _is_about_cxx(report)]
        if found := report.nearest(alike or printed):
            return [_as_requested(tool, found)]
    stated: dict[str, Cited] = {}
    for mention in in_prose(report, _IN_PROSE[tool]):
        mention = _as_requested(tool, mention)
        stated.setdefault(mention.value, mention)
    if found := report.find(*_IMPLIED.get(tool, ())):
        found = _as_requested(tool, found)
        stated = {value: each for value, each in stated.items() if value.startswith(f"{found.value}.")}
        stated = stated if len(stated) == 1 else {found.value: found}
    # "GCC 13" and "GCC 13.2" are one answer.
    return [each for value, each in stated.items() if not any(other.startswith(f"{value}.") for other in stated)]


def is_only_said_later(report: Report, tool: str) -> bool:
    """Whether the tool's version stands only in sentences after the error, which may be someone else's."""
    is_shown = report.find(*_PRINTED[tool], *_IMPLIED.get(tool, ()))
    return not is_shown and all(cited.line > (report.error_line or 0) for cited in versions(report, tool))


def all_versions(report: Report, tool: str) -> list[Cited]:
    """Every version of the tool that the report has, whatever it says of it. The likeliest to fail comes first."""
    if tool not in _PRINTED:
        return []
    patterns = (*_PRINTED[tool], *_IMPLIED.get(tool, ()), _IN_PROSE[tool])
    others = (_as_requested(tool, cited) for pattern in patterns for cited in report.find_all(pattern))
    # Most failures come with a new version. But a title is written in haste, so it must not stand alone.
    in_text = {_as_requested(tool, cited).value for cited in report.find_all(_IN_PROSE[tool]) if cited.line > 1}
    likely = sorted(
        versions(report, tool), key=lambda cited: (cited.value in in_text, version_key(cited.value)), reverse=True
    )
    return list({cited.value: cited for cited in (*likely, *others, *reversed(likely))}.values())


def said_to_work(report: Report) -> dict[str, str]:
    """For each tool, a version that the report names and does not say fails."""
    found = {}
    for tool, pattern in _IN_PROSE.items():
        failing = [cited.value for cited in all_versions(report, tool)[:1] if versions(report, tool)]
        for cited in report.find_all(pattern) if failing else ():
            version = _as_requested(tool, cited).value
            if not (matches(version, failing[0]) or matches(failing[0], version)):
                found[tool] = version
    return found


def linker(report: Report) -> Cited | None:
    """The linker that the report names, if that is not GNU's."""
    named = report.find(r"-fuse-ld=(lld|mold)\b", r"\b(?:ld\.)?(lld|mold): error")
    found = named or next(iter(in_prose(report, r"(?i)(?<![\w/-])(lld|mold)\b")), None)
    return found and replace(found, value=found.value.lower())


def compiler(report: Report, windows: bool) -> str | None:
    """The compiler that failed: by what it printed of itself, by the style of its errors, or by name."""
    names = ("msvc", "clang", "gcc") if windows else ("gcc", "clang")
    printed = (replace(found, value=name) for name in names if (found := report.find(*_PRINTED[name])))
    identified = report.nearest(sorted(printed, key=lambda found: ("identification" in found.quote, found.line)))
    if identified:
        return identified.value
    styled = (name for name, style in _COMPILER_STYLES.items() if name in names and report.find(style))
    versioned_ones = (name for name in names if versions(report, name))
    named = (name for name in reversed(names) if in_prose(report, rf"(?i)\b{name}\b"))
    return next(chain(styled, versioned_ones, named), None)


def _is_about_cxx(report: Report) -> bool:
    error = report.error
    return not (error and (error.origin or error.file or "").partition(":")[0].endswith(".c"))


def _as_requested(tool: str, found: Cited) -> Cited:
    """Distributions number their patch releases in their own ways, so a recipe asks for `major.minor`."""
    version = _VS_YEARS.get(found.value, found.value) if tool == "vs" else found.value
    if tool == "msvc":
        version = re.sub(r"^14\.", "19.", version)  # toolset 14.N holds cl 19.N
    return replace(found, value=version if tool == "winsdk" else ".".join(version.split(".")[:2]))
