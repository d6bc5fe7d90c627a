"""Proposals to change what a build is done with: tools, distribution and processor."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

from msgspec.structs import replace

from labs.authoring.draft import environment, platform
from labs.authoring.draft.calls import CUDA_HOME
from labs.authoring.editing import APT, Change
from labs.authoring.nearest import gcc_of, glibc_of, nearest_arch, nearest_version
from labs.authoring.search.candidates import Candidate, Proposal, Tried
from labs.authoring.triage.flags import delivered
from labs.authoring.triage.guess import Guess, newest_series
from labs.compilers import DRIVERS
from labs.model.distros import DEFAULT_DISTRO, DISTROS
from labs.model.errors import LabError
from labs.model.versions import matches, newest_match, version_key
from labs.tools.catalog import tool_versions

# Versions to fall back on, far enough apart for their defaults to differ. "*" is the newest.
_SPREAD = {
    "gcc": ("*", "14", "12", "9", "7"),
    "clang": ("*", "17", "14", "9"),
    "lld": ("*", "17", "12"),
    "cmake": ("*", "3", "3.16"),
}
_DISTROS = ("debian:13", "debian:12", "debian:sid", "debian:11")

Proposals = Iterator[Proposal[Guess]]


def release_build(tried: Tried[Guess]) -> Proposals:
    guess = tried.candidate.outline
    if guess.way.project and guess.way.project.build.release and guess.way.failing != "configure":
        way = replace(guess.way, build=replace(guess.way.build, release=True))
        yield Proposal(tried.candidate.outlined_by(replace(guess, way=way)), "a release build")


def neighbours(tried: Tried[Guess]) -> Proposals:
    """For a run that could not start: the nearest other versions of the tool at fault, and plainer libraries."""
    run, guess = tried.result.snapshot, tried.candidate.outline
    if not tried.result.is_trouble:
        return
    if not run.steps and run.recipe.container.distro not in (None, DEFAULT_DISTRO) and ".deb" in run.reason:
        yield _default_distro(tried)
    named = [tool for tool in run.recipe.tools if re.search(rf"(?i)\b{re.escape(tool)}\b", run.reason)]
    for tool, spec in run.recipe.tools.items():
        if (
            tool in (named or [run.recipe.compiler or ""]) and not run.steps
        ):  # a compiler brings other tools with it
            with contextlib.suppress(LabError):
                known = tool_versions(guess.sources.tries.ctx, tool, run.recipe.platform)
                own = [each for each in known if matches(spec.version, each)] or known[-1:]
                later, earlier = known[known.index(own[-1]) + 1 :], known[: known.index(own[0])]
                for version in dict.fromkeys(
                    (*later[:1], *earlier[-1:], *later[1:2], *_SPREAD.get(tool, ())[1:3])
                ):
                    yield _version(tried, tool, version, f"{spec.version} cannot be had here")
    yield Proposal(_changed(tried, has_their_libraries=False), "the distribution's own libraries")
    if not run.steps and run.recipe.container.distro not in (None, DEFAULT_DISTRO):
        yield _default_distro(tried)


def _default_distro(tried: Tried[Guess]) -> Proposal[Guess]:
    """The default distribution with its own linker, as the reporter's old one may not go with its C library."""
    why = f"the packages of {tried.result.snapshot.recipe.container.distro} cannot be had here"
    proposal = _distro(tried, DEFAULT_DISTRO, why)
    return replace(proposal, candidate=proposal.candidate.plus(Change("toolchain.binutils", None)))


def without_musl(tried: Tried[Guess]) -> Proposals:
    """glibc, where lab cannot build the project with musl. Many failures on Alpine do not need musl."""
    if tried.result.is_trouble and tried.result.snapshot.recipe.container.libc == "musl":
        yield Proposal(tried.candidate.plus(Change("container.libc", None)), "glibc, as musl does not do here")


def named_versions(tried: Tried[Guess]) -> Proposals:
    """The other versions that the report has of the recipe's tools."""
    guess = tried.candidate.outline
    for tool, used in tried.result.snapshot.tools.items():
        named = environment.all_versions(guess.report, tool)[:3]
        distros = platform.distros(guess.report)[:2] if tool == "gcc" else []
        for cited in (
            *named,
            *(replace(each, value=series) for each in distros if (series := gcc_of(each.value))),
        ):
            version = nearest_version(
                None if guess.way.build.windows else guess.sources.tries.ctx, tool, cited.value
            )
            # A distribution says nothing of which release of its series to take.
            if version and (
                _is_other(guess, tool, version, used) if cited in named else not matches(version, used)
            ):
                yield _version(tried, tool, version, str(cited))


def distro_libraries(tried: Tried[Guess]) -> Proposals:
    """The distribution's libraries, in place of versions taken from the report."""
    if tried.candidate.outline.has_their_libraries and not tried.result.is_trouble:
        yield Proposal(_changed(tried, has_their_libraries=False), "the distribution's own libraries")


def older_build_system(tried: Tried[Guess]) -> Proposals:
    """The oldest distribution's build system, for a run that stops before it builds."""
    way, run, oldest = tried.candidate.outline.way, tried.result.snapshot, _DISTROS[-1]
    if not (way.system and run.failed_step and run.failed_step.name in ("bootstrap", "configure")):
        return
    tool, why = way.system.tool, "the project's build files may be too old for a newer one"
    changes = [Change("container.distro", oldest, why)]
    changes += [Change(f"toolchain.{tool}", None), Change(APT, tool, why)] if tool in run.recipe.tools else []
    if not way.build.windows and (tool in run.recipe.tools or way.build.bootstrap):
        yield Proposal(tried.candidate.plus(*changes), f"the {way.system.title} of {oldest}")


