"""Whether a later commit still has a reproduced failure, and the commit with which it ends, for `lab triage`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from labs.dependencies.advice import settings_to_add
from labs.diagnostics.compiled import files_compiled
from labs.experiments.bisect.axis import AsWritten, Ends
from labs.experiments.bisect.choice import choose_axis
from labs.experiments.bisect.commits import CommitAxis
from labs.experiments.bisect.mending import packages_behind
from labs.experiments.bisect.result import Boundary, answer
from labs.experiments.bisect.run import AxisSearch
from labs.experiments.bisect.workbench import BisectOptions, Workbench, with_ccache
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import with_overrides
from labs.model.errors import INTERRUPTS, LabError
from labs.store import runs
from labs.store.context import Context
from labs.store.home import Store


class Fix(Struct, frozen=True, kw_only=True):
    state: Literal["fixed", "not fixed", "unknown"]
    """Of the later commit."""
    sentence: str
    commit: str | None = None
    """The first without the failure. None also if the search did not end, or left several that it may be."""
    notes: tuple[str, ...] = ()
    is_cut_short: bool = False


def find_fix(ctx: Context, job: Job, options: RunOptions, later: str) -> Fix:
    """The job shows the failure at its own commit. An interrupt or trouble gives what is known."""
    known = Fix(state="unknown", sentence=f"lab has not tried {later}.")
    try:
        with Workbench(ctx, job, with_ccache(job, BisectOptions(run=options), by_default=True)) as bench:
            known, search = _at_later_commit(bench, job, later, may_add_packages=True)
            if search is None or not search.finish(newer=True):
                return known
    except LabError as error:
        return replace(known, notes=(error.cause,), is_cut_short=True)
    except INTERRUPTS:
        ctx.cancel.set()
        return replace(known, is_cut_short=True)
    found, boundary = search.found, search.found.boundary
    if boundary is None:  # as when the later commit had passed by luck
        return Fix(state="unknown", sentence=found.problem)
    if not boundary.is_fix:
        return Fix(state="unknown", sentence=f"{later} is on another branch, which never had the failure.")
    notes = [*_no_longer_compiled(ctx.store, boundary), *found.warnings, *found.notes]
    notes += [known.sentence] * (known.state == "unknown")
    commit = None if boundary.untested else boundary.good.version
    return Fix(state=known.state, sentence=answer(found), commit=commit, notes=tuple(notes))


def _no_longer_compiled(store: Store, boundary: Boundary) -> Iterator[str]:
    """A sentence, if the failure ends where the logs stop naming the file that had it."""
    bad, good = boundary.bad.snapshot, boundary.good.snapshot
    assert bad and good
    before, after = (
        {name for step in run.steps for name in files_compiled(runs.log_path(store, run, step))}
        for run in (bad, good)
    )
    for error in bad.errors[:1]:
        file = PurePosixPath((error.origin or "").rpartition(":")[0] or error.file or "")
        if error.kind == "build" and after and file.stem in before - after:
            yield f"That commit's build does not seem to compile {file.name}, so the fault may only be hidden."


def _at_later_commit(
    bench: Workbench, job: Job, later: str, *, may_add_packages: bool
) -> tuple[Fix, AxisSearch | None]:
    """What a run of the later commit shows, and the search for a fix if there may be one."""
    written = AxisSearch(bench, AsWritten(bench.ctx, job))
    if not written.start():
        return Fix(state="unknown", sentence=written.found.problem), None
    bench.stop_after_failing_step(written.candidates.failed)
    axis = choose_axis(bench.ctx, written.axis.job, bench.options.run, "source", Ends(good=later))
    assert isinstance(axis, CommitAxis)
    search = AxisSearch(bench, axis, written)
    candidates, commit = search.candidates, axis.good
    candidates.counts_past = True
    if commit is None or not search.start():
        return Fix(state="unknown", sentence=search.found.problem), None
    bench.ctx.observer.note(f"Trying {later}")
    candidates.probe([commit])
    if candidates.is_good(commit):
        return Fix(state="fixed", sentence=f"The failure is gone at {later}."), search
    if candidates.is_good(commit) is False:
        sentence = f"{later} ({axis.short(commit)}) still has the failure."
        return Fix(
            state="not fixed", sentence=sentence, notes=tuple(axis.notes)
        ), None  # the user's edits may be why
    if may_add_packages and (additions := packages_behind(candidates, commit)):
        job = with_overrides(written.axis.job, settings_to_add(job.recipe, additions))
        return _at_later_commit(bench, job, later, may_add_packages=False)
    axis.good, axis.tip = None, commit  # the commits that follow the bad one may still build with this recipe
    reason = search.found.probes[commit].reason
    return Fix(state="unknown", sentence=f"{later} cannot be judged, as it fails in another way: {reason}"), search
