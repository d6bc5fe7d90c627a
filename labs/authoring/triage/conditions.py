"""Proposals to change what a build is done with: flags, tools, distribution and processor."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from labs.authoring.draft import environment, platform
from labs.authoring.draft.calls import CUDA_HOME
from labs.authoring.draft.flags import Flag, placed, read_flags, warning_name
from labs.authoring.draft.writer import likely_flags
from labs.authoring.editing import APT, Change
from labs.authoring.nearest import gcc_of, glibc_of, nearest_arch, nearest_version
from labs.authoring.search.candidates import Candidate, Proposal, Tried
from labs.authoring.triage.guess import Guess, is_compile_error, newest_series
from labs.buildsystems.known import is_build_file
from labs.compilers import DRIVERS
from labs.diagnostics.commands import has_warning_made_error
from labs.model.distros import DISTROS
from labs.model.errors import LabError
from labs.model.recipe import SANITIZERS
from labs.model.versions import matches, version_key
from labs.tools.catalog import tool_versions

# Versions to fall back on, far enough apart for their defaults to differ. "*" is the newest.
_SPREAD = {"gcc": ("*", "14", "12", "9", "7"), "clang": ("*", "17", "14", "9"), "cmake": ("*", "3", "3.16")}
_DISTROS = ("debian:13", "debian:12", "debian:sid", "debian:11")
_FAMILIES = {"CFLAGS": r"\.c$", "CXXFLAGS": r"\.(?:cc|cpp|cxx|C|c\+\+|cu)$"}

Proposals = Iterator[Proposal[Guess]]


def with_flags(candidate: Candidate[Guess], flags: Iterable[Flag]) -> Candidate[Guess]:
    """The candidate with these flags in the place of its own. Sanitizers become the `sanitize` key."""
    guess, flags = candidate.outline, list(flags)
    named = [name for flag in flags if "-fsanitize=" in flag.text for name in re.split(r"[=,]", flag.text)]
    code = (guess.report.error.code or "").lower() if guess.report.error else ""
    named += [name for name in SANITIZERS if code.startswith(name) and code.endswith("sanitizer")]
    changes = [
        Change(f"env.{flag.variable}", flag.text, flag.why)
        for flag in flags
        if "sanitize" not in flag.text and guess.files.has(_FAMILIES.get(flag.variable, "."))
    ]
    if sanitizers := [name for name in SANITIZERS if name in named]:
        changes.append(Change("container.sanitize", ",".join(sanitizers), "the report shows it"))
    # Clang leaves link-time optimisation to its own linker, and that is a tool of its own.
    linkers = [name for flag in flags for name in re.findall(r"-fuse-ld=(lld|mold)", flag.text)]
    is_clang = (guess.compiler or environment.compiler(guess.report, windows=False)) == "clang"
    if is_clang and not linkers and any(flag.text.startswith("-flto") for flag in flags):
        why = "Clang's -flto needs it"
        changes += [
            Change("toolchain.clang", "lld", why, "components"),
            Change("env.LDFLAGS", "-fuse-ld=lld", why),
        ]
    return candidate.minus(*flag_changes(candidate)).plus(*changes)


def flag_changes(candidate: Candidate[Guess]) -> list[Change]:
    return [each for each in candidate.changes if each.key.endswith(("FLAGS", ".sanitize")) or each.value == "lld"]


def first_flags(guess: Guess) -> tuple[Flag, ...]:
    """The reporter's flags, and the one that makes an error of the warning which they report."""
    flags, report = likely_flags(guess.report, guess.way), guess.report
    if _is_warning_made_error(guess):
        flags += placed([f"-Werror={warning_name(report.error)}"], f"line {report.error_line} names it")
    return tuple({(flag.variable, flag.text): flag for flag in reversed(flags)}.values())[::-1]


def may_need_no_flags(guess: Guess) -> bool:
    """Whether the failure is of a kind that the project's own flags usually show."""
    if _is_warning_made_error(guess):
        return any("-Werror" in guess.files.code(path) for path in guess.files.paths if is_build_file(path))
    return is_compile_error(guess.report) or guess.way.failing == "configure"


