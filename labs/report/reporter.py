"""How a run that did not reproduce a failure differs from the reporter's set-up, and what to try next."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from msgspec import Struct

from labs.compilers import DRIVERS
from labs.model.distros import DISTROS
from labs.model.snapshot import Snapshot
from labs.model.versions import matches, upstream_version
from labs.platforms.features import Feature, supports

_BY_DEFAULT = {"arch": "amd64", "libc": "glibc", "stdlib": "libstdc++"}
_PLATFORM = ("os", "distro", "glibc", "commit", "flags", *_BY_DEFAULT)


class Mismatch(Struct, frozen=True):
    name: str
    theirs: str
    ours: str


class Comparison(Struct, frozen=True):
    differences: tuple[Mismatch, ...] = ()
    to_try: tuple[str, ...] = ()


def with_reporter(run: Snapshot) -> Comparison:
    """Compare a run with the reporter's set-up. Empty unless it missed the failure and has a [reporter]."""
    if not run.recipe.reporter or run.verdict not in ("not-reproduced", "different-failure"):
        return Comparison()
    differences = tuple(_differences(run))
    return Comparison(differences, tuple(_suggestions(run, differences)))


def comparison_text(run: Snapshot) -> str:
    found = with_reporter(run)
    if not found.to_try:
        return ""
    width = max((len(each.name) for each in found.differences), default=0)
    rows = [f"  {each.name:{width}}  theirs: {each.theirs}; here: {each.ours}" for each in found.differences]
    heading = "How this run differs from the reporter's:" if rows else "This run has all that is known of theirs."
    return "\n".join([heading, *rows, "To try next:", *(f"  - {each}" for each in found.to_try)])


def _differences(run: Snapshot) -> Iterator[Mismatch]:
    for name, theirs in run.recipe.reporter.items():
        ours = _ours(run, name)
        if name == "flags":
            if missing := _flags_not_given(run):
                yield Mismatch(name, missing, "not in the recipe, though the project may add them")
        elif name == "commit":
            is_hash = all(letter in "0123456789abcdef" for letter in theirs)
            if not (ours or "").startswith(theirs) and (
                is_hash or not run.recipe.source or not run.recipe.source.rev
            ):
                yield Mismatch(name, theirs, ours[:12] if ours else "a folder with no history")
        elif name == "host_run":
            continue
        elif ours is None or not (matches(theirs, ours) or matches(theirs, upstream_version(ours))):
            yield Mismatch(name, theirs, ours or "none")


def _ours(run: Snapshot, name: str) -> str | None:
    container, clang = run.recipe.container, run.recipe.tools.get("clang")
    locked = {file.name: file.version for entry in run.lock.entries.values() for file in entry.files}
    if name == "glibc" and container.libc != "musl":
        sysroots = (version for package, version in locked.items() if package.startswith("sysroot_"))
        pinned = next((spec.sysroot for spec in run.recipe.tools.values() if spec.sysroot), None)
        return pinned or upstream_version(locked.get("libc6") or next(sysroots, "")) or None
    known = {
        "os": container.os,
        "distro": container.distro or container.image or "lab's own root",
        "arch": container.arch,
        "libc": container.libc,
        "stdlib": "libc++" if clang and clang.stdlib == "libc++" else None,
        "commit": next((source.commit for source in run.sources if not source.dest), None),
        "binutils": run.tools.get(name) or locked.get(name) or locked.get("binutils_impl_linux-64"),
    }
    return known.get(name) or _BY_DEFAULT.get(name) or run.tools.get(name) or locked.get(name)


def _flags_not_given(run: Snapshot) -> str:
    given = " ".join([*run.recipe.env.values(), *(step.run for step in run.recipe.steps)])
    return " ".join(flag for flag in run.recipe.reporter.get("flags", "").split() if flag not in given)


def _suggestions(run: Snapshot, differences: tuple[Mismatch, ...]) -> Iterator[str]:
    """What is known to differ comes before what the report leaves open."""
    theirs, recipe, changed = run.recipe.reporter, run.recipe, {each.partition("=")[0] for each in run.sets}
    if run.verdict == "different-failure":
        yield "Another failure came first. If a header or a library is missing, `lab deps RECIPE` adds it."
    for each in differences:
        if each.name in changed:
            yield f"Leave out --set {each.name}=, which moved it away from theirs."
        elif each.name == "commit":
            yield f"--set source.rev={shlex.quote(each.theirs)} builds their commit."
        elif each.name == "flags":
            variable = "CXXFLAGS" if "++" in each.theirs else "CFLAGS"
            yield f"--set env.{variable}={shlex.quote(each.theirs)} gives the compiler their flags."
        elif each.name == "distro" and each.theirs not in DISTROS and each.theirs.startswith(("fedora", "ubuntu")):
            yield f"--set distro= --set image={shlex.quote(each.theirs)} takes their distribution's image."
        elif each.name not in _PLATFORM and each.name in recipe.tools:
            yield f"`lab versions {each.name}` lists the versions on either side of {each.theirs}."
    if not supports(recipe, Feature.PACKAGES):
        yield "Ask the reporter for the whole log, from the first command on."
        return
    gcc, distro = recipe.tools.get("gcc"), DISTROS.get(recipe.container.distro or "")
    if gcc and not gcc.apt and distro and distro.gcc and matches(distro.gcc, run.tools.get("gcc", "")):
        yield f"--set gcc.apt=g++-{distro.gcc} takes the distribution's own build of GCC, with its defaults."
    unknown = {
        "compiler": (tuple(DRIVERS), "gcc=9,12,15"),
        "distribution": (("distro", "glibc", "libc"), "distro=debian:11,debian:13,ubuntu:24.04"),
        "processor": (("arch",), "arch=amd64,arm64,i386"),
    }
    for what, (names, axis) in unknown.items():
        if not any(name in theirs for name in names):
            yield f"Their {what} is not known: `lab matrix RECIPE {axis}` tries several."
    if "host_run" in theirs:
        yield f"`lab diff {theirs['host_run']} {run.id}`, where it was captured, compares the two builds."
    else:
        yield "Ask the reporter to run `lab capture -- COMMAND` and `lab share`, which record the rest."
