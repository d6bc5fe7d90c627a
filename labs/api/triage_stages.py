"""The stages of `lab triage`, each of which starts from what the one before it found."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from labs.api.call import Call
from labs.authoring.draft.environment import said_to_work
from labs.authoring.draft.flags import read_flags
from labs.authoring.draft.report import Report
from labs.authoring.search.tries import Tries
from labs.authoring.triage import workarounds
from labs.authoring.triage.history import later_commit
from labs.authoring.triage.reproduce import Reproduction, reproduce
from labs.dependencies.advice import settings_to_add
from labs.experiments.bisect.causes import Cause, Causes, find_causes
from labs.experiments.bisect.fix import find_fix
from labs.experiments.bisect.flags import FLAGS
from labs.inputs.access import repository_around
from labs.inputs.git import Repository
from labs.jobs.job import Job
from labs.jobs.loading import with_overrides
from labs.model.errors import LabError, UsageError
from labs.model.snapshot import Snapshot
from labs.report.triage import Triage
from labs.runner.verdict import signature
from labs.store.context import Context
from labs.trials.beside import in_background
from labs.trials.room import has_room_for_two


class Stages:
    def __init__(self, call: Call, source: Path | None) -> None:
        self.call, self.ctx, self.options, self.source = call, call.ctx, call.run_options(), source
        self.found = Triage()
        self.recipe: Path | None = None
        self._report: Report | None = None

    def reproduce_report(self, report: Report, path: Path, force: bool) -> None:
        self._report = report
        self.found.reproduction = reproduce(self.ctx, report, self.source, path, force, self.options)
        self.recipe = path

    def reproduce_run(self, reference: str) -> None:
        """A bundle or a run brings its own source and failure. A recipe with no [expect] is about any failure."""
        try:
            earlier = self.call.references.run_if_any(reference)
        except UsageError as error:
            if os.path.exists(reference):
                raise
            raise UsageError(f"There is no report, bundle, recipe or run {reference!r}.") from error
        job = replace(self.call.job(reference, source=None if earlier else self.source), lock_path=None)
        if earlier and not earlier.bundle:
            job = replace(job, expected_failure=signature(self.ctx.store, earlier))
        self.recipe = None if earlier else Path(reference)
        self.ctx.observer.note(f"Running {reference}")
        tries = Tries(self.ctx, Path(), self.options, resumes=True)
        run = tries.run_to_failure(job) if earlier and earlier.status == "failed" else tries.plain_run(job)
        is_any = not (earlier or job.recipe.expect) and run.failed_step is not None
        if is_any:
            job = replace(job, expected_failure=signature(self.ctx.store, run))
        job = replace(job, stored=run.sources)
        self.found.reproduction = Reproduction(
            job=job, run=run, is_reproduced=is_any or run.verdict == "reproduced"
        )

    def go_on(self, until: str | None) -> None:
        """Run the later stages. The search for a fix needs nothing of the other two, so it may run beside them."""
        job, run = self.found.reproduction.job, self.found.reproduction.run
        if not (job and run and self.found.reproduction.is_reproduced) or until == "reproduce":
            return
        cause, way_round = (functools.partial(stage, job, run) for stage in (self._cause, self._workarounds))
        fix = functools.partial(self._fix, job, run)
        if until == "cause":
            self._in_turn(cause)
        elif has_room_for_two(self.ctx, run):
            with in_background(self.ctx, fix):
                self._in_turn(cause, *[way_round] * (until is None))
        else:
            self._in_turn(cause, lambda: fix(self.ctx), *[way_round] * (until is None))

    def _in_turn(self, *stages: Callable[[], None]) -> None:
        for stage in stages:
            self.ctx.check_cancel()
            stage()

    def _cause(self, job: Job, run: Snapshot) -> None:
        self.ctx.observer.note("Reproduced. Looking for the cause")
        # The search has dropped the flags that the failure does not need, so it is likely to pass with none.
        works = {**said_to_work(self._report), FLAGS: ""} if self._report else {}
        found = self._missing_package(job, run) or find_causes(self.ctx, job, self.options, works)
        self.found.causes = found
        # Any option that only switches the failing file on is needed too, so options come last.
        if not (found.causes or found.is_cut_short) and (options := tuple(self._needed_options(job))):
            self.found.causes = Causes(causes=options)

    def _needed_options(self, job: Job) -> Iterator[Cause]:
        for option, good in self.found.reproduction.needed_options.items():
            sets = tuple(workarounds.settings_between(job.recipe, good.recipe))
            if sets and (passed := workarounds.with_settings(self.ctx, job, self.options, sets)):
                axis, sentence = sets[0].partition("=")[0], f"The failure needs the option {option}."
                yield Cause(axis=axis, good="", bad=option, sentence=sentence, sets=sets, run=passed.run)

    def _missing_package(self, job: Job, run: Snapshot) -> Causes | None:
        """The commonest cause takes one run to prove, and no bisect."""
        additions = workarounds.missing_packages(self.ctx, run)
        sets = settings_to_add(job.recipe, additions)
        if not (additions and (passed := workarounds.with_settings(self.ctx, job, self.options, sets))):
            return None
        if not workarounds.is_no_luck(self.ctx, job, with_overrides(job, sets), self.options):
            return None
        names = ",".join(each.package for each in additions)
        sentence = f"The build needs {', '.join(f'{each.package} {each.why}' for each in additions)}."
        axis = "apt" if additions[0].table == "apt" else additions[0].package
        cause = Cause(axis=axis, good=names, bad="", sentence=sentence, sets=passed.set, run=passed.run)
        return Causes(causes=(cause,))

    def _fix(self, job: Job, run: Snapshot, ctx: Context) -> None:
        source = job.recipe.source
        commit = next((record.commit for record in run.sources if not record.dest), None)
        if source is None or commit is None:
            return
        try:
            if self.source and repository_around(self.source) and job.folder is None:  # a bundle's commit
                job = with_overrides(job, [f"source.rev={commit}"], self.source)
                source = job.recipe.source or source
            repository = Repository.at(ctx, source.git or source.path or "", job.access(ctx))
            repository.resolve("HEAD")
        except LabError as error:
            ctx.observer.note(f"Later commits cannot be read: {error.cause}")
            return
        if repository.commit_of(commit) and (later := later_commit(repository, commit)):
            ctx.observer.note("The repository has later commits. Looking for a fix")
            fix = find_fix(ctx, job, self.options, later)
            if fix.state == "not fixed" and (only := self.found.reproduction.only):
                sentence = (
                    f"Not known. {only} by itself still fails at {later}, but the build files may mend that."
                )
                fix = replace(fix, state="unknown", sentence=sentence)
            self.found.fix = fix

    def _workarounds(self, job: Job, run: Snapshot) -> None:
        self.ctx.observer.note("Looking for a way round")
        causes = self.found.causes.causes if self.found.causes else ()
        boundaries = {cause.axis.removeprefix("toolchain."): (cause.good, cause.bad) for cause in causes}
        thread = read_flags(self._report).mentioned if self._report else ()
        found = self.found.workarounds = []
        is_undone = False
        for cause in causes:  # whose good sides have mostly been run
            self.ctx.check_cancel()
            if passed := workarounds.with_settings(self.ctx, job, self.options, cause.sets):
                found.append(passed)
                is_undone |= cause.bad.count("-Werror=") > cause.good.count("-Werror=")
        if not is_undone:  # -Wno-error= would do the same as leaving that flag out
            self.ctx.check_cancel()
            found[:0] = filter(
                None, [workarounds.with_flags(self.ctx, job, run, self.options, boundaries, thread)]
            )
