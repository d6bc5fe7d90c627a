"""From a job and its axes to a job for each combination."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.compilers import DRIVERS
from labs.experiments.matrix import axes as written
from labs.experiments.matrix.axes import COMPILER, VARIANT, Exclusion, MatrixAxis
from labs.jobs.job import Job
from labs.jobs.loading import with_overrides
from labs.model.errors import UsageError, did_you_mean
from labs.model.overrides import Data, overlay
from labs.model.recipe import Recipe
from labs.model.recipe_file import build_recipe, parse_toml, recipe_data, variants_of
from labs.model.versions import version_key
from labs.store.context import Context
from labs.tools.catalog import held_still, tool_versions

MOST_CELLS = 1000
BASE = "base"
"""On the axis `variant`, the recipe with none."""


class Cell(Struct, frozen=True):
    values: tuple[str, ...]
    """One for each axis."""
    job: Job | None
    problem: str = ""
    """Why there is no job."""


class Matrix(Struct, frozen=True):
    job: Job
    axes: tuple[MatrixAxis, ...]
    cells: tuple[Cell, ...]
    held: tuple[str, ...]
    """Settings that keep a swept tool's companions from moving with it."""

    def swept_tools(self, cell: Cell) -> list[str]:
        """The tools that the cell is there to try."""
        if not cell.job:
            return []
        chosen = {written.axis_key(key): value for key, value in _settings(self.axes, cell.values).items()}
        tools = [tool for key, value in chosen.items() if value and (tool := written.tool_of(key))]
        compiler = cell.job.recipe.compiler
        is_the_variants = VARIANT in chosen and compiler != self.job.recipe.compiler
        if compiler and (COMPILER in chosen or is_the_variants):
            return [compiler, *(tool for tool in tools if tool not in DRIVERS)]
        return tools

    def label(self, cell: Cell) -> str:
        pairs = zip(self.axes, cell.values, strict=True)
        return " ".join(f"{axis.key}={value.removeprefix('==') if axis.tool else value}" for axis, value in pairs)


def own_axes(job: Job) -> tuple[list[MatrixAxis], list[Exclusion]]:
    """The recipe's [matrix], as the job's variant has it. `matrix = false` there leaves it with none."""
    data = _file_of(job)
    variant = variants_of(data, job.name).get(_name_and_variant(job, data)[1], {})
    table = overlay(data, variant).get("matrix", {})
    return written.from_table({} if table is False else table, job.name)


def _file_of(job: Job) -> Data:
    """A bundle's text is not read: the user's consent covers its one recipe, and no other that the text holds."""
    return parse_toml(job.text, job.name) if job.folder else {}


def _name_and_variant(job: Job, data: Data) -> tuple[str, str]:
    name, _, variant = job.name.rpartition(":")
    return (name, variant) if name and variant in variants_of(data, job.name) else (job.name, "")


def plan_matrix(
    ctx: Context,
    job: Job,
    arguments: Sequence[str] = (),
    *,
    exclude: Sequence[str] = (),
    sets: Sequence[str] = (),
    source: Path | None = None,
) -> Matrix:
    """Axes in `arguments` replace the recipe's own. `sets` and `source` hold for every cell."""
    own, exclusions = own_axes(job)
    given = written.from_arguments(arguments)
    fixed = {written.axis_key(key.strip()): value for key, _, value in (s.partition("=") for s in sets)}
    if twice := next((axis.key for axis in given if axis.full_key in fixed), None):
        raise UsageError(f"{twice} is both an axis and given with --set.")
    axes = given or [axis for axis in own if axis.full_key not in fixed]
    if not axes:
        raise UsageError(f"{job.name} has no axis to vary.", "Name one, as in gcc=11,13, or add a [matrix].")
    data = _file_of(job)
    recipe = job.recipe
    with contextlib.suppress(UsageError):  # it may be whole only with an axis, as source.git is with source.rev
        recipe = with_overrides(job, sets, source).recipe
    swept = [axis.tool for axis in axes if "all" in axis.values]
    axes = [_expanded(ctx, axis, recipe, variants_of(data, job.name)) for axis in axes]
    swept_axes = axes
    # A recipe that has both compilers may well use both.
    if COMPILER not in fixed and not DRIVERS.keys() <= recipe.toolchain.keys():
        axes = written.with_compilers_joined(axes)
    rows = _combinations(axes, exclusions, exclude, fixed)
    held = _held(recipe, swept_axes, [_settings(axes, values) for values in rows], swept)
    cells = []
    for values in rows:
        chosen = _settings(axes, values)
        variant = chosen.pop(VARIANT, None)
        keys = {written.axis_key(key) for key in chosen}
        applying = [one for one in held if not one.startswith("clang.") or "toolchain.clang" in keys]
        settings = [*(f"{key}={value}" for key, value in chosen.items()), *applying]
        try:
            start = job if variant is None else _as_variant(job, data, variant)
            if given:
                cell = replace(with_overrides(start, _in_order(sets, settings), source), lock_path=None)
            else:
                cell = _from_the_file(start, settings, sets, source)
            cells.append(Cell(values, cell))
        except UsageError as error:
            cells.append(Cell(values, None, str(error)))
    if not any(cell.job for cell in cells):
        raise UsageError(cells[0].problem)
    return Matrix(job, tuple(axes), tuple(cells), held)


