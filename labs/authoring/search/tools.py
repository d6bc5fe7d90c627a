"""Proposers of other tools, for a failure that no package helps. None switches off a feature or a warning."""

from __future__ import annotations

from collections.abc import Iterator

from labs.authoring.editing import APT, Change
from labs.authoring.search.candidates import Proposal, T, Tried
from labs.diagnostics.symptoms import Symptom
from labs.model.distros import DEFAULT_DISTRO
from labs.model.versions import version_key

_GCC, _DISTRO = "toolchain.gcc", "container.distro"
_OLD_GCC = Change(_GCC, "9", "newer ones refuse the project's code")
_OLD_DISTRO = Change(_DISTRO, "debian:11", "the project does not build on newer ones")
_NEW_DISTRO = Change(_DISTRO, "debian:13", "it has the libraries that the project asks for")
_FOR_SYMPTOMS: dict[Symptom, tuple[Change, ...]] = {
    "CMake too old": (Change("toolchain.cmake", "4", "the project asks for it"),),
    "Meson too old": (
        Change("toolchain.meson", "*", "the distribution's is too old"),
        Change("toolchain.ninja", "*", "runs the build"),
    ),
    "compiler too old": (Change(_GCC, "14", "older ones are too old for the project"),),
    "compiler too new": (_OLD_GCC,),
    "library too old": (_NEW_DISTRO,),
}


def other_tools(tried: Tried[T]) -> Iterator[Proposal[T]]:
    """The tool or distribution that the error suggests."""
    evidence = tried.result.evidence
    if called := evidence.facts.missing_system_compiler:
        yield from _distro_gcc(tried, f"the build calls {called}")
    symptoms = set(evidence.facts.symptoms)
    if any(forms[0].kind in ("pkg-config", "cmake") for forms in evidence.lacks):
        symptoms.add("library too old")  # or too new for the distribution to have it at all
    for symptom, changes in _FOR_SYMPTOMS.items():
        if symptom in symptoms and _is_open(tried, changes[0]):
            words = f"{changes[0].key.partition('.')[2]} {changes[0].value}".replace(" *", "")
            yield Proposal(tried.candidate.plus(*changes), f"{words}, as the error suggests: {symptom}")


def header_folders(tried: Tried[T]) -> Iterator[Proposal[T]]:
    """Debian keeps some headers in a folder of their own, where other systems do not."""
    result = tried.result
    headers = (forms[0] for forms in result.evidence.lacks if forms[0].kind == "header")
    if not result.snapshot.recipe.container.distro or "CPATH" in result.snapshot.recipe.env:
        return
    found = {each for need in headers if (each := result.remedies.folder_with(need))}
    if folders := ":".join(sorted(folder for _, folder in found)):
        why = "the build does not look there for its headers"
        changes = [Change(APT, package, f"for its headers in {folder}") for package, folder in sorted(found)]
        yield Proposal(tried.candidate.plus(*changes, Change("env.CPATH", folders, why)), f"CPATH={folders}")


def last_resorts(tried: Tried[T]) -> Iterator[Proposal[T]]:
    """What to try before the project is blamed. It may count on older tools, or on a distribution's."""
    if tried.result.snapshot.unrecorded:
        return
    if not any(error.kind == "build" and error.line for error in tried.result.snapshot.errors[:1]):
        yield from _distro_gcc(tried, "the project does not build with conda-forge's")
    if older := [change for change in (_OLD_DISTRO, _OLD_GCC) if _is_open(tried, change)]:
        yield Proposal(tried.candidate.plus(*older), "an older compiler and distribution", is_sweep=True)


def older_gcc(tried: Tried[T]) -> Iterator[Proposal[T]]:
    """A GCC from before the releases that made errors of much old code."""
    own = tried.result.snapshot.tools.get("gcc", "")
    if _is_open(tried, _OLD_GCC) and version_key(own) > version_key(f"{_OLD_GCC.value}.99"):
        yield Proposal(tried.candidate.plus(_OLD_GCC), f"gcc {_OLD_GCC.value}, as {_OLD_GCC.why}")


def _is_open(tried: Tried[T], change: Change) -> bool:
    """Whether the recipe has that tool or the default root, and no earlier change has settled which."""
    recipe = tried.result.snapshot.recipe
    if any(each.key == change.key and not each.accumulates for each in tried.candidate.changes):
        return False
    if change.key == _DISTRO:
        return recipe.container.distro == DEFAULT_DISTRO
    return change.key != _GCC or ("gcc" in recipe.tools and not recipe.tools["gcc"].apt)


def _distro_gcc(tried: Tried[T], why: str) -> Iterator[Proposal[T]]:
    recipe = tried.result.snapshot.recipe
    if recipe.container.distro and _is_open(tried, _OLD_GCC) and "python" not in recipe.tools:
        # The distribution's gfortran is a package, and not a component.
        fortran = [Change(_GCC, None), Change(APT, "gfortran", "the project has Fortran sources")]
        changes = [*(fortran if recipe.tools["gcc"].components else []), Change(_GCC, "g++", why, "apt")]
        yield Proposal(tried.candidate.plus(*changes), "the distribution's own GCC")