def _is_warning_made_error(guess: Guess) -> bool:
    return bool(warning_name(guess.report.error) and has_warning_made_error(guess.report.text))


def other_flags(tried: Tried[Guess]) -> Proposals:
    candidate, guess = tried.candidate, tried.candidate.outline
    flags, first = read_flags(guess.report), first_flags(guess)
    groups: list[tuple[tuple[Flag, ...], str]] = [] if tried.result.passed else [((), "no flags of the report's")]
    groups += [((*first, *flags.compiled_with), "all the flags of the command that failed")]
    groups += [((*first, *group), f"the flags of {group[0].why}") for group in flags.mentioned[:3] if group]
    is_optimised = any(flag.text.startswith("-O") for flag in (*first, *flags.compiled_with))
    if not is_optimised and (_is_warning_made_error(guess) or guess.way.failing == "test"):
        for level in ("-O2", "-O3", "-O0"):
            groups.append(((*first, *placed([level], "a guess")), f"{level}, since the failure may depend on it"))
    for group, words in groups:
        yield Proposal(with_flags(candidate, group), words)
    if (given := [*first, *flags.compiled_with]) and compiler_for_make(guess):
        plain = with_flags(candidate.minus(*compiler_for_make(guess)), given)
        variables = {change.name for change in flag_changes(plain)}
        yield Proposal(
            plain.plus(*compiler_for_make(guess, variables)), "the flags as a part of make's CC and CXX"
        )


def past_other_errors(tried: Tried[Guess]) -> Proposals:
    """The reporter may have had another warning switched off, which here stops the build sooner."""
    theirs, errors = warning_name(tried.candidate.outline.report.error), tried.result.snapshot.errors
    if names := [name for name in dict.fromkeys(map(warning_name, errors)) if name and name != theirs]:
        flags = placed((f"-Wno-error={name}" for name in names), "the build stops sooner without it")
        changes = (Change(f"env.{flag.variable}", flag.text, flag.why) for flag in flags)
        yield Proposal(tried.candidate.plus(*changes), f"{', '.join(names)} as warnings only")


def release_build(tried: Tried[Guess]) -> Proposals:
    guess = tried.candidate.outline
    if guess.way.project and guess.way.project.build.release and guess.way.failing != "configure":
        way = replace(guess.way, build=replace(guess.way.build, release=True))
        yield Proposal(tried.candidate.outlined_by(replace(guess, way=way)), "a release build")


def compiler_for_make(guess: Guess, variables: Collection[str] = ()) -> list[Change]:
    """Have make call the recipe's compiler, whichever one the makefile names."""
    languages = ["C", *(["CXX"] if guess.files.has(_FAMILIES["CXXFLAGS"]) else [])]
    why = "in the place of the makefile's own"
    return [
        Change(f"step.{name}", make_compiler(language, variables), why)
        for language in languages
        for name, script in guess.way.steps.items()
        if ends_with_make(script)
    ]


def ends_with_make(script: str) -> bool:
    """Whether a word that is added to the script goes to make."""
    return bool(re.search(r"\bmake\b[^\n&|;]*$", script.rstrip()))


def make_compiler(language: str, variables: Collection[str]) -> str:
    """The word for make that sets CC or CXX. A makefile that has its own CFLAGS gets these `variables` with it."""
    flags = [f"${name}" for name in ("CPPFLAGS", f"{language}FLAGS", "LDFLAGS") if name in variables]
    name, driver = ("CC", "cc") if language == "C" else ("CXX", "c++")
    return f'{name}="{" ".join([driver, *flags])}"' if flags else f"{name}={driver}"


def neighbours(tried: Tried[Guess]) -> Proposals:
    """For a run that could not start: the nearest other versions of the tool at fault, and plainer libraries."""
    run, guess = tried.result.snapshot, tried.candidate.outline
    if not tried.result.is_trouble:
        return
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
            if version and not matches(version, used):
                yield _version(tried, tool, version, str(cited))


