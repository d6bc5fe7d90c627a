"""Adding the packages that a build turns out to lack once the failure is out of its way."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence

from labs.dependencies.advice import lacking_packages
from labs.dependencies.remedies import Addition
from labs.experiments.bisect.candidates import Candidates
from labs.jobs.loading import with_overrides
from labs.model.distros import DEFAULT_DISTRO
from labs.model.recipe import Recipe
from labs.store import runs
from labs.trials.probes import Trial

_MOST_ROUNDS = 10


def packages_behind(candidates: Candidates, version: str) -> list[Addition]:
    """The packages with which a candidate that fails in another way can be judged. Empty if none do that."""
    ctx, trial, probe = candidates.ctx, candidates.trial(version), candidates.found.probes[version]
    added: list[Addition] = []
    for _ in range(_MOST_ROUNDS):
        run = probe.snapshot
        if probe.outcome != "other" or not (run and run.failed_step):
            break
        log, tree = runs.log_path(ctx.store, run, run.failed_step), runs.work_tree(ctx.store, run)
        lacking = [each for each in lacking_packages(ctx, run, log, tree) if each not in added]
        if not lacking:
            break
        added += lacking
        ctx.observer.note(f"  {trial.name} lacks {', '.join(each.package for each in lacking)}. Adding that")
        make = functools.partial(with_overrides, trial.make(), settings_to_add(trial.make().recipe, added))
        probe = candidates.prober.probe(Trial(trial.name, make, trial.options))
    return added if probe.outcome in ("good", "bad") else []


def settings_to_add(recipe: Recipe, additions: Sequence[Addition]) -> list[str]:
    """As for `--set`."""
    container, settings = recipe.container, []
    if apt := [each.package for each in additions if each.table == "apt"]:
        settings += [] if container.distro or container.image or container.rootfs else [f"distro={DEFAULT_DISTRO}"]
        settings.append(f"container.apt={json.dumps([*container.apt, *apt])}")
    for tool in (each for each in additions if each.table != "apt"):
        is_component = tool.package == "gfortran"
        settings.append("gcc.components=gfortran" if is_component else f"{tool.package}={tool.version}")
    return settings
