"""Mending what stops a build once the failure is out of its way: a missing package, or jobs that race."""

from __future__ import annotations

import functools

from labs.buildsystems.system import JOBS
from labs.dependencies.advice import lacking_packages, settings_to_add
from labs.dependencies.remedies import Addition
from labs.diagnostics.commands import files_lacked
from labs.experiments.bisect.candidates import Candidates
from labs.jobs.loading import with_overrides
from labs.model.recipe import Recipe
from labs.trials.probes import Trial

_MOST_ROUNDS = 10


def settings_to_mend(candidates: Candidates, version: str, recipe: Recipe) -> list[str]:
    """What to set in the recipe so that a candidate that fails in another way can be judged. Empty if nothing."""
    return settings_to_add(recipe, packages_behind(candidates, version)) or _one_job_at_a_time(candidates, version)


def _one_job_at_a_time(candidates: Candidates, version: str) -> list[str]:
    """The settings for a serial build, if a job may have used a file before another had made it."""
    trial, probe = candidates.trial(version), candidates.found.probes[version]
    run, jobs = probe.snapshot, f" -j{JOBS}"
    if not (probe.outcome == "other" and run and any(map(files_lacked, run.errors[:1]))):
        return []
    steps = [step for step in run.recipe.steps if jobs in step.run]
    settings = [f"step.{step.name}.run={step.run.replace(jobs, '')}" for step in steps]
    if not settings:
        return []
    candidates.ctx.observer.note(f"  {trial.name} lacks a file. Building it one job at a time")
    make = functools.partial(with_overrides, trial.make(), settings)
    outcome = candidates.prober.probe(Trial(trial.name, make, trial.options)).outcome
    return settings if outcome in ("good", "bad") else []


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
