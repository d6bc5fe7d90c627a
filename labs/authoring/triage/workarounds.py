"""The search for settings with which a failing recipe passes."""

from __future__ import annotations

import contextlib
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import tomli_w
from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.draft.flags import Flag, placed, warning_name
from labs.authoring.editing import Change
from labs.authoring.search.candidates import Candidate, Proposal, Tried, Written
from labs.authoring.search.climb import Goal, Search
from labs.authoring.search.packages import LacksNothing, Packages
from labs.authoring.search.tries import Tries, Try
from labs.authoring.triage.flags import ends_with_make, make_compiler
from labs.dependencies.advice import lacking_packages
from labs.dependencies.remedies import Addition
from labs.diagnostics.matching import log_contains
from labs.executors.choice import LocalExecutor
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import with_overrides
from labs.model.errors import LabError
from labs.model.recipe import Recipe
from labs.model.recipe_file import recipe_data
from labs.model.snapshot import Snapshot
from labs.model.versions import version_key
from labs.store.context import Context
from labs.tools.changed_defaults import CHANGED_DEFAULTS, ChangedDefault
from labs.trials.probes import Policy, Prober, Trial
from labs.trials.repeater import Repeater

_MOST_GUESSES = 5
# Code that breaks the rules of C often works once the compiler is told not to count on them.
_FOR_WRONG_RESULTS = ("-fno-strict-aliasing", "-fwrapv", "-O0")
_IDLE_FLAG, _USUAL_FLAG = "-pipe", "-O2"
_FROM_CSTDINT = re.compile(r"\bu?int(?:\d+|ptr|max)_t\b")

Boundaries = Mapping[str, tuple[str, str]]
"""For each tool that is a cause, its version without the failure and its version with it."""


class Workaround(Struct, frozen=True, kw_only=True):
    set: tuple[str, ...]
    """The `--set` words."""
    run: str
    """The id of the run that passed with them."""
    why: str = ""
    """The change of default that they undo, if they undo one."""


class _Passes(Goal):
    """A try is nearer if it gets past the error before it, to one that is not behind it."""

    def is_met(self, result: Try) -> bool:
        return result.passed

    def is_nearer(self, result: Try, before: Try) -> bool:
        is_past = result.snapshot.verdict == "different-failure" and result.failure != before.failure
        return is_past and result.steps_passed >= before.steps_passed


def with_flags(
    ctx: Context,
    job: Job,
    failed: Snapshot,
    options: RunOptions,
    causes: Boundaries,
    thread: Sequence[Sequence[Flag]],
) -> Workaround | None:
    """The first flags with which every step passes. `thread` has those that the report mentions."""
    with ctx.store.scratch() as scratch:
        adapt = lambda tried: replace(job, recipe=tried.recipe, lock_path=None)  # noqa: E731
        tries = Tries(ctx, scratch / "recipe.toml", options, resumes=True, is_plain=True, adapt=adapt)
        search = Search[Written](tries)
        packages = Packages(search, LacksNothing(stops_at_trouble=False))
        start, failed = Candidate(Written(tomli_w.dumps(recipe_data(job.recipe)))), _reported_first(failed, job)

        def attempt(changes: Sequence[Change]) -> Tried[Written]:
            for candidate in _deliveries(start, job.recipe, changes):
                tried = search.begin(candidate, _words(candidate.changes))
                if tried.result.snapshot.verdict != "reproduced" or search.has_stopped:
                    break
            if tried.result.snapshot.verdict == "different-failure":
                return search.climb(tried, _Passes(), [_for_next_error], packages)
            return tried

        def still_fails(changes: Sequence[Change]) -> bool:
            words = f"{_words(changes)}, as any value may replace the project's own flags"
            return not search.begin(start.plus(*changes), words).result.passed

        # These are known to act on the very error, so a pass with them needs no control.
        sure = list(_for_diagnosis(failed, causes)) if failed.errors and failed.errors[0].kind == "build" else []
        for changes in list(dict.fromkeys(_guesses(failed, causes, thread)))[:_MOST_GUESSES]:
            tried, idle = attempt(changes), _in_new_variables(job.recipe, changes, _IDLE_FLAG)
            if tried.result.passed and idle and changes not in sure and not still_fails(idle):
                usual = _in_new_variables(job.recipe, changes, _USUAL_FLAG)
                if not still_fails(usual):
                    continue
                tried = attempt((*usual, *changes))
            if tried.result.passed and is_no_luck(ctx, job, search.tries.job(tried.candidate.text()), options):
                run = tried.result.snapshot
                undone = (each.sentence for each in _spanned(causes) if each.values and _undoes(changes, each))
                return Workaround(
                    set=tuple(settings_between(job.recipe, run.recipe)), run=run.id, why=next(undone, "")
                )
            if search.has_stopped:
                break
    return None


