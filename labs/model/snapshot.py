"""The record of one run. Every later release must read it, so new fields need defaults."""

from __future__ import annotations

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from labs.model.errors import Trouble, UsageError
from labs.model.evidence import Crash, FailedCommand, ProgramUse
from labs.model.findings import Diagnostic, Hint, TestCounts
from labs.model.lock import Commit, Lock
from labs.model.recipe import Recipe, Sha256
from labs.model.recipe_file import check_format
from labs.model.units import format_duration, format_size

SNAPSHOT_FORMAT = 1

Status = Literal["passed", "failed", "timeout", "out-of-memory", "interrupted", "error"]
Verdict = Literal["reproduced", "different-failure", "not-reproduced"]

FAILURES: tuple[Status, ...] = ("failed", "timeout", "out-of-memory")
"""The statuses that are the project's own. `error` and `interrupted` say nothing about it."""


class Record(Struct, frozen=True, kw_only=True):
    pass


class StoredFile(Record, frozen=True, kw_only=True):
    """A file whose content is in the store's objects."""

    path: str
    sha256: Sha256
    size: int


class GitTag(Record, frozen=True, kw_only=True):
    name: str
    distance: Annotated[int, Meta(ge=0, le=2_000_000)]
    """In commits, as `git describe` counts them."""
    is_annotated: bool


class GitFacts(Record, frozen=True, kw_only=True):
    """What a build may ask git about its source's commit. It is all that is kept of the history."""

    date: Annotated[str, Meta(pattern=r"^\d{1,12} [+-]\d{4}$(?!\n)")]
    count: Annotated[int, Meta(ge=1)]
    abbrev: Annotated[int, Meta(ge=4, le=64)]
    tags: Annotated[tuple[GitTag, ...], Meta(max_length=100)] = ()
    branch: str = ""
    is_dirty: bool = False


class SourceRecord(Record, frozen=True, kw_only=True):
    """The exact files placed at `dest` under the work tree: `base` with `patches` applied gives `tree`."""

    dest: str
    base: Sha256
    tree: Sha256
    patches: tuple[StoredFile, ...] = ()
    commit: Commit | None = None
    submodules: dict[str, Commit] = {}
    recorded_submodules: dict[str, Commit] = {}
    """For each submodule that is not at the commit which its parent records, the recorded one."""
    is_file: bool | msgspec.UnsetType = msgspec.UNSET
    """Whether the tree is one file, which goes into the folder that `dest` is in."""
    git: GitFacts | msgspec.UnsetType = msgspec.UNSET
    edited: dict[str, Annotated[int, Meta(ge=-1, le=10**6)]] | msgspec.UnsetType = msgspec.UNSET
    """The files that were edited in the user's folder, each with its place in the order of editing.

    An untracked file that was taken along to another commit has -1, and is older than that commit's own.
    """


class StepRepeats(Record, frozen=True, kw_only=True):
    """How often a step failed and passed, when it was run many times on one build."""

    failed: int
    passed: int


