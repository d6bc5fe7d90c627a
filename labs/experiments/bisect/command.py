"""`lab bisect`: a search of the axis that is given, or of those that lab finds."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from labs.experiments.bisect.axis import AsWritten, Axis, Ends
from labs.experiments.bisect.choice import choose_axis
from labs.experiments.bisect.result import Bisection
from labs.experiments.bisect.run import AxisSearch
from labs.experiments.bisect.survey import Survey
from labs.experiments.bisect.suspects import suspects
from labs.experiments.bisect.workbench import BisectOptions, Workbench, with_ccache
from labs.jobs.job import Job
from labs.model.errors import INTERRUPTS, LabError, UsageError
from labs.store.context import Context


def bisect(
    ctx: Context, job: Job, word: str | None, ends: Ends, listed: Sequence[str], options: BisectOptions
) -> Bisection:
    """Bisect the axis that `word` names, or those that lab finds. `listed` are the only values to try."""
    if word is None and (listed or options.first_parent):
        raise UsageError("--versions and --first-parent need an AXIS.", "For example: lab bisect RECIPE source")
    try:
        if word is not None:
            axis = choose_axis(ctx, job, options.run, word, ends, listed, options.first_parent)
            return _search(ctx, job, axis, options)
        if ends != Ends():
            return _search_between(ctx, job, ends, options)
        with Workbench(ctx, job, with_ccache(job, options, by_default=False)) as bench:
            return Survey(bench, job).run(thorough=True)
    except INTERRUPTS:
        ctx.observer.note("Interrupted. Run the same command, without --fresh, to resume.")
        raise


def _search(ctx: Context, job: Job, axis: Axis, options: BisectOptions) -> Bisection:
    with Workbench(ctx, job, with_ccache(job, options, by_default=axis.unit == "commit")) as bench:
        return AxisSearch(bench, axis).run()


def _search_between(ctx: Context, job: Job, ends: Ends, options: BisectOptions) -> Bisection:
    """The ends may be the project's tags and a tool's versions too. Then the runs say which is meant."""
    given, axes = " and ".join(filter(None, ends)), list(_axes_with(ctx, job, ends, options))
    if not axes:
        raise UsageError(
            f"No tool of the recipe has the version {given}, nor its source such a commit.", "Name the AXIS."
        )
    tried = [_search(ctx, job, axes[0], options)]
    if len(axes) == 1:
        return tried[0]
    if not tried[0].boundary:
        tried.append(_search(ctx, job, axes[1], options))
    found = next((each for each in tried if each.boundary), tried[0])
    found.notes += [f"As {each.axis.name}: {each.problem}" for each in tried if each is not found]
    found.notes.append(
        f"{given} can be the source's or {axes[1].name}'s, and this is a search of {found.axis.name}. "
        "Name the AXIS to choose."
    )
    return found


def _axes_with(ctx: Context, job: Job, ends: Ends, options: BisectOptions) -> Iterator[Axis]:
    """The source if it has these ends, and the likeliest tool that does."""
    with contextlib.suppress(LabError):
        yield choose_axis(ctx, job, options.run, "source", ends)
        if not any(end[0].isdecimal() and len(end) < 12 for end in ends if end):
            return  # no tool has such a version
    with Workbench(ctx, job, options) as bench:
        written = AxisSearch(bench, AsWritten(ctx, job))
        written.start(may_be_flaky=False)
    run = written.found.probes[written.axis.bad].snapshot
    for name in suspects(ctx.store, run) if run else job.recipe.tools:
        with contextlib.suppress(LabError):
            yield choose_axis(ctx, job, options.run, name, ends)
            return