def is_no_luck(ctx: Context, failing: Job, passing: Job, options: RunOptions) -> bool:
    """Whether a pass is too steady to be a flaky failure's. A compiler's error is taken to come every time."""
    prober = Prober(ctx, LocalExecutor(ctx, 1), Policy())
    repeater = Repeater(prober)
    bad, good = Trial("the recipe", lambda: failing, options), Trial("the change", lambda: passing, options)
    if prober.probe(bad).outcome == "good":
        repeater.provoke(bad)
    if prober.verdict(bad).outcome != "bad" or prober.probe(good).outcome != "good":
        return False
    return repeater.test([good], bad, [good, bad], may_race=False) == "stands"


def missing_packages(ctx: Context, failed: Snapshot) -> list[Addition]:
    """The packages that have what the failure says is missing."""
    # To a recipe that expects the failure, these are the very packages not to add.
    return lacking_packages(ctx, replace(failed, recipe=replace(failed.recipe, expect=None), verdict=None))


def with_settings(ctx: Context, job: Job, options: RunOptions, sets: Sequence[str]) -> Workaround | None:
    """These settings, if every step passes with them."""
    with contextlib.suppress(LabError):
        ctx.observer.note(f"Trying {shlex.join(sets)} on every step")
        run = Tries(ctx, Path(), options, resumes=True).plain_run(with_overrides(job, sets))
        return Workaround(set=tuple(sets), run=run.id) if run.status == "passed" else None
    return None


def _reported_first(failed: Snapshot, job: Job) -> Snapshot:
    """The run, with the errors that the job expects before any others."""
    quoted = job.recipe.expect.error if job.recipe.expect else None
    errors = sorted(failed.errors, key=lambda each: not (quoted and log_contains(each.message.encode(), quoted)))
    return replace(failed, errors=tuple(errors))


def _guesses(
    failed: Snapshot, causes: Boundaries, thread: Sequence[Sequence[Flag]]
) -> Iterator[tuple[Change, ...]]:
    """The narrowest come first."""
    yield from _for_diagnosis(failed, causes)
    given = " ".join(failed.recipe.env.values()).split()
    for flags in thread:
        if new := [flag for flag in flags if flag.text not in given]:
            yield tuple(Change(f"env.{flag.variable}", flag.text) for flag in new)
    if not causes:
        yield from map(_undoing, _in_force(failed))
    if (
        failed.errors
        and failed.errors[0].kind in ("test", "crash", "signal")
        and not failed.recipe.container.sanitize
    ):
        yield from (
            tuple(Change(f"env.{f.variable}", f.text) for f in placed([flag], "")) for flag in _FOR_WRONG_RESULTS
        )


def _for_diagnosis(failed: Snapshot, causes: Boundaries) -> Iterator[tuple[Change, ...]]:
    yield from _for_error(failed)
    yield from map(_undoing, (each for each in _spanned(causes) if _is_about(each, failed)))


def _in_new_variables(recipe: Recipe, changes: Sequence[Change], flag: str) -> list[Change]:
    """The flag in each compiler's variable that the changes set, and for which the project may have a default."""
    if any(str(change.value).startswith("-O") for change in changes):  # which is meant to replace that
        return []
    names = dict.fromkeys(change.name for change in changes if change.name not in recipe.env)
    return [Change(f"env.{name}", flag) for name in names if name in ("CFLAGS", "CXXFLAGS")]


