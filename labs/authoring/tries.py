"""Running one version of a recipe after another, on the same sources, and reading why each failed."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from labs.authoring.watching import Watch, looked_for
from labs.dependencies.evidence import Evidence, read_evidence
from labs.dependencies.remedies import Remedies
from labs.jobs.job import Job, RunOptions
from labs.jobs.loading import job_from_text
from labs.model.snapshot import Snapshot
from labs.runner.keep_going import KeepGoing
from labs.runner.lock_file import add_to_lock
from labs.runner.recording import run_recording
from labs.runner.resolve import freeze_sources
from labs.runner.run import run
from labs.store import runs
from labs.store.context import Context


@dataclass(frozen=True)
class Try:
    snapshot: Snapshot
    evidence: Evidence
    remedies: Remedies
    tree: Path
    """The work tree, if the run failed and the store still has it."""

    @property
    def passed(self) -> bool:
        return self.snapshot.status == "passed"

    @property
    def is_settled(self) -> bool:
        """Whether it passed, or failed as its [expect] says."""
        return self.passed or self.snapshot.verdict == "reproduced"

    @property
    def is_complete(self) -> bool:
        """A build that goes past its first error may show the expected one, and still lack something else."""
        expect = self.snapshot.recipe.expect
        lacks_more = not self.passed and expect and expect.error and self.remedies.certain(self.evidence)
        return self.is_settled and not lacks_more

    @property
    def is_trouble(self) -> bool:
        """Whether it ended for a reason that is not the project's. A package may make a download needless."""
        return self.snapshot.status not in ("passed", "failed") and not self.snapshot.unrecorded

    @property
    def steps_passed(self) -> int:
        return sum(step.status == "passed" for step in self.snapshot.steps)

    def differs_from(self, other: Try) -> bool:
        """That a complaint has gone is not enough, since the build may have gone on from it."""
        if other.snapshot.verdict != self.snapshot.verdict:
            return other.snapshot.verdict != "reproduced"
        is_new = set(self.evidence.lacks) - set(other.evidence.lacks)
        is_same = (self.steps_passed, self.failure) == (other.steps_passed, other.failure)
        return self.passed or bool(is_new) or not is_same

    @property
    def failure(self) -> Hashable:
        errors = frozenset((error.file, error.message) for error in self.snapshot.errors)
        return tuple(self.snapshot.unrecorded) or self.evidence.stop or errors or self.evidence.lacks


class Tries:
    def __init__(
        self, ctx: Context, path: Path, options: RunOptions, *, variant: str | None = None, record: bool = False
    ) -> None:
        """`path` is where the recipe is kept. With `record`, the steps' downloads are let through and locked."""
        self.ctx, self.path, self.options, self.variant, self.record = ctx, path, options, variant, record
        self.inspect: Callable[[Path], None] = lambda tree: None
        """Is given each try's work tree."""
        self.refuted: set[Hashable] = set()
        """Packages with the failure that they left as it was, so that another way to build need not try them."""
        self._frozen: Job | None = None

    def job(self, text: str) -> Job:
        """The sources are read once, and each tool is resolved once."""
        job = replace(job_from_text(text, self.path, self.variant), lock_path=None)
        job = job.holding(self._frozen) if self._frozen else job
        self._frozen = freeze_sources(self.ctx, job, self.options)
        return self._frozen

    def run(self, text: str) -> Try:
        job, paths = self.job(text), list[str]()

        def inspect(tree: Path) -> None:
            paths.extend(looked_for(tree))
            self.inspect(tree)

        options = replace(self.options, extensions=(KeepGoing(note=""), Watch(inspect=inspect)))
        # Its packages tell a try from the others in `lab runs`.
        packages = ",".join(job.recipe.container.apt)
        labelled = replace(job, sets=(f"apt={packages}",) if packages else ())
        snapshot = (run_recording if self.record else run)(self.ctx, labelled, options)
        self._frozen = replace(job, lock=job.lock.adding(snapshot.lock.entries))
        store = self.ctx.store
        logs = (
            []
            if snapshot.status == "passed"
            else [runs.log_path(store, snapshot, step) for step in snapshot.steps]
        )
        tree = runs.work_tree(store, snapshot)
        evidence = read_evidence(logs, tree, paths, snapshot.unrecorded)
        return Try(snapshot, evidence, Remedies(self.ctx, job.recipe, snapshot.lock), tree)

    def save_lock(self, last: Try) -> None:
        if last.snapshot.inputs:
            add_to_lock(self.ctx, self.path.resolve().with_suffix(".lock"), last.snapshot.lock)
