"""The values that the stages of a run hand on: resolve, provision, execute, record."""

from __future__ import annotations

import re

from msgspec import Struct

from labs.jobs.job import Job, RunExtension, RunOptions
from labs.model.errors import LabError, MissingDownload, Trouble, trouble_of
from labs.model.evidence import Crash, FailedCommand, ProgramUse
from labs.model.plan import Plan
from labs.model.snapshot import Status, StepResult, StoredFile, TestCase
from labs.platforms.backend import Backend


class Resolved(Struct, frozen=True, kw_only=True):
    job: Job
    """Frozen: its lock has just what it uses, and its sources are in the store, so no later edit changes it."""
    options: RunOptions
    backend: Backend
    extensions: tuple[RunExtension, ...]
    inputs: str
    """A digest of all that goes into the run."""


class Provisioned(Struct, frozen=True, kw_only=True):
    resolved: Resolved
    plan: Plan
    reported: dict[str, str]
    """What each tool answered when it was asked its version."""

    @property
    def tools(self) -> dict[str, str]:
        """Each tool's version: the lock's or, where that has none, the one that it reports."""
        versions = self.resolved.backend.versions
        return {name: version or _version_in(self.reported.get(name, "")) for name, version in versions.items()}


class Executed(Struct, frozen=True, kw_only=True):
    status: Status
    reason: str = ""
    trouble: Trouble | None = None
    steps: tuple[StepResult, ...] = ()
    tests: tuple[TestCase, ...] = ()
    artifacts: tuple[StoredFile, ...] = ()
    programs: tuple[ProgramUse, ...] | None = None
    failed_commands: tuple[FailedCommand, ...] = ()
    crashes: tuple[Crash, ...] = ()
    crash_files: tuple[StoredFile, ...] = ()
    unrecorded: tuple[str, ...] = ()
    missing_download: MissingDownload | None = None
    """What the failed step asked for and did not get."""
    notes: tuple[str, ...] = ()
    host: dict[str, str] = {}

    @classmethod
    def ended_by(cls, error: BaseException) -> Executed:
        """The result of a run that the lab's own trouble, or an interrupt, cut short."""
        if isinstance(error, MissingDownload):
            return cls(status="error", reason=str(error), unrecorded=error.urls)
        if isinstance(error, LabError | OSError):
            return cls(status="error", reason=str(error), trouble=trouble_of(error))
        return cls(status="interrupted")


def _version_in(reported: str) -> str:
    found = re.search(r"\d+(\.\d+)+", reported)
    return found[0] if found else reported or "unknown"
