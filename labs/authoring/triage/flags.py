"""Proposals to change the compiler's flags, and the means by which they reach it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Literal, get_args

from msgspec.structs import replace

from labs.authoring.draft.expectation import is_compile_error
from labs.authoring.draft.flags import Flag, placed, read_flags, warning_name
from labs.authoring.draft.writer import likely_flags
from labs.authoring.editing import Change, changes_for
from labs.authoring.search.candidates import Candidate, Proposal, Tried
from labs.authoring.triage.goal import has_built
from labs.authoring.triage.guess import Guess, newest_series
from labs.buildsystems.known import is_build_file
from labs.compilers.command import NEEDS_WFORMAT
from labs.diagnostics.commands import has_warning_made_error
from labs.model.recipe import SANITIZERS
from labs.trials.minimise import minimise

_FAMILIES = {"CFLAGS": r"\.c$", "CXXFLAGS": r"\.(?:cc|cpp|cxx|C|c\+\+|cu)$"}
_BY_NAME = {"C": "CC=gcc", "CXX": "CXX=g++"}
# Many distributions build these into their compilers or packaging tools, so that no log shows them.
_HARDENING = ("-O2", "-D_FORTIFY_SOURCE=2", "-D_GLIBCXX_ASSERTIONS", "-fstack-protector-strong")
_OFTEN_NEEDED = ("-O", "-flto", "-std", "-fuse-ld")
_CHANGING_LINKS = ("-O", "-flto", "-fuse-ld", "-fsanitize", "-Wl,", "-static", "-m32", "-std", "-fno-common")
_LTO_WARNINGS = ("odr", "lto-type-mismatch")
_MOST_STANDARDS = 4
_LINKING = ("-Wl,--as-needed", "-fno-common")

Delivery = Literal["in variables", "as a part of make's CC", "in the place of the makefile's own"]
_DELIVERIES: tuple[Delivery, ...] = get_args(Delivery)
_IN_VARIABLES, _IN_CC, _OVERRIDING = _DELIVERIES

Proposals = Iterator[Proposal[Guess]]


def with_flags(candidate: Candidate[Guess], flags: Iterable[Flag]) -> Candidate[Guess]:
    """The candidate with these flags in the place of its own. Sanitizers become the `sanitize` key."""
    guess, flags = candidate.outline, list(flags)
    named = [name for flag in flags if "-fsanitize=" in flag.text for name in re.split(r"[=,]", flag.text)]
    code = (guess.report.error.code or "").lower() if guess.report.error else ""
    named += [name for name in SANITIZERS if code.startswith(name) and code.endswith("sanitizer")]
    changes = _changes(guess, (flag for flag in flags if "sanitize" not in flag.text))
    if sanitizers := [name for name in SANITIZERS if name in named]:
        changes.append(Change("container.sanitize", ",".join(sanitizers), "the report shows it"))
    # Clang leaves link-time optimisation to its own linker, and that is a tool of its own.
    linkers = [name for flag in flags for name in re.findall(r"-fuse-ld=(lld|mold)", flag.text)]
    is_clang = guess.compiler_name == "clang"
    if is_clang and not linkers and any(flag.text.startswith("-flto") for flag in flags):
        why = "Clang's -flto needs it"
        changes += [
            Change("toolchain.clang", "lld", why, "components"),
            Change("env.LDFLAGS", "-fuse-ld=lld", why),
        ]
    return delivered(candidate.minus(*flag_changes(candidate)).plus(*changes))


def _changes(guess: Guess, flags: Iterable[Flag]) -> list[Change]:
    """The changes that give the flags, but for those of a language that the project does not use."""
    used = (flag for flag in flags if guess.files.has(_FAMILIES.get(flag.variable, ".")))
    return [Change(f"env.{flag.variable}", flag.text, flag.why) for flag in used]


def with_first_flags(candidate: Candidate[Guess]) -> Candidate[Guess]:
    """The candidate with the reporter's flags before those that the search has given it."""
    own = [each for each in flag_changes(candidate) if each.key.startswith("env.")]
    kept = (Flag(each.name, str(each.value), each.why) for each in own)
    return with_flags(candidate, (*first_flags(candidate.outline), *kept))