def _settings(axes: Sequence[MatrixAxis], values: Sequence[str]) -> dict[str, str]:
    pairs = zip(axes, values, strict=True)
    return {key: text for axis, value in pairs for key, text in axis.settings(value).items()}


def _expanded(ctx: Context, axis: MatrixAxis, recipe: Recipe, variants: dict[str, Data]) -> MatrixAxis:
    """The axis with `all` spelled out, for a tool or `variant`. For env.TARGET, say, it is a plain value."""
    everything = ["all"]
    if axis.key == VARIANT:
        everything = list(dict.fromkeys([BASE, *variants]))
        for name in set(axis.values) - {"all", *everything}:
            raise UsageError(f"The recipe has no variant {name!r}.", did_you_mean(name, everything))
    elif axis.tool and "all" in axis.values:
        everything = [f"=={version}" for version in tool_versions(ctx, axis.tool, recipe.platform)]
    values = (value for one in axis.values for value in (everything if one == "all" else [one]))
    return MatrixAxis(axis.key, tuple(dict.fromkeys(values)))


def _combinations(
    axes: Sequence[MatrixAxis], exclusions: Sequence[Exclusion], arguments: Sequence[str], fixed: dict[str, str]
) -> list[tuple[str, ...]]:
    count = math.prod(len(axis.values) for axis in axes)
    if count > MOST_CELLS:
        raise UsageError(f"These axes make {count} combinations, and the limit is {MOST_CELLS}.", "Shorten one.")
    keys = [axis.full_key for axis in axes]
    rows = {
        values: {
            **fixed,
            **{written.axis_key(key): value for key, value in _settings(axes, values).items()},
            **dict(zip(keys, values, strict=True)),
        }
        for values in itertools.product(*(axis.values for axis in axes))
    }
    for argument in arguments:
        exclusion = written.exclusion_from(argument, axes)
        if not any(written.excludes(exclusion, cell) for cell in rows.values()):
            raise UsageError(f"--exclude {argument} matches no combination.")
        exclusions = [*exclusions, exclusion]
    kept = [values for values, cell in rows.items() if not any(written.excludes(e, cell) for e in exclusions)]
    if not kept:
        raise UsageError("The exclusions leave no combination to run.")
    return kept


def _held(
    recipe: Recipe, axes: Sequence[MatrixAxis], rows: Sequence[dict[str, str]], swept: Sequence[str | None]
) -> tuple[str, ...]:
    keys = {axis.full_key for axis in axes}
    if VARIANT in keys:  # a variant may choose the companion itself
        return ()
    held = []
    for axis in axes:
        if axis.tool and axis.tool in swept:
            kept = {row.get(axis.key, row.get(axis.tool, "")).removeprefix("==") for row in rows}
            versions = [value[2:] for value in axis.values if value.startswith("==") and value[2:] in kept]
            held += held_still(recipe, axis.tool, min(versions, key=version_key)) if versions else []
    return tuple(setting for setting in held if written.axis_key(setting.partition("=")[0]) not in keys)


def _as_variant(job: Job, data: Data, name: str) -> Job:
    if not data:
        return job
    variant = name if name in variants_of(data, job.name) else None
    stem = _name_and_variant(job, data)[0]
    recipe = build_recipe(data, stem, variant, job.sets)
    return _with_recipe(replace(job, name=f"{stem}:{variant}" if variant else stem), recipe)


def _in_order(sets: Sequence[str], settings: Sequence[str]) -> list[str]:
    """A new source forgets an earlier `rev`, and a new compiler takes $CC unless `compiler` is said after it."""

    def rank(assignment: str) -> tuple[bool, bool]:
        key = written.axis_key(assignment.partition("=")[0].strip())
        return key == "toolchain.compiler", key.startswith("toolchain.") and assignment not in settings

    return sorted([*sets, *settings], key=rank)


def _from_the_file(job: Job, settings: Sequence[str], sets: Sequence[str], source: Path | None) -> Job:
    """A cell's job. `settings` may be a stranger's, so they stay out of `changed`, whose paths are trusted."""

    def applied(to: Job) -> Recipe:
        return build_recipe(recipe_data(to.recipe), job.name, sets=_in_order((), settings))

    cell = with_overrides(_with_recipe(replace(job, sets=(*job.sets, *settings)), applied(job)), sets, source)
    if applied(cell) != cell.recipe:
        raise UsageError("--set or --source undoes an axis of [matrix].", "Name the axes to run.")
    return cell


def _with_recipe(job: Job, recipe: Recipe) -> Job:
    stored = [kept for kept in job.stored if recipe.sources.get(kept.dest) == job.recipe.sources.get(kept.dest)]
    return replace(job, recipe=recipe, stored=tuple(stored))
