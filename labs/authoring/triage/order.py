"""The order in which the search for a reported failure tries things."""

from __future__ import annotations

from msgspec.structs import replace

from labs.authoring.draft import platform
from labs.authoring.search.candidates import Candidate, Proposer, Tried
from labs.authoring.search.climb import Search
from labs.authoring.search.packages import LacksNothing, Packages
from labs.authoring.search.tools import header_folders
from labs.authoring.triage import conditions, flags
from labs.authoring.triage.goal import InTheSameWords, ShowsFailure, WithNoErrorBefore
from labs.authoring.triage.guess import Guess
from labs.authoring.triage.routes import Routes, optional_libraries


def climb(
    search: Search[Guess], goal: ShowsFailure, start: Candidate[Guess], routes: Routes, *, is_brief: bool
) -> Tried[Guess]:
    """The try that comes nearest to the report. A brief search is for words that may be no error's at all."""
    guess, packages = start.outline, Packages(search, LacksNothing(stops_at_trouble=False))
    to_arrive = [conditions.neighbours, header_folders, routes.asked_for, routes.switched_off, routes.other_steps]
    best, first = None, flags.with_flags(start, flags.first_flags(guess))
    if flags.may_need_no_flags(guess):  # which spares the tries that would drop them
        best = search.climb(search.begin(start, _describe(search, start)), goal, to_arrive, packages)
        start = best.candidate
    flagged = flags.with_flags(start, flags.first_flags(guess))
    if best is None or not (flagged == start or goal.is_met(best.result) or search.has_stopped):
        best = search.begin(flagged, _describe(search, flagged))
    best = search.climb(best, goal, to_arrive, packages)
    if is_brief or (best.result.is_trouble and not best.result.snapshot.steps):  # no change would let a run start
        return best
    packages.guesses = not best.result.passed
    tries, others = search.tries, _further(guess, routes)
    options = tries.options
    if best.result.passed and guess.way.failing == "configure":  # building again would show nothing
        tries.options = replace(options, until="configure")
    try:
        best = search.climb(best, goal, [*to_arrive, *others], packages)
        has_strayed = best.candidate.outline.way.build != guess.way.build
        if has_strayed and not (goal.is_met(best.result) or search.has_stopped):  # other steps may lead nowhere
            again = search.climb(search.run(first), goal, others, packages)
            best = again if goal.is_met(again.result) else best
    finally:
        tries.options = options
    if goal.is_met(best.result):  # perhaps in another compiler's words, where the reporter's own can be had
        best = search.climb(best, InTheSameWords(goal), [conditions.other_compiler, conditions.named_versions])
        best = search.climb(best, WithNoErrorBefore(goal), [optional_libraries])
    return best


def _further(guess: Guess, routes: Routes) -> list[Proposer[Guess]]:
    """The proposers for a build that gets as far as it can, and does not fail as reported."""
    if guess.way.build.windows:  # the other proposers know only Linux's flags and packages
        return [routes.other_revisions, conditions.named_versions, routes.earlier_revisions]
    # A glibc that the report names is a strong lead. One that follows from its distribution is a weak one.
    is_named = platform.glibc(guess.report) is not None
    return [
        *(conditions.cuda_paths, flags.root_headers, conditions.older_build_system, routes.other_revisions),
        *[conditions.nearer_distros] * is_named,
        *(flags.other_deliveries, flags.past_other_errors, flags.other_flags, conditions.distro_libraries),
        *(conditions.their_processor, flags.unseen_flags),
        *(routes.other_systems, routes.earlier_revisions, conditions.named_versions),
        *[conditions.nearer_distros] * (not is_named),
        *(
            conditions.other_versions,
            conditions.other_compiler,
            conditions.release_build,
            conditions.other_distros,
        ),
    ]


def _describe(search: Search[Guess], candidate: Candidate[Guess]) -> str:
    guess, recipe = candidate.outline, search.tries.job(candidate.text()).recipe
    tools = [f"{name} {spec.version}".removesuffix(" *") for name, spec in recipe.tools.items()]
    given = dict.fromkeys(str(change.value) for change in flags.flag_changes(candidate))
    revision = f" at {guess.revision.commit[:12]} ({guess.revision.why})" if guess.revision.commit else ""
    system = guess.way.system.title if guess.way.system else ""
    return (
        f"{system}{revision}, with {', '.join(filter(None, [*tools, recipe.container.distro, ' '.join(given)]))}"
    )