def flag_changes(candidate: Candidate[Guess]) -> list[Change]:
    return [each for each in candidate.changes if each.key.endswith(("FLAGS", ".sanitize")) or each.value == "lld"]


def flags_of(candidate: Candidate[Guess]) -> list[str]:
    """The candidate's flags. Those that a failure most often needs come first."""
    flags = dict.fromkeys(str(each.value) for each in flag_changes(candidate) if each.key.startswith("env."))
    if any(flag.startswith(NEEDS_WFORMAT) for flag in flags):  # it stays or goes with that flag
        flags.pop("-Wformat", None)
    return sorted(flags, key=lambda flag: not is_often_needed(candidate, flag))


def is_often_needed(candidate: Candidate[Guess], flag: str) -> bool:
    named = warning_name(candidate.outline.report.error)
    return flag.startswith(_OFTEN_NEEDED) or bool(named and named in flag)


def without(
    candidate: Candidate[Guess], dropped: Collection[str], how: Delivery | None = None
) -> Candidate[Guess]:
    """The candidate without some flags. Clang's linker goes with the flag that asks for it."""
    gone = {*dropped, *(["lld"] if "-fuse-ld=lld" in dropped else [])}
    left = [flag for flag in flags_of(candidate) if flag not in gone]
    gone |= set() if any(flag == "-Wformat" or flag.startswith(NEEDS_WFORMAT) for flag in left) else {"-Wformat"}
    fewer = candidate.minus(*(each for each in flag_changes(candidate) if each.value in gone))
    return delivered(fewer, how or (None if delivered(candidate) == candidate else delivery_of(candidate)))


def spare(candidate: Candidate[Guess], fails: Callable[[Candidate[Guess]], bool]) -> list[str]:
    """The flags without which the candidate still `fails`."""
    flags = flags_of(candidate)

    def first_that_fails(subsets: list[tuple[str, ...]]) -> tuple[str, ...] | None:
        return next((kept for kept in subsets if fails(without(candidate, set(flags) - set(kept)))), None)

    needed = () if not flags or first_that_fails([()]) == () else minimise(flags, first_that_fails, thorough=False)
    return [flag for flag in flags if flag not in needed]


def delivered(candidate: Candidate[Guess], how: Delivery | None = None) -> Candidate[Guess]:
    """The candidate with the steps by which make gets the recipe's compiler and flags."""
    guess = candidate.outline
    flags = [change for change in flag_changes(candidate) if change.key.startswith("env.")]
    steps = [name for name, script in guess.way.steps.items() if ends_with_make(script)]
    how = how or (_IN_CC if _are_lost_or_harmful(guess, flags) else _IN_VARIABLES)
    variables = tuple(dict.fromkeys(change.name for change in flags)) if steps and how != _IN_VARIABLES else ()
    if guess.way.hidden_variables != variables:
        candidate = candidate.outlined_by(replace(guess, way=replace(guess.way, hidden_variables=variables)))
    in_cc, words = variables if how == _IN_CC else (), []
    if in_cc or _makefile_sets(guess, "CC|CXX"):
        languages = ["C", *(["CXX"] if guess.files.has(_FAMILIES["CXXFLAGS"]) else [])]
        # A makefile may derive other programs from CC, and there is a gcc-ar but no cc-ar.
        is_gcc = not in_cc and guess.compiler_name == "gcc"
        words += [_BY_NAME[each] if is_gcc else make_compiler(each, in_cc) for each in languages]
    # With no flags, as on one side of a bisect, the makefile has its own again.
    words += [f'${{{name}:+{name}="${name}"}}' for name in variables if how == _OVERRIDING]
    kept = candidate.minus(*(each for each in candidate.changes if each.key.startswith("step.")))
    return kept.plus(*(Change(f"step.{name}", word) for word in words for name in steps))


def delivery_of(candidate: Candidate[Guess]) -> Delivery:
    return next(
        (how for how in _DELIVERIES if delivered(candidate, how).text() == candidate.text()), _IN_VARIABLES
    )


