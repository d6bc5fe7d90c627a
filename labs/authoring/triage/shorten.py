"""Dropping from a recipe that shows the failure all that it does not need for that."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence

from msgspec.structs import replace

from labs.authoring.search.candidates import Candidate, Tried
from labs.authoring.search.climb import Search
from labs.authoring.triage import flags
from labs.authoring.triage.goal import ShowsFailure
from labs.authoring.triage.guess import Guess
from labs.model.errors import INTERRUPTS
from labs.model.snapshot import Snapshot
from labs.trials.failure import Failure
from labs.trials.probes import Policy, Prober, Trial
from labs.trials.shortcut import Shortcut

_SWITCHES_OFF = re.compile(r"(?i)--(?:disable|without)-.*|.*=(?:off|no|0|false|disabled)")


def shortened(search: Search[Guess], goal: ShowsFailure, best: Tried[Guess]) -> Tried[Guess]:
    """The best try, without the flags and options that the failure does not need."""
    start, way, how = best.candidate, best.candidate.outline.way, flags.delivery_of(best.candidate)
    # What the reporter switched off, or what configure never got to, may be needed once the failure is gone.
    given = way.call.options if way.call and way.failing != "configure" else ()
    options = [each.value for each in given if not _SWITCHES_OFF.fullmatch(each.value)]

    def without(dropped: Sequence[str]) -> Candidate[Guess]:
        return flags.without(_without_options(start, dropped), dropped, how)

    def without_all(tried: Tried[Guess], dropped: list[str]) -> Tried[Guess]:
        words = [" ".join(dropped)] * bool(dropped)
        return search.prune(tried, goal.is_met, words, lambda _: without(dropped))

    every = flags.flags_of(start)
    spare, unseen = _spare_flags(search, best) if every else ([], [])
    fewer = without_all(best, spare)
    if spare and fewer is best:
        return search.prune(best, goal.is_met, [*every, *options], without)
    if unseen and (fewest := without_all(fewer, [*spare, *unseen])) is not fewer:
        fewer, spare = fewest, [*spare, *unseen]
    return search.prune(fewer, goal.is_met, options, lambda dropped: without([*spare, *dropped]))


def _spare_flags(search: Search[Guess], best: Tried[Guess]) -> tuple[list[str], list[str]]:
    """The flags that the failure seems not to need, and those that it may need in a way that lab cannot see.

    The failing command is run by itself. A link does not show how its objects were compiled.
    """
    every = flags.flags_of(best.candidate)
    tries, failed = search.tries, best.result.snapshot
    prober = Prober(tries.ctx, tries.batch.executor, Policy())
    prober.follow(Failure(failed.recipe.expect))

    def trial(candidate: Candidate[Guess]) -> Trial:
        return Trial(" ".join(flags.flags_of(candidate)), lambda: tries.job(candidate.text()), tries.options)

    try:
        with contextlib.ExitStack() as cleanup:
            shortcut = Shortcut(prober, replace(trial(best.candidate), runs=[failed]), cleanup)
            if shortcut.command is None:
                return every, []
            spare = flags.spare(best.candidate, lambda fewer: shortcut.guess(trial(fewer)).outcome == "bad")
    except INTERRUPTS:
        tries.ctx.cancel.set()
        return [], []
    unseen = [flag for flag in spare if shortcut.links_objects and flags.is_often_needed(best.candidate, flag)]
    return [flag for flag in spare if flag not in unseen], unseen


def needed_options(search: Search[Guess], best: Candidate[Guess]) -> dict[str, Snapshot]:
    """Shortening the recipe has tried it without each option, so this runs nothing."""
    results = {each: search.result_of(_without_options(best, [each])) for each in best.outline.way.build.options}
    return {option: result.snapshot for option, result in results.items() if result and result.passed}


def _without_options(candidate: Candidate[Guess], dropped: Sequence[str]) -> Candidate[Guess]:
    way = candidate.outline.way
    if set(dropped).isdisjoint(way.build.options):
        return candidate
    build = replace(way.build, options=tuple(each for each in way.build.options if each not in dropped))
    return candidate.outlined_by(replace(candidate.outline, way=replace(way, build=build)))
