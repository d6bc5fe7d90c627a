"""Which source file's object makes the difference, when a program builds both ways and goes wrong one way."""

from __future__ import annotations

import functools

from msgspec import Struct
from msgspec.structs import replace

from labs.trials.minimise import minimise
from labs.trials.object_swap import ObjectSwap, keeping_objects, objects_of, with_objects
from labs.trials.probes import Prober, Trial
from labs.trials.reduction import SubsetSearch
from labs.trials.repeater import Repeater


class GuiltyFiles(Struct, frozen=True):
    paths: tuple[str, ...] = ()
    note: str = ""
    """Why there are none."""


def guilty_files(prober: Prober, repeater: Repeater, good: Trial, bad: Trial) -> GuiltyFiles:
    """Keep the objects of both builds, and link mixtures of them with the bad side's toolchain."""
    store, observer = prober.ctx.store, prober.ctx.observer
    options = replace(bad.options, extensions=(*bad.options.extensions, ObjectSwap()))
    observer.note("Building both sides again, to keep their object files")
    sides = [
        Trial(f"the {name} side's objects", functools.partial(keeping_objects, side.make()), options)
        for name, side in (("good", good), ("bad", bad))
    ]
    runs = [probe.snapshot for probe in prober.batch.each(prober.probe, sides)]
    old, new = (objects_of(store, run) if run else {} for run in runs)
    differing = tuple(sorted(path for path in old.keys() & new.keys() if old[path] != new[path]))
    if not differing:
        return GuiltyFiles()

    @functools.cache
    def trial_for(chosen: tuple[str, ...]) -> Trial:
        files = [file for path in differing for file in (new if path in chosen else old)[path]]
        listed = ", ".join(chosen) if len(chosen) < 4 else f"{len(chosen)} files"
        name = f"the bad side's objects of {listed or 'no file'}"
        return Trial(name, lambda: with_objects(store, bad.make(), files), options)

    reduction: SubsetSearch[str] = SubsetSearch(prober, trial_for)
    is_flaky = prober.verdict(bad).flaky
    if reduction.probe([differing])[0].outcome == "good" and is_flaky:
        repeater.provoke(trial_for(differing))
    while True:
        everything, nothing = reduction.probe([differing, ()])
        if nothing.outcome == "bad":
            return GuiltyFiles(
                note="With every object file from the good side it still fails, so the difference is in the link "
                "or in a library that the program loads."
            )
        if (everything.outcome, nothing.outcome) != ("bad", "good"):
            reason = nothing.reason or everything.reason or "the failure did not show"
            return GuiltyFiles(note=f"lab could not mix the two sides' object files to find the file: {reason}")
        paths = _checked_both_ways(reduction, differing)
        if not paths:
            return GuiltyFiles(
                note="No source file accounts for it alone: the two sides' object files do not mix."
            )
        goods = [trial_for(subset) for subset in (_without(differing, paths), ())]
        # The answer about the toolchains has shown already whether the failure is steady.
        if not is_flaky:
            return GuiltyFiles(paths)
        chance = repeater.test(goods, trial_for(paths), reduction.tried, may_race=False)
        if chance != "overturned":
            return GuiltyFiles(paths if chance == "stands" else ())


def _checked_both_ways(reduction: SubsetSearch[str], differing: tuple[str, ...]) -> tuple[str, ...]:
    """Files whose bad objects break the good build, and whose good objects mend the bad build.

    One way is not enough. Where a flag changes the layout of a type, any mixture of objects may fail.
    """

    def gives(outcome: str, bad_objects: tuple[str, ...]) -> bool:
        return reduction.probe([bad_objects])[0].outcome == outcome

    def first_mending(subsets: list[tuple[str, ...]]) -> tuple[str, ...] | None:
        return next((subset for subset in subsets if gives("good", _without(differing, subset))), None)

    breaking = reduction.smallest(differing)
    if first_mending([breaking]):
        return breaking
    mending = minimise(differing, first_mending)
    # That all of them together make the difference was known before.
    return mending if mending != differing and gives("bad", mending) else ()


def _without(paths: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(path for path in paths if path not in others)