def other_versions(tried: Tried[Guess]) -> Proposals:
    """A spread of versions of the tool that gave the error."""
    run, guess = tried.result.snapshot, tried.candidate.outline
    stop = run.failed_step and run.failed_step.name
    is_configuring = "configure" in (guess.way.failing, stop)
    system = guess.way.system.tool if guess.way.system and is_configuring else None
    compiler = run.recipe.compiler if stop != "bootstrap" else None
    for tool in (each for each in (system, "lld", compiler) if each and each in run.recipe.tools):
        is_known, used = bool(environment.versions(guess.report, tool)), run.tools.get(tool, "")
        series = used.partition(".")[0]
        # A series that follows from a date or a distribution may be out by one. That is worth one compile.
        is_open = tried.result.compile is not None and not is_known
        beside = [str(int(series) + step) for step in (-1, 1) if tool in DRIVERS and series.isdecimal()]
        for version in (
            *beside * is_open,
            *_SPREAD.get(tool, ())[: 3 if is_known else None],
            series or "*",
        ):
            version = newest_series(guess.sources.tries.ctx, tool) if version == "*" else version
            if _is_other(guess, tool, version, used):
                yield _version(tried, tool, version, "a guess")


def other_compiler(tried: Tried[Guess]) -> Proposals:
    if not environment.compiler(tried.candidate.outline.report, windows=False):
        for other in _other_compilers(tried):
            yield _compiler(tried, other, "the report names no compiler")


def named_compiler(tried: Tried[Guess]) -> Proposals:
    """The other make of compiler, if the report has a version of that too."""
    for other in _other_compilers(tried):
        for cited in environment.versions(tried.candidate.outline.report, other)[:1]:
            yield _compiler(tried, other, str(cited))


def _other_compilers(tried: Tried[Guess]) -> list[str]:
    own = tried.result.snapshot.recipe.compiler
    return [tool for tool in DRIVERS if tool != own] if own in DRIVERS else []


def _compiler(tried: Tried[Guess], tool: str, why: str) -> Proposal[Guess]:
    candidate = tried.candidate
    kept = candidate.minus(*(each for each in candidate.changes if each.key.startswith("toolchain.")))
    return Proposal(delivered(kept.outlined_by(replace(candidate.outline, compiler=tool))), f"{tool} ({why})")


def nearer_distros(tried: Tried[Guess]) -> Proposals:
    """Where the recipe's glibc is not the reporter's: the distribution, or the sysroot, on its other side."""
    run = tried.result.snapshot
    theirs, distro = run.recipe.reporter.get("glibc"), run.recipe.container.distro
    ours = glibc_of(distro or "")
    if not (theirs and ours) or theirs == ours:
        return
    why = f"the report has glibc {theirs}"
    releases = [each for each in DISTROS.values() if each.family == "debian"]
    if version_key(theirs) > version_key(ours):
        newer = [each for each in releases if version_key(each.glibc or "99") >= version_key(theirs)]
        yield _distro(tried, newer[0].name, why)
    elif older := [each for each in releases if version_key(each.glibc or "99") <= version_key(theirs)]:
        yield _distro(tried, older[-1].name, why)
    elif run.recipe.compiler and (
        sysroot := nearest_version(tried.candidate.outline.sources.tries.ctx, "glibc", theirs)
    ):
        change = Change(f"toolchain.{run.recipe.compiler}", sysroot, why, "sysroot")
        yield Proposal(tried.candidate.plus(change), f"glibc {sysroot} ({why})")


def other_distros(tried: Tried[Guess]) -> Proposals:
    """Other releases of Debian, whose libraries and headers are of other ages."""
    for name in _DISTROS:
        if name != tried.result.snapshot.recipe.container.distro:
            yield _distro(tried, name, "a guess")


def their_processor(tried: Tried[Guess]) -> Proposals:
    guess = tried.candidate.outline
    machine = platform.machine(guess.report)
    if machine and nearest_arch(machine.value)[0] != "amd64" and not guess.has_their_processor:
        yield Proposal(_changed(tried, has_their_processor=True), f"their processor ({machine})")


def cuda_paths(tried: Tried[Guess]) -> Proposals:
    """CUDA's folders on the compiler's search paths, where a distribution's CUDA is and NVIDIA's is not."""
    if "cuda" in tried.result.snapshot.recipe.tools and not tried.result.passed:
        why = "the build does not know where CUDA is"
        paths = [
            Change("env.CPATH", f"{CUDA_HOME}/include", why),
            Change("env.LIBRARY_PATH", f"{CUDA_HOME}/lib64", why),
        ]
        yield Proposal(
            tried.candidate.plus(*paths), "CUDA's folders on the compiler's search paths", is_sweep=True
        )


def _is_other(guess: Guess, tool: str, version: str, used: str) -> bool:
    """Whether asking for `version` would give another release than the one that was used."""
    with contextlib.suppress(LabError):
        if matches(version, used) and not guess.way.build.windows:
            return newest_match(version, tool_versions(guess.sources.tries.ctx, tool)) not in (used, None)
    return not matches(version, used)


def _version(tried: Tried[Guess], tool: str, version: str, why: str) -> Proposal[Guess]:
    return Proposal(tried.candidate.plus(Change(f"toolchain.{tool}", version, why)), f"{tool} {version} ({why})")


def _distro(tried: Tried[Guess], name: str, why: str) -> Proposal[Guess]:
    return Proposal(tried.candidate.plus(Change("container.distro", name, why)), f"{name} ({why})")


def _changed(tried: Tried[Guess], **fields: bool) -> Candidate[Guess]:
    return tried.candidate.outlined_by(replace(tried.candidate.outline, **fields))
