"""The libraries that a report says the build had: by what its tools found, and by its own words."""

from __future__ import annotations

import re
from collections.abc import Iterator

from labs.authoring.draft.prose import in_prose, is_about_the_failure, versioned
from labs.authoring.draft.report import Report, quoted
from labs.authoring.libraries import Library
from labs.dependencies.libraries import KNOWN, known_as
from labs.diagnostics.found import found_in
from labs.diagnostics.lacks import needs_in_log
from labs.model.needs import Need

_DOTTED = r"(\d{1,8}(?:\.\d{1,6}){1,3}[a-z]?)"
_PYTHON_NAMES = "numpy|cython|scipy|setuptools|pandas|torch|cffi|nanobind|scikit-build-core"
# What a build system reports as found, and lab provides in other ways or not at all.
_NO_LIBRARY = re.compile(
    r"(?i)cuda\w*|python\w*|git|doxygen|threads|openmp\w*|cmake|ninja|gcc\S*|glibc|gmake|vcpkg\S*|m|binutils|llvm"
    r"|clang|perl|the|compiler\S*|meson"
)
_BUILT_HERE = r"^Package: ([\w-]+)|^ERROR: ([\w.-]+)/\S+ Error in|==> ([\w-]+): Executing|Building wheel for (\S+)"


def libraries(report: Report, python: bool) -> list[Library]:
    """The libraries that the report had. Any whose absence is the failure are left out, so that it shows again."""
    absent = {_key(need.name) for need in needs_in_log(report.text[-(2**20) :])}
    absent |= {_key(each.value) for each in report.find_all(_BUILT_HERE)}
    found: dict[str, Library] = {}
    for library in (*_printed(report), *_stated(report), *(_modules(report) if python else ()), *_used(report)):
        key = _key(library.need.name)
        is_better = key not in found or (library.version and not found[key].version)
        if key not in absent and not _NO_LIBRARY.fullmatch(library.need.name) and is_better:
            found[key] = library
    return list(found.values())[:40]


def _key(name: str) -> str:
    name = re.split(r"/|\.h", name)[0]
    known = known_as(name) or known_as(f"lib{name}")
    return known.conda if known else name.lower()


def _printed(report: Report) -> Iterator[Library]:
    for found in found_in(report.text):
        yield Library(found.need, found.version, f"line {found.log_line}: {quoted(found.quote)}")


def _stated(report: Report) -> Iterator[Library]:
    """Well-known libraries, and any other whose name the error or its file holds."""
    errors = report.findings.errors[:3]
    said = " ".join(f"{error.message} {error.file}" for error in errors)
    words = {word.lower() for word in re.findall(r"(\w{3,30})(?=::|/|_\w)", said)} - {"std", "usr", "src", "lib"}
    for name in (*(known.spellings for known in KNOWN), *(f"(?:lib)?{word}" for word in sorted(words))):
        for found in report.matches(versioned(f"({name})", _DOTTED)):
            is_elsewhere = known_as(found[1]) or "::" in said or "/include/" in said
            if is_about_the_failure(report, found) and is_elsewhere:
                cited = report.cite(found)
                yield Library(Need("name", found[1].lower()), cited.value, str(cited))
    for cited in report.find_all(r"(?i)\bboost[_-](\d_\d\d)_\d\b"):
        yield Library(Need("name", "boost"), cited.value.replace("_", "."), str(cited))


def _modules(report: Report) -> Iterator[Library]:
    for name in _PYTHON_NAMES.split("|"):
        if stated := in_prose(report, versioned(name, _DOTTED)) or report.find_all(rf"(?i)\b{name}-{_DOTTED}"):
            yield Library(Need("python", name), stated[0].value, str(stated[0]))
        elif used := report.find(rf"(?i)site-packages/{name}/"):
            yield Library(Need("python", name), None, str(used))


def _used(report: Report) -> Iterator[Library]:
    """Known libraries that show in a header's path or a link command, with no word of their version."""
    for cited in report.find_all(r"/usr/(?:local/)?include/([a-z][\w.-]+)/"):
        if known_as(cited.value):
            yield Library(Need("name", cited.value), None, str(cited))
    for cited in report.find_all(r" -l([a-z][\w.-]*)"):
        if known_as(f"lib{cited.value}"):
            yield Library(Need("name", f"lib{cited.value}"), None, str(cited))