def distro_packages(tried: Tried[Guess]) -> Proposals:
    """The distribution's libraries and an old one's build system, in place of versions taken from the report."""
    guess, run = tried.candidate.outline, tried.result.snapshot
    if guess.has_their_libraries and not tried.result.is_trouble:
        yield Proposal(_changed(tried, has_their_libraries=False), "the distribution's own libraries")
    tool = guess.way.system.tool if guess.way.system else ""
    if tool in run.recipe.tools and run.failed_step and run.failed_step.name == "configure":
        why = "the project's build files may be too old for a newer one"
        changes = [
            Change(f"toolchain.{tool}", None),
            Change("container.distro", _DISTROS[-1], why),
            Change(APT, tool, why),
        ]
        yield Proposal(tried.candidate.plus(*changes), f"the {tool} of {_DISTROS[-1]}")


def other_versions(tried: Tried[Guess]) -> Proposals:
    """A spread of versions of the tool that gave the error."""
    run, guess = tried.result.snapshot, tried.candidate.outline
    is_configuring = "configure" in (guess.way.failing, run.failed_step and run.failed_step.name)
    system = guess.way.system.tool if guess.way.system and is_configuring else None
    for tool in filter(None, (system, run.recipe.compiler)):
        is_known = bool(environment.versions(guess.report, tool))
        for version in _SPREAD.get(tool, ())[: 3 if is_known else None] if tool in run.recipe.tools else ():
            version = newest_series(guess.sources.tries.ctx, tool) if version == "*" else version
            if not matches(version, run.tools.get(tool, "")):
                yield _version(tried, tool, version, "a guess")


def other_compiler(tried: Tried[Guess]) -> Proposals:
    run, guess = tried.result.snapshot, tried.candidate.outline
    if run.recipe.compiler in DRIVERS and not environment.compiler(guess.report, windows=False):
        other = next(tool for tool in DRIVERS if tool != run.recipe.compiler)
        kept = tried.candidate.minus(*(c for c in tried.candidate.changes if c.key.startswith("toolchain.")))
        yield Proposal(
            kept.outlined_by(replace(guess, compiler=other)), f"{other}, as the report names no compiler"
        )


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
    """Their libraries and headers are of other ages."""
    for name in _DISTROS:
        if name != tried.result.snapshot.recipe.container.distro:
            yield _distro(tried, name, "a guess")


def their_processor(tried: Tried[Guess]) -> Proposals:
    guess = tried.candidate.outline
    machine = platform.machine(guess.report)
    if machine and nearest_arch(machine.value)[0] != "amd64" and not guess.has_their_processor:
        yield Proposal(_changed(tried, has_their_processor=True), f"their processor ({machine})")


def cuda_paths(tried: Tried[Guess]) -> Proposals:
    """A distribution's CUDA is where compilers look by default, and NVIDIA's is not."""
    if "cuda" in tried.result.snapshot.recipe.tools and not tried.result.passed:
        why = "the build does not know where CUDA is"
        paths = [
            Change("env.CPATH", f"{CUDA_HOME}/include", why),
            Change("env.LIBRARY_PATH", f"{CUDA_HOME}/lib64", why),
        ]
        yield Proposal(
            tried.candidate.plus(*paths), "CUDA's folders on the compiler's search paths", is_sweep=True
        )


def _version(tried: Tried[Guess], tool: str, version: str, why: str) -> Proposal[Guess]:
    return Proposal(tried.candidate.plus(Change(f"toolchain.{tool}", version, why)), f"{tool} {version} ({why})")


def _distro(tried: Tried[Guess], name: str, why: str) -> Proposal[Guess]:
    return Proposal(tried.candidate.plus(Change("container.distro", name, why)), f"{name} ({why})")


def _changed(tried: Tried[Guess], **fields: bool) -> Candidate[Guess]:
    return tried.candidate.outlined_by(replace(tried.candidate.outline, **fields))
