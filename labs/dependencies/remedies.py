"""What to add to a recipe for something that its build lacks."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec import Struct

from labs.buildsystems.python import conda_name
from labs.dependencies import well_known
from labs.dependencies.evidence import Evidence
from labs.dependencies.finder import PackageFinder
from labs.diagnostics.lacks import needs_in_fragment
from labs.model.distros import DEFAULT_DISTRO, DISTROS
from labs.model.errors import LabError
from labs.model.lock import Lock
from labs.model.needs import Need
from labs.model.recipe import Recipe
from labs.store.context import Context
from labs.tools.cuda.origins import component_with


class Addition(Struct, frozen=True, eq=False):
    """A package or a tool to add. Two additions that differ only in what they are for are equal."""

    package: str
    why: str
    table: Literal["apt", "toolchain"] = "apt"
    version: str = "*"
    """In [toolchain]. For a component, that of its tool if the recipe does not have that yet."""
    need: Need | None = None
    component_of: str = ""
    """The tool of which the package is a component, if it is one."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Addition) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    @property
    def _identity(self) -> tuple[str, str, str]:
        return self.package, self.table, self.version

    @classmethod
    def meeting(cls, need: Need, package: str, version: str | None = None) -> Addition:
        """The addition for a need: a tool if it has a version, and else the distribution's package."""
        tool = "gcc" if version and package == "gfortran" else ""
        return cls(package, f"for {need}", "toolchain" if version else "apt", version or "*", need, tool)


class Remedies:
    def __init__(self, ctx: Context, recipe: Recipe, lock: Lock) -> None:
        """`lock` says which packages the root has already."""
        self.ctx, self.recipe = ctx, recipe
        container = recipe.container
        self.finder = PackageFinder(ctx, _distro_of(recipe), recipe.platform.cpu, container.apt_components)
        self.present = {request.partition("=")[0] for request in container.apt} | {
            file.name for entry in lock.entries.values() for file in entry.files if file.file.endswith(".deb")
        }
        self._expected = _expected_needs(recipe)

    def certain(self, evidence: Evidence) -> list[Addition]:
        """One addition for each thing that the failure names, and for what the step would lack next."""
        found = distinct(filter(None, (self._for_lack(forms, evidence) for forms in evidence.lacks)))
        return distinct([*found, *self.for_needs(evidence.foreseen)]) if found else []

    def _for_lack(self, forms: Sequence[Need], evidence: Evidence) -> Addition | None:
        need = forms[0]
        for folder in evidence.include_folders if need.kind == "header" and need not in self._expected else ():
            if found := self.for_need(Need("file", f"{folder}/{need.name}")):
                return Addition.meeting(need, found.package)
        return next(filter(None, map(self.for_need, forms)), None)

    def for_needs(self, needs: Iterable[Need]) -> list[Addition]:
        return distinct(filter(None, map(self.for_need, needs)))

    def for_need(self, need: Need) -> Addition | None:
        """What to add for a need. None if no package has it, or the recipe has that package already."""
        tools = self.recipe.tools
        if need in self._expected:
            return None
        if tool := well_known.known_tool(need):
            name, version = tool
            if name == "gfortran" and "gcc" in tools and tools["gcc"].apt:
                return None if name in self.present else Addition.meeting(need, name)
            has_it = name in tools or (name == "gfortran" and name in getattr(tools.get("gcc"), "components", ()))
            return None if has_it else Addition.meeting(need, name, version)
        if component := _cuda_component(need):
            if "cuda" not in tools:
                return Addition.meeting(need, "cuda", well_known.CUDA)
            has_it = component in tools["cuda"].components
            return None if has_it else Addition(component, f"for {need}", "toolchain", "*", need, "cuda")
        if need.kind == "python" and ("python" in tools or "meson" in tools):
            return self._python_package(need)  # the distribution's modules are for its own Python
        packages = self.finder.packages_for(need)
        reserved = {package for each in self._expected for package in self.finder.packages_for(each)}
        if not packages or self.present.intersection(packages) or packages[0] in reserved:
            return None
        return Addition.meeting(need, packages[0])

    def folder_with(self, header: Need) -> tuple[str, str] | None:
        """The package and folder of a header off the search path, unless the recipe is meant to lack it."""
        return None if header in self._expected else self.finder.folder_with(header)

    def has_conflict(self) -> bool:
        """Whether the distribution has no set of packages that meets the recipe's `apt`."""
        try:
            index = self.finder.archive.index()
        except LabError:
            return False
        try:
            index.solve(self.recipe.container.apt)
        except LabError:
            return True
        return False

    def installable(self, additions: Sequence[Addition]) -> list[Addition]:
        """The additions without the one, if any, that conflicts with the others. They then bring its rival."""
        sizes = {}
        for dropped in additions:
            packages = [each.package for each in additions if each.table == "apt" and each != dropped]
            with contextlib.suppress(LabError):
                sizes[dropped] = len(self.finder.archive.index().solve([*self.recipe.container.apt, *packages]))
        least_missed = max(sizes, key=sizes.__getitem__, default=None)
        return [each for each in additions if each != least_missed] if sizes else []

    def _python_package(self, need: Need) -> Addition | None:
        from labs.inputs import conda

        name = conda_name(need.name.partition(".")[0])
        # A module that the distribution lacks too is most likely the project's own.
        if name in self.recipe.tools or not (self.finder.package_for(need) and conda.available(self.ctx, name)):
            return None
        return Addition.meeting(need, name, "*")


def well_known_additions(needs: Iterable[Need]) -> list[Addition]:
    """The additions that can be found without the index of files."""
    found = ((need, well_known.known_tool(need) or (well_known.known_package(need), None)) for need in needs)
    return distinct(Addition.meeting(need, package, version) for need, (package, version) in found if package)


def distinct(additions: Iterable[Addition]) -> list[Addition]:
    """The first for each package."""
    return list(dict.fromkeys(additions))


def _cuda_component(need: Need) -> str | None:
    if need.kind not in ("header", "library", "program", "file"):
        return None
    return component_with(f"-l{need.name}" if need.kind == "library" else need.name)


def _expected_needs(recipe: Recipe) -> list[Need]:
    """What the recipe is meant to lack."""
    return needs_in_fragment(recipe.expect.error) if recipe.expect and recipe.expect.error else []


def _distro_of(recipe: Recipe) -> str:
    """The recipe's distribution, or the one in its image's name. Package names seldom differ between releases."""
    words = re.split(r"[:/@-]", recipe.container.image or "")
    shown = (
        name for name, each in DISTROS.items() if each.codename in words or {each.family, each.version} <= {*words}
    )
    return recipe.container.distro or next(shown, DEFAULT_DISTRO)
