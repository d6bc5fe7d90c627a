"""What a build made: its programs and libraries, and whether it defined any tests."""

from __future__ import annotations

import posixpath
import re
import stat
from dataclasses import dataclass, replace
from pathlib import Path

from labs.authoring.projects.cmake import use_ctest
from labs.authoring.projects.meson import use_meson_test
from labs.authoring.projects.project import Files, Project
from labs.model.plan import SOURCE_DATE_EPOCH
from labs.store import trees

_MOST_PATTERNS = 12
_SHARED = r"(?:-\d[\d.]*)?\.so(?:\.[\d.]+)?$"
_INTERMEDIATE = re.compile(r"(?:^|/)(?:CMakeFiles|meson-private|conftest\w*)\b|\.p/|\.(?:o|lo|obj|mod|gch)$")
_AUXILIARY = re.compile(
    r"(?i)(?:^|[/_.-])(?:lib)?(?:unit|g)?(?:test|example|sample|bench|demo|fuzz|regress|gmock|_deps|third.?party)"
    r"|tests?$"
)


@dataclass(frozen=True)
class Products:
    binaries: tuple[str, ...] = ()
    ctest_folder: str | None = None
    has_meson_tests: bool = False
    has_automake_tests: bool = False
    has_automake_results: bool = False


def read_products(tree: Path) -> Products:
    paths = [path for path in trees.walk(tree) if _was_made(tree / path)]
    made = Files(tree, frozenset(paths))
    lists = list(made.matching(r"(?:^|/)CTestTestfile\.cmake$"))
    has_ctests = any(re.search(r"(?m)^\s*(?:add_test|include)\(", made.text(path)) for path in lists)
    makefiles = [
        text for path in made.matching(r"(?:^|/)Makefile$") if _has_automake_tests(text := made.text(path))
    ]
    return Products(
        has_automake_tests=bool(makefiles),
        has_automake_results=any("TEST_SUITE_LOG" in text and ".trs" in text for text in makefiles),
        binaries=tuple(
            _plain_name(tree, path)
            for path in sorted(paths)
            if not _INTERMEDIATE.search(path) and _is_binary(tree / path)
        ),
        ctest_folder=posixpath.dirname(min(lists, key=lambda path: path.count("/"))) if has_ctests else None,
        has_meson_tests=any("{" in made.text(path) for path in made.matching(r"meson-info/intro-tests\.json$")),
    )


def with_products(project: Project, products: Products) -> Project:
    """The project with the artifacts and the tests that its build turned out to have."""
    project = replace(
        project, artifacts=project.artifacts or _patterns(products.binaries), steps={**project.steps}
    )
    if project.system in ("CMake", "Meson"):
        project.steps.pop("test", None)
        project.junit = ()
        if project.system == "CMake" and products.ctest_folder:
            use_ctest(project, products.ctest_folder)
        elif products.has_meson_tests:
            use_meson_test(project)
    elif "make check VERBOSE=1" in project.steps.get("test", ""):
        project.junit = ("**/*.trs",) if products.has_automake_results else ()
        if not products.has_automake_tests:
            del project.steps["test"]
    return project


def _has_automake_tests(makefile: str) -> bool:
    """Tests that the configuration leaves out become comments, or variables that are set only in comments."""
    variables = dict(re.findall(r"(?m)^(\w+) = ?(.*)", makefile.replace("\\\n", " ")))
    tests = variables.get("TESTS", "")
    for _ in range(4):
        tests = re.sub(r"\$\((\w+)\)", lambda found: variables.get(found[1], ""), tests)[:10_000]
    return bool(tests.strip() or re.search(r"(?m)^check-local:", makefile))


def _was_made(path: Path) -> bool:
    """Source files all have one time. A step may also leave links to the host's files, or pipes."""
    facts = path.lstat()
    return stat.S_ISREG(facts.st_mode) and facts.st_mtime > SOURCE_DATE_EPOCH


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(7).startswith((b"\x7fELF", b"!<arch>"))


def _plain_name(tree: Path, path: str) -> str:
    """The link to a shared library that has no version in its name, if there is one."""
    names = (re.sub(r"\.so\.[\d.]+$", ".so", path), re.sub(_SHARED, ".so", path))
    return next((name for name in names if (tree / name).is_symlink()), path)


def _patterns(binaries: tuple[str, ...]) -> tuple[str, ...]:
    """A shared library's version is left open. Of very many, the libraries and the least deep are named."""
    main = [path for path in binaries if not _AUXILIARY.search(path)] or list(binaries)
    # Beside shared libraries, an archive of libtool's with no shared form is a part of them.
    shared = {re.sub(r"\.so[.\d]*$", ".a", path) for path in main if ".so" in path}
    main = [
        path for path in main if not (shared and "/.libs/" in f"/{path}" and path.endswith(".a")) or path in shared
    ]
    patterns = dict.fromkeys(re.sub(r"\.so\.[\d.]+$|[*?\[\]]", _wildcard, path) for path in main)
    ranked = sorted(patterns, key=lambda path: (".so" not in path, path.endswith(".a"), path.count("/")))
    return tuple(sorted(ranked[:_MOST_PATTERNS]))


def _wildcard(found: re.Match[str]) -> str:
    return "?" if len(found[0]) == 1 else ".so.*"
