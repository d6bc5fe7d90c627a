"""`lab bisect`: a search of the axis that is given, or of each likely one until the failure goes away."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence

from msgspec.structs import replace

from labs.experiments.bisect.axis import AsWritten, Axis, Ends
from labs.experiments.bisect.choice import choose_axis
from labs.experiments.bisect.result import Bisection
from labs.experiments.bisect.run import Search
from labs.experiments.bisect.setup import BisectOptions, Setup
from labs.experiments.bisect.suspects import suspects
from labs.inputs.locker import Locker
from labs.jobs.job import Job
from labs.model.errors import INTERRUPTS, LabError, UsageError, trouble_of
from labs.runner.extensions.ccache import CompilerCache
from labs.store.context import Context
from labs.tools.compiler import DRIVERS


def bisect(
    ctx: Context, job: Job, word: str | None, ends: Ends, listed: Sequence[str], options: BisectOptions
) -> Bisection:
    """`word` names the axis, and `listed` are the only values to try."""
    if word is None and (listed or options.first_parent):
        raise UsageError("--versions and --first-parent need an AXIS.", "For example: lab bisect RECIPE source")
    try:
        with contextlib.ExitStack() as cleanup:
            if word is None and ends == Ends():
                return _survey(Setup(ctx, job, _sharing(ctx, job, options, by_default=False), cleanup), job)
            if word is None:
                axis = _axis_with(ends, Setup(ctx, job, options, cleanup), job)
            else:
                axis = choose_axis(ctx, job, options.run, word, ends, listed, options.first_parent)
            options = _sharing(ctx, job, options, by_default=axis.unit == "commit")
            return Search(Setup(ctx, job, options, cleanup), axis).run()
    except INTERRUPTS:
        ctx.observer.note("Interrupted. Run the same command, without --fresh, to resume.")
        raise


def _sharing(ctx: Context, job: Job, options: BisectOptions, *, by_default: bool) -> BisectOptions:
    """The options, with a compiler cache if the probes are to share one."""
    recipe = job.recipe
    if options.ccache and recipe.platform.is_windows:
        raise UsageError("--ccache is for Linux containers.")
    compiles = not DRIVERS.keys().isdisjoint(recipe.tools) or recipe.container.apt
    is_default = by_default and compiles and not recipe.platform.is_windows and not options.run.locked
    if recipe.container.ccache or not (is_default if options.ccache is None else options.ccache):
        return options
    try:
        CompilerCache().resolve(ctx, job, Locker(ctx, job.lock)).fetch(ctx)
    except LabError:
        if options.ccache:
            raise
        return options  # as when offline: it only takes longer
    run = replace(options.run, extensions=(*options.run.extensions, CompilerCache()))
    return dataclasses.replace(options, run=run)


def _survey(setup: Setup, job: Job) -> Bisection:
    """Older versions on every axis come before newer ones: a cause says more than a fix."""
    ctx, written = setup.ctx, Search(setup, AsWritten(setup.ctx, job))
    if not written.start():
        return written.found
    failed = written.found.probes[written.axis.bad].snapshot
    assert failed
    names = suspects(ctx.store, failed)
    ctx.observer.note(f"Axes to try, most likely first: {', '.join(names) or 'none'}")
    searches: dict[str, Search] = {}
    said: dict[str, str] = {}
    for newer in (False, True):
        for name in list(searches) if newer else names:
            if not newer:
                try:
                    search = Search(setup, choose_axis(ctx, written.axis.job, setup.options.run, name, Ends()))
                    search.axis.bad_ends = [search.axis.bad]
                    said[name] = "" if search.start() else " ".join([search.found.problem, *search.axis.notes])
                except LabError as error:
                    if trouble_of(error):
                        raise
                    said[name] = f"lab cannot move {name}: {error.cause}"
                if said[name]:
                    continue
                searches[name] = search
            if searches[name].finish(newer=newer):
                searches[name].found.notes += [
                    f"No older {before} helps." for before in searches if before != name
                ]
                return searches[name].found
    found = written.found
    found.notes += [searches[name].tried() if name in searches else said[name] for name in names]
    found.problem = (
        f"No version of {', '.join(names) or 'any tool'} helps, so the cause is most likely in the project itself."
    )
    if job.recipe.source and not job.recipe.source.sha256:
        found.notes.append("The axis `source` searches its commits.")
    return found


def _axis_with(ends: Ends, setup: Setup, job: Job) -> Axis:
    """The likeliest axis that has the given ends among its values."""
    ctx, written = setup.ctx, Search(setup, AsWritten(setup.ctx, job))
    written.start()
    run = written.found.probes[written.axis.bad].snapshot
    for name in (*(suspects(ctx.store, run) if run else job.recipe.tools), "source"):
        with contextlib.suppress(LabError):
            return choose_axis(ctx, job, setup.options.run, name, ends)
    given = " and ".join(filter(None, ends))
    raise UsageError(
        f"No tool of the recipe has the version {given}, nor its source such a commit.", "Name the AXIS."
    )