def _are_lost_or_harmful(guess: Guess, flags: list[Change]) -> bool:
    """A makefile may override the variables, and a warning that is an error misleads a configure script."""
    are_warnings = all(re.match(r"-W(?![alp],)", str(flag.value)) for flag in flags)
    is_checked = "configure" in guess.way.steps and guess.way.failing != "configure"
    return (is_checked and are_warnings) or _makefile_sets(guess, "CFLAGS|CXXFLAGS")


def _makefile_sets(guess: Guess, names: str) -> bool:
    way = guess.way
    return bool(way.system and way.system.file_option and not way.build.windows) and any(
        re.search(rf"(?m)^[ \t]*(?:export +)?(?:{names})\s*:?=", guess.files.code(path))
        for path in guess.files.paths
        if (is_build_file(path) or posixpath.basename(path) == way.build.file)
        and posixpath.dirname(path).startswith(way.build.folder.strip("."))
    )


def ends_with_make(script: str) -> bool:
    """Whether a word that is added to the script goes to make."""
    return bool(re.search(r"\bmake\b[^\n&|;]*$", script.rstrip()))


def make_compiler(language: str, variables: Collection[str]) -> str:
    """The word for make that sets CC or CXX. A makefile that has its own CFLAGS gets these `variables` with it."""
    flags = [f"${name}" for name in ("CPPFLAGS", f"{language}FLAGS", "LDFLAGS") if name in variables]
    name, driver = ("CC", "cc") if language == "C" else ("CXX", "c++")
    return f'{name}="{" ".join([driver, *flags])}"' if flags else f"{name}={driver}"


def first_flags(guess: Guess) -> tuple[Flag, ...]:
    """The reporter's flags, and the one that makes an error of the warning which they report."""
    flags, report = likely_flags(guess.report, guess.way), guess.report
    if _is_warning_made_error(guess):
        name = warning_name(report.error)
        with_lto = ["-flto"] * (name in _LTO_WARNINGS and not any("-flto" in flag.text for flag in flags))
        flags += placed([f"-Werror={name}", *with_lto], f"line {report.error_line} names it")
    return tuple({(flag.variable, flag.text): flag for flag in reversed(flags)}.values())[::-1]


def may_need_no_flags(guess: Guess) -> bool:
    """Whether the failure is of a kind that the project's own flags usually show."""
    if _is_warning_made_error(guess):
        is_strict = any("-Werror" in guess.files.code(path) for path in guess.files.paths if is_build_file(path))
        return is_strict and warning_name(guess.report.error) not in _LTO_WARNINGS
    if is_compile_error(guess.report) or guess.way.failing == "configure":
        return True
    changes_linking = any(flag.text.startswith(_CHANGING_LINKS) for flag in first_flags(guess))
    return guess.way.failing == "build" and not changes_linking


def is_found_by_compiling(guess: Guess) -> bool:
    """Whether one compile can show the error. Those of link-time optimisation only look so."""
    return is_compile_error(guess.report) and warning_name(guess.report.error) not in _LTO_WARNINGS


def _is_warning_made_error(guess: Guess) -> bool:
    return bool(warning_name(guess.report.error) and has_warning_made_error(guess.report.text))


def other_flags(tried: Tried[Guess]) -> Proposals:
    """The other flags that the report has. More are of no use to a build that stops before it compiles."""
    candidate, guess = tried.candidate, tried.candidate.outline
    flags, first = read_flags(guess.report), first_flags(guess)
    if not tried.result.passed:
        yield Proposal(with_flags(candidate, ()), "no flags of the report's")
    everything = with_flags(candidate, (*first, *flags.compiled_with))
    if has_built(tried.result) or guess.way.failing == "configure":
        yield Proposal(everything, "all the flags of the command that failed")
        for group in filter(None, flags.mentioned[:3]):
            yield Proposal(with_flags(candidate, (*first, *group)), f"the flags of {group[0].why}")
    yield from deliveries(everything)


def other_deliveries(tried: Tried[Guess]) -> Proposals:
    """A makefile may ignore flags in variables, may make more of CC than a command, and may undo its flags."""
    return deliveries(tried.candidate)


