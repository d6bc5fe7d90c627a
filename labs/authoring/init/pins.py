"""The dependencies that a project pins, for which a distribution's package must not stand in unnoticed."""

from __future__ import annotations

import contextlib
import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from labs.buildsystems.files import Files
from labs.buildsystems.system import Project
from labs.dependencies.remedies import Addition
from labs.inputs import conda
from labs.model.errors import LabError
from labs.model.needs import Need
from labs.model.snapshot import SourceRecord
from labs.model.versions import matches
from labs.store.context import Context

_CONAN_FOLDER, _VCPKG_FOLDER = "/tmp/conan", "/tmp/vcpkg"
_VCPKG_URL = "https://github.com/microsoft/vcpkg"
_TEMPLATES = (".in", ".cmake", ".cmakein", ".cmake.in", ".meson")


class Pin(Struct, frozen=True):
    name: str
    kind: Literal["Conan", "vcpkg", "submodule", "fallback"]
    """A fallback is one that the build itself takes only if the system has no such library."""
    file: str
    version: str = ""
    """Empty if the file does not spell it out."""


class Pins:
    """Decides what may be added to a project's recipe, and remembers what it refused."""

    def __init__(self, ctx: Context | None, files: Files, sources: Iterable[SourceRecord], name: str) -> None:
        """`name` is the project's. Without `ctx`, nothing is looked up."""
        self.ctx, self.files, self.name = ctx, files, name
        self.pins = [*_conan(files), *_vcpkg(files), *_submodules(files, sources), *_wraps(files)]
        self.refusals: dict[Pin, str] = {}
        """For each pin, the package that would have replaced it, if there is one."""
        self._fetched: set[str] = set()

    def vet(self, addition: Addition) -> Addition | None:
        """The addition, one that keeps the project's pin in its place, or None."""
        if addition.table != "apt":
            return addition
        if self._is_own(addition):
            return None
        pin = self._pin_for(addition.package, addition.need.name if addition.need else addition.package)
        if pin is None:
            return addition
        if pin.kind in self._fetched:
            return None
        if pin.kind == "fallback":
            return replace(addition, why=f"{addition.why}, in the place of {pin.file}")
        return self._keeping(pin, addition.need, addition.package)

    def for_need(self, need: Need) -> Addition | None:
        """The pinned version of something that the build lacks, whether or not the distribution has another."""
        pin = self._pin_for(need.name)
        return self._keeping(pin, need, "") if pin and pin.kind not in ("fallback", *self._fetched) else None

    @property
    def empty_submodules(self) -> list[str]:
        return sorted({pin.file for pin in self.pins if pin.kind == "submodule"})

    def refusal(self) -> str:
        """Why a package was not added, and what to do. Empty if all were."""
        for pin, package in self.refusals.items():
            other = f" `lab deps` takes the distribution's {package} instead." if package else ""
            if pin.kind == "submodule":
                return f"the submodule {pin.file} is empty. Run `git submodule update --init --recursive`.{other}"
            pinned = f"{pin.name} {pin.version}".strip()
            return f"{pin.file} pins {pinned}. `lab init --force --record` gets it through {pin.kind}.{other}"
        return ""

    def with_package_manager(self, project: Project) -> Project:
        """The project with a first step in which Conan or vcpkg gets what it pins. That step downloads."""
        pin = next((pin for pin in self.pins if pin.kind in ("Conan", "vcpkg")), None)
        if pin is None or project.system.name != "cmake":
            return project
        self._fetched.add(pin.kind)
        why = f"gets what {pin.file} pins"
        if pin.kind == "Conan":
            text = self.files.text(pin.file)
            generators = "".join(f" -g {name}" for name in ("CMakeDeps", "CMakeToolchain") if name not in text)
            toolchain = f"{_CONAN_FOLDER}/toolchain.cmake"
            script = (
                "conan profile detect --force\n"
                f"conan install . --build=missing --output-folder={_CONAN_FOLDER}{generators}\n"
                f'echo "include($(find {_CONAN_FOLDER} -name conan_toolchain.cmake))" > {toolchain}\n'
            )
            project = replace(project, tools={**project.tools, "conan": ("2", why)})
        else:
            toolchain = f"{_VCPKG_FOLDER}/scripts/buildsystems/vcpkg.cmake"
            script = (
                f"git clone {_VCPKG_URL} {_VCPKG_FOLDER}\n{_VCPKG_FOLDER}/bootstrap-vcpkg.sh -disableMetrics\n"
            )
            packages = dict.fromkeys(("ca-certificates", "curl", "git", "pkgconf", "unzip", "zip"), "for vcpkg")
            project = replace(project, apt={**packages, **project.apt})
        build = replace(project.build, options=(f"-DCMAKE_TOOLCHAIN_FILE={toolchain}", *project.build.options))
        return replace(project, build=build, fetch=script)

    def _pin_for(self, *names: str) -> Pin | None:
        return next((pin for pin in self.pins if _bare(pin.name) in map(_bare, names)), None)

    def _keeping(self, pin: Pin, need: Need | None, replacement: str) -> Addition | None:
        if package := self._on_conda_forge(pin):
            return Addition(package, f"{pin.file} pins it", "toolchain", pin.version, need)
        self.refusals[pin] = replacement or self.refusals.get(pin, "")
        return None

    def _is_own(self, addition: Addition) -> bool:
        """Whether the package is an installed copy of this project, or has a header that the project generates."""
        need = addition.need
        if need is None or need.kind not in ("header", "file", "library"):
            return False
        ends = tuple(f"/{posixpath.basename(need.name)}{end}" for end in _TEMPLATES)
        return _bare(addition.package) == _bare(self.name) or any(f"/{p}".endswith(ends) for p in self.files.paths)

    def _on_conda_forge(self, pin: Pin) -> str | None:
        names = dict.fromkeys((pin.name, f"lib{pin.name}", pin.name.replace("-", "_")))
        for name in names if pin.version and re.fullmatch(r"[a-z0-9][\w.+-]*", pin.name) else ():
            with contextlib.suppress(LabError):
                if self.ctx and any(matches(pin.version, each) for each in conda.available(self.ctx, name)):
                    return name
        return None


