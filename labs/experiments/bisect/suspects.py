"""Which axes could make a failure go away, and in what order to try them."""

from __future__ import annotations

import itertools
import re

from labs.diagnostics.reader import read_log
from labs.diagnostics.signature import is_link_error
from labs.experiments.bisect.platforms import platform_value
from labs.experiments.bisect.versions import DEVEL, settings_for_sysroot
from labs.model.snapshot import Snapshot
from labs.runner.verdict import signature
from labs.store import runs
from labs.store.home import Store
from labs.tools.compiler import DRIVERS, PACKAGES_DIR
from labs.tools.wired import WIRED

# How likely an axis is: with no sign of it, and when the failure's own words point to it.
_COMPILER, _PLATFORM, _SYSTEM, _LIBRARY, _TOOL, _BINUTILS = 60, 70, 40, 30, 20, 10
_POINTED_TO = 80
# A warning that has become an error. These two are as often about a library that has changed.
_STRICTER = r"\[-w(?!\S*(?:deprecated|implicit-function))"
_SIGNS = {
    "gcc": rf"internal compiler error|\b(?:gnu|gcc) version|{_STRICTER}",
    "clang": rf"clang frontend command failed|\bclang version|{_STRICTER}",
    "cuda": r"\b(?:nvcc|ptxas|nvlink)\b|\.cuh?\b",
    "cmake": r"cmakelists\.txt|\.cmake\b|cmake error",
    "meson": r"meson\.build",
    "python": r"\.py\b",
    "msvc": r"\b(?:c|lnk)\d{4}\b",
    "binutils": r"assembler messages|no such instruction|\brelocation\b|\bdwarf error",
    # Its own files, and what its releases are known to have removed or changed.
    "glibc": r"\bglibc|/sysroot/|\b(?:min)?sigstksz\b|pthread_stack_min|sys_(?:siglist|errlist|nerr)|\bgettid\b"
    r"|sys/(?:sysctl|sysmacros|ustat)\.h|\brpc/|\bstrlc(?:py|at)\b|__malloc_hook|\bstime\b",
}
_DEFAULT_PLATFORM = {"arch": "amd64", "libc": "glibc", "stdlib": "libstdc++"}


def suspects(store: Store, run: Snapshot) -> list[str]:
    """Most likely first."""
    recipe, words = run.recipe, _words_of(store, run)
    container, is_linux = recipe.container, not recipe.platform.is_windows
    scores = {}
    for name in recipe.tools:
        is_library = name not in WIRED and (name.startswith("lib") or PACKAGES_DIR in words)
        scores[name.removesuffix(DEVEL)] = (
            _COMPILER if name in (*DRIVERS, "msvc") else _LIBRARY if is_library else _TOOL
        )
    used = {program.path: program for program in run.programs or () if program.runs}
    for path, program in used.items():  # the root's own, and companions such as CUDA's host compiler
        if program.is_compiler:
            scores.setdefault(program.tool or ("clang" if "clang" in path else "gcc"), _COMPILER)
        elif path.endswith("/cmake"):
            scores.setdefault("cmake", _TOOL)
    scores |= {name: _COMPILER for name in DRIVERS if name in run.tools and name not in scores}
    if run.programs and any(program.is_compiler for program in used.values()):
        idle = DRIVERS.keys() - {program.tool for program in used.values()}
        scores |= {name: _BINUTILS for name in idle if name in recipe.tools and name != recipe.compiler}
    if is_linux and not DRIVERS.keys().isdisjoint(scores):
        seen = signature(store, run)
        scores["binutils"] = _COMPILER - 1 if seen and is_link_error(seen) else _BINUTILS
        if settings_for_sysroot(recipe) is not None:
            scores["glibc"] = _SYSTEM
    for name in scores:
        if re.search(_SIGNS.get(name) or _named(name), words):
            scores[name] += _POINTED_TO
    if container.distro:
        libraries = [_named(request.partition("=")[0]) for request in container.apt if "-dev" in request]
        signs = [_SIGNS["glibc"], r"/usr/include/(?!c\+\+)", *libraries]
        scores["distro"] = _SYSTEM + _POINTED_TO * any(re.search(sign, words) for sign in signs)
    for name, default in _DEFAULT_PLATFORM.items():
        if platform_value(recipe, name) != default:
            scores[name] = _PLATFORM
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _named(package: str) -> str:
    """A pattern for a package's name in a path or a symbol: libxml2-dev is in `libxml/tree.h` and `xmlFree`."""
    stem = re.sub(r"^lib|[\d.]*(?:-.*)?$", "", package)
    is_everywhere = stem in ("make", "ninja", "bash", "c", "stdc++", "pkg")  # in every failed build's last lines
    return r"(?!)" if len(stem) < 2 or is_everywhere else rf"(?:\b|lib|open|_){re.escape(stem)}"


def _words_of(store: Store, run: Snapshot) -> str:
    """The errors, and the lines of the log round the first, where a compiler says which header is involved."""
    if run.failed_step is None:
        return ""
    log = runs.log_path(store, run, run.failed_step)
    findings = read_log(log)
    words = [text for error in findings.errors[:5] for text in (error.message, error.file, error.excerpt) if text]
    first = next((error.log_line for error in findings.errors if error.log_line), None)
    if first:
        with open(log, errors="replace") as lines:
            near = itertools.islice(lines, first - 1, first + 12)
            # A command line names every library, whether or not it is to blame.
            words += [line for line in near if " -o " not in line]
    return "\n".join(words or findings.tail).lower()
