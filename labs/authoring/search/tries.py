"""Running one version of a recipe after another, on the same sources, and reading why each failed."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from labs.authoring.watching import Watch, looked_for
from labs.dependencies.evidence import Evidence, read_evidence
from labs.dependencies.remedies import Remedies
from labs.executors.choice import LocalExecutor
from labs.jobs.job import Job, RunExtension, RunOptions
from labs.jobs.loading import job_from_text
from labs.model.errors import LabError
from labs.model.evidence import FailedCommand
from labs.model.lock import EMPTY_LOCK
from labs.model.recipe import Recipe
from labs.model.snapshot import Snapshot
from labs.platforms.features import Feature, supports
from labs.runner.extensions.ccache import CompilerCache
from labs.runner.extensions.one_compile import RecordCompile
from labs.runner.keep_going import KeepGoing, run_to_verdict
from labs.runner.lock_file import add_to_lock
from labs.runner.recording import run_recording
from labs.runner.resolve import freeze_sources, resolve
from labs.runner.verdict import signature
from labs.store import cache, runs
from labs.store.context import Context
from labs.trials.batch import Batch
from labs.trials.failure import Failure, is_deterministic

_MOST_REPEATS, _PATIENCE_SECONDS = 9, 60


class Try(Struct, frozen=True):
    """One run of a search, with what its failure shows."""

    snapshot: Snapshot
    evidence: Evidence
    remedies: Remedies
    tree: Path
    """The work tree, if the run failed or has a `compile`, and the store still has it."""
    compile: FailedCommand | None = None
    """The command that compiled the search's `unit`, if the run came to that."""

    @property
    def passed(self) -> bool:
        return self.snapshot.status == "passed"

    @property
    def is_settled(self) -> bool:
        """Whether it passed, or failed as its [expect] says."""
        return self.passed or self.snapshot.verdict == "reproduced"

    @property
    def is_trouble(self) -> bool:
        """Whether it ended for a reason that is not the project's. A package may make a download needless."""
        return self.snapshot.status not in ("passed", "failed") and not self.snapshot.unrecorded

    @property
    def steps_passed(self) -> int:
        return sum(step.status == "passed" for step in self.snapshot.steps)

    @property
    def failure(self) -> Hashable:
        """A value that two tries share if they failed alike."""
        errors = frozenset((error.file, error.message) for error in self.snapshot.errors)
        return tuple(self.snapshot.unrecorded) or self.evidence.stop or errors or self.evidence.lacks


