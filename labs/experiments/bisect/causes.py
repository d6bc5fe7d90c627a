"""The inputs that a reproduced failure depends on, for `lab triage`."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from labs.experiments.bisect.result import Bisection, answer
from labs.experiments.bisect.survey import Survey
from labs.experiments.bisect.workbench import BisectOptions, Workbench
from labs.jobs.job import Job, RunOptions
from labs.model.errors import INTERRUPTS, LabError
from labs.store.context import Context


class Cause(Struct, frozen=True, kw_only=True):
    axis: str
    good: str
    bad: str
    sentence: str
    sets: tuple[str, ...]
    """The `--set` words that turn the job into the good side."""
    run: str
    """The id of the good side's run. It stops after the step that fails on the bad side."""


class Causes(Struct, frozen=True, kw_only=True):
    causes: tuple[Cause, ...] = ()
    notes: tuple[str, ...] = ()
    """Warnings about the causes or, with none, what was tried."""
    is_cut_short: bool = False


def find_causes(ctx: Context, job: Job, options: RunOptions, works_with: Mapping[str, str] = {}) -> Causes:
    """What the failure depends on, as far as is found. `works_with` has values that are said to work, by axis."""
    notes, is_cut_short = list[str](), False
    with Workbench(ctx, job, BisectOptions(run=options)) as bench:
        survey = Survey(bench, job, works_with)
        try:
            notes += filter(None, [survey.run(thorough=False).problem])
        except (LabError, *INTERRUPTS) as error:
            is_cut_short = True
            if isinstance(error, LabError):
                notes.append(error.cause)
            else:
                ctx.cancel.set()
    notes += (
        [warning for found in survey.answers for warning in found.warnings] if survey.answers else survey.tried()
    )
    notes += [
        f"{change.name.rpartition(': ')[2]} goes from {change.a} to {change.b} with {found.axis.name}."
        for found in survey.answers
        for change in found.also_moved
        if found.axis.name == "distro" and change.a and change.b
    ]
    return Causes(causes=tuple(map(_cause, survey.answers)), notes=tuple(notes), is_cut_short=is_cut_short)


def _cause(found: Bisection) -> Cause:
    axis, boundary = found.axis, found.boundary
    assert boundary and boundary.good.snapshot
    name, good, bad = axis.sides(boundary.good.version, boundary.bad.version)
    sets = (*found.added, *axis.held, *axis.settings(boundary.good.version))
    return Cause(axis=name, good=good, bad=bad, sentence=answer(found), sets=sets, run=boundary.good.snapshot.id)