def _for_error(failed: Snapshot) -> Iterator[tuple[Change, ...]]:
    """What the first error itself names: the warning that was made an error, or the header that is missing."""
    for error in failed.errors[:1]:
        key = f"env.{_variable(failed)}"
        if name := warning_name(error):
            holders = [f"env.{each}" for each, value in failed.recipe.env.items() if f"-Werror={name}" in value]
            yield tuple(Change(each, f"-Wno-error={name}") for each in dict.fromkeys([key, *holders]))
        elif error.code == "-fpermissive":
            yield (Change(key, error.code),)
        elif key == "env.CXXFLAGS" and any(_FROM_CSTDINT.search(each.message) for each in failed.errors):
            yield (Change(key, "-include cstdint"),)


def _for_next_error(tried: Tried[Written]) -> Iterator[Proposal[Written]]:
    """Code that one release breaks is often broken by an earlier one too."""
    run = tried.result.snapshot
    for changes in (*_for_error(run), *map(_undoing, _in_force(run))):
        for candidate in _deliveries(tried.candidate, run.recipe, changes):
            yield Proposal(candidate, _words(candidate.changes))


def _deliveries(
    start: Candidate[Written], recipe: Recipe, changes: Sequence[Change]
) -> Iterator[Candidate[Written]]:
    """Candidates that pass the flags in variables and, since a makefile may override those, in make's CC too."""
    yield start.plus(*changes)
    variables = {*recipe.env, *(change.name for change in changes)}
    word = make_compiler("CXX" if changes[0].name == "CXXFLAGS" else "C", variables)
    steps = [
        step.name for step in recipe.steps if ends_with_make(step.run) and f"${changes[0].name}" not in step.run
    ]
    if steps and changes[0].name.endswith("FLAGS"):
        yield start.plus(*changes, *(Change(f"step.{name}", word) for name in steps))


def _words(changes: Sequence[Change]) -> str:
    return ", ".join(dict.fromkeys(map(str, changes)))


def _spanned(causes: Boundaries) -> Iterator[ChangedDefault]:
    """The changes of default that lie between a cause's two sides."""
    for each in CHANGED_DEFAULTS:
        good, bad = causes.get(each.tool, ("", ""))
        if good[:1].isdecimal() and version_key(good) < version_key(each.release) <= version_key(bad):
            yield each


def _in_force(run: Snapshot) -> list[ChangedDefault]:
    """The two latest changes of default that the run's tools have, and that could have caused its failure."""
    applying = (each for each in CHANGED_DEFAULTS if each.tool in run.tools and _is_about(each, run))
    return [each for each in applying if version_key(each.release) <= version_key(run.tools[each.tool])][:2]


def _is_about(default: ChangedDefault, run: Snapshot) -> bool:
    compiles = [command for command in run.failed_commands if "-c" in command.argv]
    if compiles:
        return default.variable == _variable(run)
    if default.variable == "CXXFLAGS":
        return any("++" in each.path and each.runs > each.checks for each in run.programs or ())
    return default.variable.endswith("FLAGS") or not run.failed_commands


def _variable(run: Snapshot) -> str:
    return "CXXFLAGS" if any("++" in command.argv[0] for command in run.failed_commands[:1]) else "CFLAGS"


def _undoing(default: ChangedDefault) -> tuple[Change, ...]:
    return tuple(Change(f"env.{default.variable}", value) for value in default.values)


def _undoes(changes: Sequence[Change], default: ChangedDefault) -> bool:
    return set(changes) <= set(_undoing(default))


def settings_between(old: Recipe, new: Recipe) -> Iterator[str]:
    """The `--set` words that turn one recipe into the other."""

    def settings(recipe: Recipe) -> dict[str, str]:
        data, found = recipe_data(recipe), {f"step.{step.name}.run": step.run for step in recipe.steps}
        tables = {"": data.get("container", {}), "env.": data.get("env", {})}
        for name, spec in data.get("toolchain", {}).items():
            options = dict(spec) if isinstance(spec, dict) else {"version": spec}
            found[f"toolchain.{name}"] = options.pop("version", "*")
            tables[f"toolchain.{name}."] = options
        for prefix, table in tables.items():
            for key, value in table.items():
                found[prefix + key] = ",".join(value) if isinstance(value, list | tuple) else str(value)
        return found

    before = settings(old)
    return (f"{key}={value}" for key, value in settings(new).items() if before.get(key) != value)
