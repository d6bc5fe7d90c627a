"""Qt's qmake."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from labs.buildsystems.files import Files, read_text
from labs.buildsystems.make import make_command
from labs.buildsystems.system import Action, Build, BuildSystem, Configured, Project, Tests, below, inside
from labs.model.needs import Need

_MODULES = re.compile(r"(?m)^QT[ \t]*[+*]?=(.*)")
_IN_THE_BASE = ("core", "gui", "widgets", "network", "sql", "xml", "testlib", "concurrent", "dbus", "printsupport")


class QMake(BuildSystem):
    name, title = "qmake", "qmake"
    top_files, other_files = ("*.pro",), ("*.pri",)
    programs = ("qmake", "qmake6", "qmake-qt5")
    signs = r"^Project (?:ERROR|MESSAGE): |\.qmake\.stash|/mkspecs/linux-"
    call = r"(?:^|[$+`] ?)qmake(?:6|-qt5)?(?: +|$)"
    option = r"(?!QMAKE_(?:CC|CXX|LINK)\b)[A-Z][A-Z0-9_]*[+*-]?=.*"
    marks = (".qmake.stash",)

    def read(self, files: Files, folder: str) -> Iterator[Project]:
        paths = [path for path in files.matching(r"\.pro$") if (posixpath.dirname(path) or ".") == folder]
        # Prolog and IDL have files with this ending too.
        paths = [path for path in paths if re.search(r"\b(?:TEMPLATE|SOURCES|SUBDIRS)\s*\+?=", files.code(path))]
        if not paths:
            return
        top = min(paths, key=lambda path: ("SUBDIRS" not in files.code(path), len(path)))
        code = "\n".join(map(files.code, files.matching(r"\.pr[io]$")))
        has_tests = re.search(r"CONFIG\s*\+=.*\btestcase\b|QMAKE_EXTRA_TARGETS\s*\+=.*\bcheck\b", code)
        build = Build(
            folder=folder,
            build_folder=files.new_folder("build"),
            file=posixpath.basename(top),
            tests=Tests() if has_tests else None,
            parallel=True,
        )
        modules = " ".join(_MODULES.findall(files.code(top))).split()
        yield Project(
            name=build.file.removesuffix(".pro"),
            system=self,
            build=build,
            apt=self.apt(build),
            needs=[Need("pkg-config", f"Qt5{each.title()}") for each in modules if each not in _IN_THE_BASE],
        )

    def steps(self, build: Build) -> dict[str, str]:
        out = build.build_folder or "build"
        source = posixpath.relpath(below(f"/{build.folder}", build.file), f"/{out}")
        steps = {
            "configure": f"mkdir -p {shlex.quote(out)} && "
            + inside(out, build.join("qmake", source, *build.options)),
            "build": inside(out, make_command(build, build.targets)),
        }
        return steps | ({"test": inside(out, "QT_QPA_PLATFORM=offscreen make check")} if build.tests else {})

    def apt(self, build: Build) -> dict[str, str]:
        return {"qt5-qmake": "the build system", "qtbase5-dev": "qmake links with Qt unless told not to"}

    def action(self, words: Sequence[str]) -> Action:
        return "configure"

    def configured(self, folder: Path) -> Configured | None:
        makefile = folder / "Makefile"
        call = re.search(r"(?m)^# Command: \S*qmake\S* (.*)", read_text(makefile)) if makefile.is_file() else None
        words = shlex.split(call[1]) if call else []
        if top := next((word for word in words if word.endswith(".pro")), None):
            options = [word for word in words if re.fullmatch(self.option, word)]
            return Configured(self, folder, (folder / top).resolve().parent, options)
        return None