def deliveries(candidate: Candidate[Guess]) -> Proposals:
    for how in _DELIVERIES if flag_changes(candidate) else ():
        yield Proposal(delivered(candidate, how), f"the flags {how}")
    guess, way = candidate.outline, candidate.outline.way
    option = way.system.no_build_type if way.system else ""
    is_open = not any(each.startswith(option.partition("=")[0]) for each in way.build.options)
    if option and is_open and any(flag.startswith("-O") for flag in flags_of(candidate)):
        way = replace(way, build=replace(way.build, options=(*way.build.options, option)))
        yield Proposal(candidate.outlined_by(replace(guess, way=way)), f"{option}, so that the flags count")


def named_standards(tried: Tried[Guess]) -> Proposals:
    """The editions of the language that the report speaks of."""
    guess = tried.candidate.outline
    given = [flag for flag in first_flags(guess) if "-std=" not in flag.text]
    for cited in guess.report.find_all(r"(?i)\bC(\+\+(?:1[147]|2[036])|23)\b")[:_MOST_STANDARDS]:
        flag = f"-std=gnu{'2x' if cited.value == '23' else cited.value}"
        yield Proposal(with_flags(tried.candidate, (*given, *placed([flag], str(cited)))), f"{flag} ({cited})")


def root_headers(tried: Tried[Guess]) -> Proposals:
    """The distribution has no libraries for musl. Their headers are enough to come to an error in compiling."""
    run = tried.result.snapshot
    if run.recipe.container.libc == "musl" and run.steps and tried.result.evidence.lacks:
        why = "the headers of libraries, which musl's compiler would not see"
        headers = Change("env.CFLAGS", "-idirafter /usr/include", why)
        packages = changes_for(tried.result.remedies.certain(tried.result.evidence))
        yield Proposal(delivered(tried.candidate.plus(headers, *packages)), why)


def unseen_flags(tried: Tried[Guess]) -> Proposals:
    """Flags that the reporter may have had without knowing it."""
    guess = tried.candidate.outline
    given = (*first_flags(guess), *read_flags(guess.report).compiled_with)
    groups: list[tuple[str, ...]] = []
    if _is_warning_made_error(guess) or guess.way.failing == "test":
        is_optimised = any(flag.text.startswith("-O") for flag in given)
        groups = [_HARDENING[1:]] if is_optimised else [_HARDENING, ("-O3",), ("-O0",)]
    elif not is_compile_error(guess.report):
        groups = [_LINKING]
    said = {flag.text.partition("=")[0] for flag in given}
    for every in groups if has_built(tried.result) else ():
        group = [flag for flag in every if flag.partition("=")[0] not in said]
        words = f"{' '.join(group)}, which the reporter's compiler or packaging may add"
        yield Proposal(with_flags(tried.candidate, (*given, *placed(group, "a guess"))), words)


def other_linker(tried: Tried[Guess]) -> Proposals:
    """LLD, for an error in no file that no build has shown. Some systems install it under GNU ld's name."""
    guess, error = tried.candidate.outline, tried.candidate.outline.report.error
    is_unplaced = error is not None and error.kind == "build" and error.line is None
    if is_unplaced and tried.result.passed and not any("-fuse-ld" in flag for flag in flags_of(tried.candidate)):
        why = "GNU ld does not give the error"
        flagged = with_flags(tried.candidate, (*first_flags(guess), *placed(["-fuse-ld=lld"], why)))
        lld = Change("toolchain.lld", newest_series(guess.sources.tries.ctx, "lld"), why)
        yield Proposal(flagged.plus(lld), f"LLD, as {why}", must_arrive=True)


def past_other_errors(tried: Tried[Guess]) -> Proposals:
    """The reporter may have had another warning switched off, which here stops the build sooner."""
    theirs, errors = warning_name(tried.candidate.outline.report.error), tried.result.snapshot.errors
    if names := [name for name in dict.fromkeys(map(warning_name, errors)) if name and name != theirs]:
        flags = placed((f"-Wno-error={name}" for name in names), "the build stops sooner without it")
        changes = _changes(tried.candidate.outline, flags)
        yield Proposal(delivered(tried.candidate.plus(*changes)), f"{', '.join(names)} as warnings only")
