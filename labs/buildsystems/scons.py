"""SCons."""

from __future__ import annotations

import re
from collections.abc import Iterator

from labs.buildsystems.files import Files
from labs.buildsystems.system import JOBS, Build, BuildSystem, Project, Tests, inside

_TEST_TARGET = re.compile(r"""\b(?:Alias|Command)\(\s*(?:target\s*=\s*)?\[?\s*['"](check|tests?)['"]""")


class SCons(BuildSystem):
    name, title = "scons", "SCons"
    top_files, other_files = ("SConstruct", "Sconstruct", "sconstruct"), ("SConscript",)
    programs = ("scons",)
    signs = r"^scons: (?:Reading|Building|building|\*\*\*)"
    call = r"(?:^|[$+`] ?)scons(?: +|$)"
    option = r"(?!(?i:CC|CXX)=)[A-Za-z]\w*=(?:[\w+.-]*|-.*)"
    own_folders = (".sconf_temp",)
    probes = probe_arguments = ("*.sconf_temp/*",)
    logs = ("config.log",)
    keep_going = {"SCONSFLAGS": "-k"}

    def read(self, files: Files, folder: str) -> Iterator[Project]:
        if not files.first(folder, *self.top_files):
            return
        code = "".join(map(files.code, files.matching(r"(?i)(?:^|/)SCons(?:truct|cript)$")))
        target = _TEST_TARGET.search(code)
        build = Build(folder=folder, tests=Tests(target=target[1]) if target else None, parallel=True)
        yield Project(
            system=self,
            build=build,
            apt=self.apt(build) | ({"pkgconf": "the build calls pkg-config"} if "pkg-config" in code else {}),
            distro_compiler="SCons looks for compilers in /usr/bin, whatever PATH says",
        )

    def steps(self, build: Build) -> dict[str, str]:
        scons = build.join("scons", *build.options) + f" -j{JOBS}" * build.parallel
        steps = {"build": inside(build.folder, f"{scons} {build.join(*build.targets)}".rstrip())}
        if build.tests:
            steps["test"] = inside(build.folder, f"{scons} {build.join(build.tests.target or 'test')}")
        return steps

    def apt(self, build: Build) -> dict[str, str]:
        return {"scons": "the build system"}
