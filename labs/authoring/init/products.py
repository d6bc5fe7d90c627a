"""What a build made: its programs and libraries, and whether it defined any tests."""

from __future__ import annotations

import mmap
import re
import stat
from pathlib import Path

from msgspec import Struct

from labs.buildsystems.files import Files
from labs.buildsystems.known import OWN_FOLDERS
from labs.buildsystems.make import separate_tests
from labs.buildsystems.system import Build, Project, Tests
from labs.model.plan import SOURCE_DATE_EPOCH
from labs.runner.junit import read_results
from labs.store import trees

_MOST_PATTERNS = 12
_SHARED = r"(?:-\d[\d.]*)?\.so(?:\.[\d.]+)?$"
_STATE = "|".join(re.escape(name) for name in OWN_FOLDERS if name != ".libs")  # libtool's holds real products
_INTERMEDIATE = re.compile(rf"(?:^|/)(?:{_STATE}|conftest\w*)\b|\.p/|\.(?:o|os|lo|obj|mod|gch)$")
_AUXILIARY = re.compile(
    r"(?i)(?:^|[/_.-])(?:lib)?(?:unit|g)?(?:test|example|sample|bench|demo|fuzz|regress|gmock|_deps|third.?party)"
    r"|tests?$"
)


class Products(Struct, frozen=True):
    binaries: tuple[str, ...] = ()
    tests: Tests | None = None
    has_results: bool = False
    """Whether tests left files of results that can be read."""
    other_tests: tuple[tuple[str, Build], ...] = ()
    has_device_code: bool = False


def read_products(project: Project, tree: Path) -> Products:
    system, build, paths = project.system, project.build, frozenset(trees.walk(tree))
    made = Files(tree, frozenset(path for path in paths if _was_made(tree / path)))
    binaries = [path for path in sorted(made.paths) if not _INTERMEDIATE.search(path) and _is_binary(tree / path)]
    files, is_separate = Files(tree, paths - made.paths), bool(build.tests and build.tests.command)
    results = system.result_files(build, build.tests) if build.tests and not is_separate else ()
    return Products(
        binaries=tuple(_plain_name(tree, path) for path in binaries),
        tests=build.tests if is_separate else system.tests_made(build, made),
        has_results=bool(results) and not read_results(tree, results)[1],
        other_tests=(*system.other_tests(project, files, made), *separate_tests(files, build)),
        has_device_code="cuda" in project.tools and any(_has_device_code(tree / path) for path in binaries),
    )


def _was_made(path: Path) -> bool:
    """Source files all have one time. A step may also leave links to the host's files, or pipes."""
    facts = path.lstat()
    return stat.S_ISREG(facts.st_mode) and facts.st_mtime > SOURCE_DATE_EPOCH


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(7).startswith(b"PK" if path.suffix == ".whl" else (b"\x7fELF", b"!<arch>"))


def _has_device_code(binary: Path) -> bool:
    with binary.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(b".nv_fatbin") >= 0


def _plain_name(tree: Path, path: str) -> str:
    """The link to a shared library that has no version in its name, if there is one."""
    names = (re.sub(r"\.so\.[\d.]+$", ".so", path), re.sub(_SHARED, ".so", path))
    return next((name for name in names if (tree / name).is_symlink()), path)


def artifact_patterns(binaries: tuple[str, ...]) -> tuple[str, ...]:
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