class StepResult(Record, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    status: Status
    exit_code: int | None
    started: float
    """Seconds after the run began."""
    seconds: float
    peak_memory: int | None
    log: Annotated[str, Meta(pattern=r"^logs/[\w-]+\.log$(?!\n)")]
    """Relative to the run's folder."""
    line: int | None = None
    """For a failed step, the line of its script that ended it, from 1."""
    command: str = ""
    """The text of that line."""
    inner_command: str = ""
    """If the step failed without a word, the line of a makefile or bash script at which it did."""
    tests: TestCounts | None = None
    """What the test runners in it reported. None if no runner that lab knows did."""
    repeats: StepRepeats | None = None

    @property
    def summary(self) -> str:
        """One line, such as "build: failed (exit status 2, 1.5 s, 23 MiB)"."""
        details = [f"exit status {self.exit_code}"] if self.exit_code else []
        details.append(format_duration(self.seconds))
        details += [format_size(self.peak_memory)] if self.peak_memory else []
        return f"{self.name}: {self.status} ({', '.join(details)})"


class TestCase(Record, frozen=True, kw_only=True):
    __test__ = False

    name: str
    status: Literal["passed", "failed", "skipped"]
    suite: str = ""
    message: str = ""


class Snapshot(Record, frozen=True, kw_only=True):
    format: int = SNAPSHOT_FORMAT
    id: Annotated[str, Meta(pattern=r"^[0-9a-f]{12}$(?!\n)")]
    created: Annotated[str, Meta(pattern=r"^[\dT:.+-]+$(?!\n)")]
    """UTC, in ISO 8601."""
    seconds: float
    name: str
    """As in "zfp" or "zfp-cuda-win:fixed"."""
    sets: tuple[str, ...] = ()
    until: str | None = None
    status: Status
    verdict: Verdict | None = None
    reason: str = ""
    """Why the status is what it is, where no step's exit code says so."""
    trouble: Trouble | None = None
    engine: str
    recipe: Recipe
    recipe_text: str = ""
    lock: Lock
    sources: tuple[SourceRecord, ...] = ()
    inputs: Sha256 | None = None
    """A digest of all that went in: runs that share it were asked to do the same."""
    tools: dict[str, str] = {}
    reported: dict[str, str] = {}
    """What each tool answered when it was asked its version."""
    env: dict[str, str] = {}
    host: dict[str, str] = {}
    steps: tuple[StepResult, ...] = ()
    """Those that were started."""
    errors: tuple[Diagnostic, ...] = ()
    hints: tuple[Hint, ...] = ()
    tests: tuple[TestCase, ...] = ()
    artifacts: tuple[StoredFile, ...] = ()
    programs: tuple[ProgramUse, ...] | None = None
    """The compilers and build tools that the run had, and how often each ran. None if they were not watched."""
    failed_commands: tuple[FailedCommand, ...] = ()
    """The compiles and links that failed in the failed step, in the order in which they ended."""
    crashes: tuple[Crash, ...] = ()
    crash_files: tuple[StoredFile, ...] = ()
    """What a compiler that crashed wrote for its bug tracker."""
    incremental: bool = False
    """It began in an earlier run's work tree, so it is no evidence of what a clean build does."""
    unrecorded: tuple[str, ...] = ()
    """The URLs that a step asked for, and the lock does not hold."""
    notes: tuple[str, ...] = ()
    bundle: Sha256 | None = None
    """Set for a run that was read from a bundle: a stranger's word, which is never evidence."""

    @property
    def failed_step(self) -> StepResult | None:
        """The step that a failure belongs to: the last one, also when only its JUnit results failed."""
        return self.steps[-1] if self.steps and self.status in FAILURES else None

    @property
    def failed_tests(self) -> tuple[str, ...]:
        return tuple(test.name for test in self.tests if test.status == "failed")

    @property
    def test_counts(self) -> dict[str, int]:
        """The number of tests by status: from the JUnit results or, without any, the runners' summaries."""
        statuses = ("passed", "failed", "skipped")
        if self.tests:
            return {status: sum(test.status == status for test in self.tests) for status in statuses}
        return {status: sum(getattr(step.tests, status, 0) for step in self.steps) for status in statuses}

    @property
    def tests_ran(self) -> int:
        """How many tests are known to have run. A project's own harness may have run more."""
        return self.test_counts["passed"] + self.test_counts["failed"]

    @property
    def as_expected(self) -> bool:
        return self.verdict == "reproduced" if self.verdict else self.status == "passed"

    @property
    def objects(self) -> set[str]:
        """The store's objects that this names directly; the trees among them name more."""
        files = [
            *self.artifacts,
            *self.crash_files,
            *(patch for source in self.sources for patch in source.patches),
        ]
        return self.trees | {file.sha256 for file in files}

    @property
    def trees(self) -> set[str]:
        return {tree for source in self.sources for tree in (source.base, source.tree)}


class _Format(Struct):
    format: int


def decode_snapshot(data: bytes, label: str) -> Snapshot:
    try:
        check_format({"format": msgspec.json.decode(data, type=_Format).format}, SNAPSHOT_FORMAT, label)
        return msgspec.json.decode(data, type=Snapshot)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"{label} is damaged: {error}") from error