class Tries:
    """Runs versions of the recipe at `path`. The sources are read once, and each tool is resolved once."""

    def __init__(
        self,
        ctx: Context,
        path: Path,
        options: RunOptions,
        *,
        variant: str | None = None,
        record: bool = False,
        resumes: bool = False,
        is_plain: bool = False,
        adapt: Callable[[Job], Job] = lambda job: job,
    ) -> None:
        """With `record`, the steps' downloads are let through and locked. With `resumes`, an earlier search's
        run of the same inputs stands in for a new one. With `is_plain`, nothing is added to watch a try or to
        speed it up. `adapt` adds to each job what its text cannot say.
        """
        self.ctx, self.path, self.options, self.variant = ctx, path, options, variant
        self.record, self.resumes, self.is_plain, self.adapt = record, resumes, is_plain, adapt
        self.inspect: Callable[[Path], None] = lambda tree: None
        """Is given each new try's work tree."""
        self.unit: str | None = None
        """A source file whose compile each try records."""
        self.batch = Batch(ctx, LocalExecutor(ctx, 1))
        self._lock = EMPTY_LOCK

    def job(self, text: str) -> Job:
        job = self.adapt(replace(job_from_text(text, self.path, self.variant), lock_path=None))
        job = self.batch.freeze(replace(job, lock=job.lock.adding(self._lock.entries)), self.options)
        return freeze_sources(self.ctx, job, self.options)  # which raises if they could not be read

    def run(self, text: str, label: tuple[str, ...] = (), *, uses_cache: bool = True) -> Try:
        """Run a recipe's text. `label` tells the try from the others in `lab runs`."""
        job, paths = replace(self.job(text), sets=label), list[str]()

        def inspect(tree: Path) -> None:
            paths.extend(looked_for(tree))
            self.inspect(tree)

        compiles: list[FailedCommand] = []
        extensions = () if self.is_plain else self._extensions(job, inspect, compiles.append)
        kept = (each for each in extensions if uses_cache or not isinstance(each, CompilerCache))
        options = replace(self.options, extensions=tuple(kept))
        snapshot, evidence = self._earlier(job, options) or (None, None)
        if snapshot is None or evidence is None:
            snapshot = run_recording(self.ctx, job, options) if self.record else self.batch.run(job, options)
            evidence = self._evidence(snapshot, paths)
            for command in compiles:
                cache.put(self.ctx.store, "tries", f"{snapshot.id}-compile", command)
        self._lock = self._lock.adding(snapshot.lock.entries)
        remedies = Remedies(self.ctx, job.recipe, snapshot.lock)
        recorded = cache.get(self.ctx.store, "tries", f"{snapshot.id}-compile", FailedCommand)
        return Try(snapshot, evidence, remedies, runs.work_tree(self.ctx.store, snapshot), recorded)

    def plain_run(self, job: Job) -> Snapshot:
        """Run a job as `lab run` would, with nothing added to watch it or to speed it up."""
        for earlier in self._earlier_runs(job, self.options):
            if earlier.as_expected or earlier.status == "passed":
                return earlier
        return run_to_verdict(self.ctx, job, self.options)

    def stand_in(self, tried: Snapshot, job: Job) -> bool:
        """Let a failed try count as a plain run of the job, if it did the same and no cache or luck had a say."""

        def work(recipe: Recipe) -> Recipe:
            return replace(recipe, steps=recipe.steps[: len(tried.steps)], expect=None)

        is_cached = any(program.cached for program in tried.programs or ())
        if is_cached or work(tried.recipe) != work(job.recipe):
            return False
        if not is_deterministic(Failure(job.recipe.expect).within(signature(self.ctx.store, tried))):
            return False
        self.batch.remember(self.batch.key(resolve(self.ctx, job, self.options)), [tried])
        return True

    def run_to_failure(self, job: Job) -> Snapshot:
        """A plain run of a job that is known to fail. If it passes, it may be flaky, so it is tried again."""
        run = self.plain_run(job)
        for _ in range(min(_MOST_REPEATS, 1 + int(_PATIENCE_SECONDS / max(run.seconds, 1)))):
            if run.status != "passed":
                break
            self.ctx.observer.note("It passed. Trying it again, in case it is flaky")
            run = run_to_verdict(self.ctx, job, self.options)
        return run

    def _extensions(
        self, job: Job, inspect: Callable[[Path], None], found: Callable[[FailedCommand], None]
    ) -> list[RunExtension]:
        wanted: list[tuple[Feature, RunExtension]] = [
            (Feature.KEEP_GOING, KeepGoing(note="")),
            (Feature.PACKAGES, Watch(inspect=inspect)),
        ]
        if not job.recipe.container.ccache:
            wanted.append((Feature.COMPILER_CACHE, CompilerCache()))
        if self.unit:
            wanted.append((Feature.REPLAYED_COMMANDS, RecordCompile(source=self.unit, found=found)))
        return [extension for feature, extension in wanted if supports(job.recipe, feature)]

    def _evidence(self, snapshot: Snapshot, paths: list[str]) -> Evidence:
        store = self.ctx.store
        steps = () if snapshot.status == "passed" else snapshot.steps
        logs = [runs.log_path(store, snapshot, step) for step in steps]
        evidence = read_evidence(logs, runs.work_tree(store, snapshot), paths, snapshot.unrecorded)
        if self.resumes and snapshot.status in ("passed", "failed"):  # the work tree may be gone by then
            cache.put(store, "tries", snapshot.id, evidence)
        return evidence

    def _earlier(self, job: Job, options: RunOptions) -> tuple[Snapshot, Evidence] | None:
        for snapshot in self._earlier_runs(job, options):
            if evidence := cache.get(self.ctx.store, "tries", snapshot.id, Evidence):
                return snapshot, evidence
        return None

    def _earlier_runs(self, job: Job, options: RunOptions) -> list[Snapshot]:
        """Those of the same commits. Another with the same files would send a search into the wrong history."""
        if self.resumes:
            with contextlib.suppress(LabError):  # the run itself will say why
                resolved = resolve(self.ctx, job, options)
                commits = [source.commit for source in resolved.job.stored]
                return [run for run in self.batch.earlier(resolved) if [s.commit for s in run.sources] == commits]
        return []

    def save_lock(self, last: Try) -> None:
        if last.snapshot.inputs:
            add_to_lock(self.ctx, self.path.resolve().with_suffix(".lock"), last.snapshot.lock)
