"""The packages that a failed run lacks: as a list, as advice and as `--set` words."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from pathlib import Path

from labs.dependencies.evidence import read_evidence
from labs.dependencies.remedies import Addition, Remedies, well_known_additions
from labs.model.distros import DEFAULT_DISTRO
from labs.model.errors import INTERRUPTS, LabError
from labs.model.findings import Hint
from labs.model.recipe import Recipe
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, supports
from labs.store import runs
from labs.store.context import Context

_WITHOUT_APT = re.compile(r"alpine|fedora|centos|rocky|alma|\bubi\d|suse|archlinux|manylinux|amazonlinux|busybox")


def lacking_packages(ctx: Context, run: Snapshot) -> list[Addition]:
    """The packages that have what a stored run's failure says is missing."""
    if run.failed_step is None:
        return []
    return _lacking(ctx, run, runs.log_path(ctx.store, run, run.failed_step), runs.work_tree(ctx.store, run))


def settings_to_add(recipe: Recipe, additions: Sequence[Addition]) -> list[str]:
    """The `--set` words that add these packages to the recipe."""
    settings = []
    if apt := [each.package for each in additions if each.table == "apt"]:
        settings += [] if recipe.container.names_root else [f"distro={DEFAULT_DISTRO}"]
        settings.append(f"container.apt={json.dumps([*recipe.container.apt, *apt])}")
    for each in additions:
        if tool := each.component_of:
            settings.append(f"{tool}.components={','.join(_components(recipe, tool, additions))}")
        elif each.table != "apt":
            settings.append(f"{each.package}={each.version}")
    return list(dict.fromkeys(settings))


def _lacking(ctx: Context, snapshot: Snapshot, log: Path, tree: Path) -> list[Addition]:
    """The packages that a run lacks, from the failed step's log and the work tree that it left."""
    recipe = snapshot.recipe
    if not supports(recipe, Feature.PACKAGES):
        return []
    evidence = read_evidence([log], tree)
    if not evidence.lacks and not evidence.stop:
        return []
    try:
        remedies = Remedies(ctx, recipe, snapshot.lock)
        additions = remedies.certain(evidence) or remedies.for_needs(evidence.named if evidence.stop else ())[:1]
    except INTERRUPTS:
        ctx.cancel.set()
        return []
    except (LabError, OSError):  # the index cannot be had, which must not cost the run its record
        additions = well_known_additions([*(forms[0] for forms in evidence.lacks), *evidence.named[:1]])
        additions = [each for each in additions if each.package not in (*recipe.container.apt, *recipe.tools)]
    if _WITHOUT_APT.search(recipe.container.image or ""):
        additions = [each for each in additions if each.table != "apt"]
    return additions


def missing_dependencies(ctx: Context, snapshot: Snapshot, log: Path, tree: Path) -> list[Hint]:
    """Advice on what to add to the recipe, for a run that is not stored yet."""
    recipe, additions = snapshot.recipe, _lacking(ctx, snapshot, log, tree)
    packages = [each for each in additions if each.table == "apt"]
    hints = [
        Hint(advice=_tool_line(recipe, each), evidence=_missing([each]))
        for each in additions
        if each not in packages
    ]
    return [Hint(advice=_apt_line(recipe, packages), evidence=_missing(packages)), *hints] if packages else hints


def _missing(additions: Sequence[Addition]) -> str:
    return ", ".join(str(each.need) for each in additions) + " (not found)"


def _apt_line(recipe: Recipe, additions: Sequence[Addition]) -> str:
    container = recipe.container
    names = ", ".join(f'"{each.package}"' for each in additions)
    if container.apt:
        line = f"{names} to `apt`"
    elif container.names_root:
        line = f"apt = [{names}]"
    else:
        line = f'distro = "{DEFAULT_DISTRO}" and apt = [{names}]'
    return f"Add {line} under [container]. `lab deps RECIPE` does that, and finds what else is missing."


def _tool_line(recipe: Recipe, addition: Addition) -> str:
    if not (tool := addition.component_of):
        return f'Add {addition.package} = "{addition.version}" under [toolchain].'
    version = recipe.tools[tool].version if tool in recipe.tools else addition.version
    components = _components(recipe, tool, [addition])
    return f'Write {tool} = {{ version = "{version}", components = {json.dumps(components)} }} under [toolchain].'


def _components(recipe: Recipe, tool: str, additions: Sequence[Addition]) -> list[str]:
    """The tool's components in the recipe, and then those among the additions."""
    present = recipe.tools[tool].components if tool in recipe.tools else ()
    return [*present, *(each.package for each in additions if each.component_of == tool)]
