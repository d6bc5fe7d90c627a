"""Adding the packages that a build turns out to lack once the failure is out of its way."""

from __future__ import annotations

import functools

from labs.dependencies.advice import lacking_packages, settings_to_add
from labs.dependencies.remedies import Addition
from labs.experiments.bisect.candidates import Candidates
from labs.jobs.loading import with_overrides
from labs.trials.probes import Trial

_MOST_ROUNDS = 10


def packages_behind(candidates: Candidates, version: str) -> list[Addition]:
    """The packages with which a candidate that fails in another way can be judged. Empty if none do that."""
    ctx, trial, probe = candidates.ctx, candidates.trial(version), candidates.found.probes[version]
    added: list[Addition] = []
    for _ in range(_MOST_ROUNDS):
        run = probe.snapshot
        if probe.outcome != "other" or run is None:
            break
        lacking = [each for each in lacking_packages(ctx, run) if each not in added]
        if not lacking:
            break
        added += lacking
        ctx.observer.note(f"  {trial.name} lacks {', '.join(each.package for each in lacking)}. Adding that")
        make = functools.partial(with_overrides, trial.make(), settings_to_add(trial.make().recipe, added))
        probe = candidates.prober.probe(Trial(trial.name, make, trial.options))
    return added if probe.outcome in ("good", "bad") else []