def _bare(name: str) -> str:
    """A name in the one spelling that libfmt-dev, fmt/core.h and FMT share."""
    name = re.sub(r"^lib|(?:\d[\d.]*g?)?-dev$|[/.].*", "", name.lower())
    return re.sub(r"[^a-z]", "", name).replace("google", "g")


def _conan(files: Files) -> Iterator[Pin]:
    """A range of versions pins nothing."""
    for file in ("conanfile.txt", "conanfile.py"):
        text = re.sub(r"(?ms)^\[(?!(?:test_)?requires\]).*?(?=^\[|\Z)", "", files.code(file))
        start = "^" if file.endswith(".txt") else "(?<=[\"'])"
        for name, version in re.findall(rf"(?m){start}([a-z][\w.+-]*)/((?:\d|cci\.)[\w.+-]*)", text):
            yield Pin(name, "Conan", file, version)


def _vcpkg(files: Files) -> Iterator[Pin]:
    """A baseline pins every dependency, to a version that only vcpkg's registry knows."""
    with contextlib.suppress(ValueError, TypeError, AttributeError, KeyError):  # vcpkg will say what is wrong
        manifest = json.loads(files.text("vcpkg.json"))
        for each in manifest.get("overrides", ()):
            version = next((str(value) for key, value in each.items() if key.startswith("version")), "")
            yield Pin(str(each["name"]), "vcpkg", "vcpkg.json", version.partition("#")[0])
        if "builtin-baseline" in manifest or "baseline" in files.text("vcpkg-configuration.json"):
            for part in (manifest, *manifest.get("features", {}).values()):
                for each in part.get("dependencies", ()):
                    yield Pin(each if isinstance(each, str) else str(each["name"]), "vcpkg", "vcpkg.json")


def _submodules(files: Files, sources: Iterable[SourceRecord]) -> Iterator[Pin]:
    """The pins of empty submodules. A release's archive records no commit for them, so it pins nothing."""
    recorded = {path for source in sources for path in source.recorded_submodules}
    for section in files.text(".gitmodules").split("[submodule")[1:]:
        values = dict(re.findall(r"(?m)^\s*(path|url)\s*=\s*(.*\S)", section))
        path = values.get("path", "")
        if path and not files.has(rf"^{re.escape(path)}/[^.]"):
            for name in {posixpath.basename(each.rstrip("/")) for each in values.values()}:
                yield Pin(name, "submodule", path) if path in recorded else Pin(name, "fallback", f"{path}/")


def _wraps(files: Files) -> Iterator[Pin]:
    for path in files.matching(r"^subprojects/[^/]+\.wrap$"):
        yield Pin(posixpath.basename(path).removesuffix(".wrap"), "fallback", path)
