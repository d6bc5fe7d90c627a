"""No build system: the compiler alone, on one source file or header."""

from __future__ import annotations

import posixpath

from labs.buildsystems.files import Files
from labs.buildsystems.system import Build, BuildSystem, Project


class OneFile(BuildSystem):
    """It is in no list of build systems, as it builds no project. It is enough to show an error in that file."""

    name, title = "one file", "the compiler alone"

    def compiling(self, files: Files, source: str) -> Project:
        """Headers are sought in each folder on the way to the file, and in the `include` folders beside those."""
        parts = source.split("/")[:-1]
        around = [posixpath.join(".", *parts[:count]) for count in range(len(parts) + 1)]
        folders = [posixpath.normpath(each) for folder in around for each in (folder, f"{folder}/include")]
        there = [each for each in folders if each == "." or any(p.startswith(f"{each}/") for p in files.paths)]
        is_c = source.endswith(".c") or (source.endswith(".h") and not files.has(r"\.(?:cc|cpp|cxx|hh|hpp)$"))
        options = ("-x", "c" if is_c else "c++", *(f"-I{each}" for each in there))
        return Project(system=self, build=Build(file=source, options=options))

    def steps(self, build: Build) -> dict[str, str]:
        driver = "cc $CPPFLAGS $CFLAGS" if build.options[1] == "c" else "c++ $CPPFLAGS $CXXFLAGS"
        return {"build": f"{driver} {build.join(*build.options, '-c', f'./{build.file}')}"}
