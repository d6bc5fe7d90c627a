"""The order in which the search for a reported failure tries things."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from labs.authoring.draft import platform
from labs.authoring.draft.expectation import is_compile_error
from labs.authoring.search.candidates import Candidate, Proposal, Proposer, Tried
from labs.authoring.search.climb import Search
from labs.authoring.search.packages import LacksNothing, Packages
from labs.authoring.search.tools import header_folders
from labs.authoring.triage import conditions, flags, revisions
from labs.authoring.triage.goal import InTheSameWords, ShowsFailure, WithNoErrorBefore, has_built
from labs.authoring.triage.guess import Guess
from labs.authoring.triage.routes import Routes, optional_libraries
from labs.authoring.triage.screen import Screen

_SURROUNDINGS = (conditions.named_versions, conditions.other_versions, conditions.other_distros)
_MOST_PAIRED = 8


def climb(search: Search[Guess], goal: ShowsFailure, start: Candidate[Guess], *, is_brief: bool) -> Tried[Guess]:
    """The try that comes nearest to the report. A brief search is for words that may be no error's at all."""
    guess, packages = start.outline, Packages(search, LacksNothing(stops_at_trouble=False))
    routes = Routes(goal)
    to_arrive = [conditions.neighbours, header_folders, routes.asked_for, routes.around_other_errors]
    to_arrive += [routes.without_tests, routes.switched_off, routes.other_steps, routes.own_target]
    to_arrive += [routes.past_default_target, routes.own_compile]
    others = _further(guess, routes)
    pairs = _in_pairs([flags.other_flags, revisions.likely, revisions.earlier], _SURROUNDINGS)

    def begin(candidate: Candidate[Guess]) -> Tried[Guess]:
        return search.climb(search.begin(candidate, _describe(search, candidate)), goal, to_arrive, packages)

    def is_over(tried: Tried[Guess]) -> bool:
        return goal.is_met(tried.result) or search.has_stopped

    is_without_flags = False
    with Screen(search, goal.unit if flags.is_found_by_compiling(guess) else None) as screen:
        if flags.may_need_no_flags(guess):  # which spares the tries that would drop them
            best = search.climb(
                begin(start), goal, [screen.likely([_with_their_flags([*others, pairs])])], packages
            )
            flagged = flags.with_first_flags(best.candidate)
            if not (is_over(best) or search.result_of(flagged) is best.result):
                with_flags = begin(flagged)
                # They may be the thread's way round. The screen has already tried a compile error without them.
                if best.result.passed and with_flags.result.passed and not is_compile_error(guess.report):
                    is_without_flags = True
                elif with_flags.result.snapshot.status != "interrupted":
                    best = with_flags
        else:
            best = begin(flags.with_first_flags(start))
        if best.result.is_trouble and not best.result.snapshot.steps:  # no change would let a run start
            return best
        if best.result.snapshot.unrecorded and not has_built(best.result):  # nor bring what it downloads
            return best
        if is_brief:
            return search.climb(best, goal, [conditions.named_versions, conditions.named_compiler], packages)
        further = [screen.likely(others), screen.unjudged(others), screen.likely([pairs]), *others]
        packages.guesses = not best.result.passed
        with _only_as_far_as_needed(search, best):
            best = search.climb(best, goal, [*to_arrive, *further], packages)
            has_strayed = is_without_flags or best.candidate.outline.way.build != guess.way.build
            if has_strayed and not is_over(best):  # that led nowhere
                first = flags.with_first_flags(start)
                again = search.climb(
                    search.run(first if search.result_of(first) else start), goal, further, packages
                )
                best = again if goal.is_met(again.result) else best
    if goal.is_met(best.result):  # perhaps in another compiler's words, where the reporter's own can be had
        best = search.climb(best, InTheSameWords(goal), [conditions.other_compiler, conditions.named_versions])
        best = search.climb(best, WithNoErrorBefore(goal), [optional_libraries])
    return best


def _further(guess: Guess, routes: Routes) -> list[Proposer[Guess]]:
    """The proposers for a build that gets as far as it can, and does not fail as reported."""
    if guess.way.build.windows:  # the other proposers know only Linux's flags and packages
        return [revisions.likely, conditions.named_versions, revisions.earlier]
    # A glibc that the report names is a strong lead. One that follows from its distribution is a weak one.
    is_named = platform.glibc(guess.report) is not None
    # The distribution's make, shell and Autoconf are likelier to stop a script than a compiler is.
    is_scripts = guess.report.error is not None and guess.report.error.kind == "script"
    is_placed = guess.revision.commit is not None or guess.day is not None
    return [
        *(conditions.cuda_paths, flags.root_headers, conditions.without_musl),
        *(conditions.older_build_system, revisions.likely),
        *[conditions.nearer_distros] * is_named,
        *(flags.other_deliveries, flags.past_other_errors, flags.other_flags, conditions.distro_libraries),
        *(conditions.named_versions, conditions.named_compiler, flags.named_standards, routes.failed_target),
        *[conditions.other_distros] * (is_scripts and not (guess.way.system and guess.way.system.tool)),
        *(flags.other_linker, conditions.their_processor, revisions.last_release),
        *(flags.unseen_flags, routes.other_systems),
        *[revisions.earlier] * (not is_placed),
        *[conditions.nearer_distros] * (not is_named),
        *(conditions.other_versions, conditions.other_compiler),
        *(conditions.release_build, conditions.other_distros, revisions.earlier),
    ]


def _with_their_flags(others: Sequence[Proposer[Guess]]) -> Proposer[Guess]:
    """A proposer of the reporter's flags, and then of those together with each other proposal."""

    def propose(tried: Tried[Guess]) -> Iterator[Proposal[Guess]]:
        flagged = flags.with_first_flags(tried.candidate)
        if flags.flag_changes(flagged):
            yield Proposal(flagged, f"the report's flags, {' '.join(flags.flags_of(flagged))}")
        for proposer in others:
            yield from proposer(Tried(flagged, tried.result))

    return propose


def _in_pairs(firsts: Sequence[Proposer[Guess]], seconds: Sequence[Proposer[Guess]]) -> Proposer[Guess]:
    """A proposer of two changes at once."""

    def propose(tried: Tried[Guess]) -> Iterator[Proposal[Guess]]:
        for first in itertools.islice((each for proposer in firsts for each in proposer(tried)), _MOST_PAIRED):
            for second in (
                each for proposer in seconds for each in proposer(Tried(first.candidate, tried.result))
            ):
                yield replace(second, words=f"{first.words}, and {second.words}")

    return propose


@contextlib.contextmanager
def _only_as_far_as_needed(search: Search[Guess], best: Tried[Guess]) -> Iterator[None]:
    """Stop tries after configure, if the error is in configuring and the project has been seen to build."""
    options = search.tries.options
    if best.result.passed and best.candidate.outline.way.failing == "configure":
        search.tries.options = replace(options, until="configure")
    try:
        yield
    finally:
        search.tries.options = options


def _describe(search: Search[Guess], candidate: Candidate[Guess]) -> str:
    guess, recipe = candidate.outline, search.tries.job(candidate.text()).recipe
    tools = [f"{name} {spec.version}".removesuffix(" *") for name, spec in recipe.tools.items()]
    given = dict.fromkeys(str(change.value) for change in flags.flag_changes(candidate))
    revision = f" at {guess.revision.commit[:12]} ({guess.revision.why})" if guess.revision.commit else ""
    system = guess.way.system.title if guess.way.system else ""
    return (
        f"{system}{revision}, with {', '.join(filter(None, [*tools, recipe.container.distro, ' '.join(given)]))}"
    )
