"""A comparison of two runs, as plain data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from labs.model.findings import Diagnostic
from labs.model.snapshot import Snapshot, StoredFile

Clue = Literal["time", "order", "process-id", "lost-exports"]


class ChangedValue(Struct, frozen=True):
    """A value in the first run and in the second. None means that the run has no such thing."""

    name: str
    a: str | None
    b: str | None


def changes(a: Mapping[str, str], b: Mapping[str, str]) -> tuple[ChangedValue, ...]:
    return tuple(ChangedValue(name, a.get(name), b.get(name)) for name in {**a, **b} if a.get(name) != b.get(name))


class FileChanges(Struct, frozen=True, kw_only=True):
    """Paths under the work tree."""

    changed: tuple[str, ...] = ()
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()


class NewAndGone(Struct, frozen=True, kw_only=True):
    new: tuple[Diagnostic, ...] = ()
    gone: tuple[Diagnostic, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.new or self.gone)


class Detail(Struct, frozen=True):
    """One thing that changed inside a file, and what that points to."""

    text: str
    clue: Clue | None = None


class ChangedArtifact(Struct, frozen=True, kw_only=True):
    a: StoredFile
    b: StoredFile
    details: tuple[Detail, ...]

    @property
    def path(self) -> str:
        return self.a.path

    def has_clue(self, clue: Clue) -> bool:
        return any(detail.clue == clue for detail in self.details)


class Artifacts(Struct, frozen=True, kw_only=True):
    changed: tuple[ChangedArtifact, ...] = ()
    added: tuple[StoredFile, ...] = ()
    removed: tuple[StoredFile, ...] = ()
    identical: tuple[StoredFile, ...] = ()

    @property
    def differ(self) -> bool:
        return bool(self.changed or self.added or self.removed)

    @property
    def differ_only_in_process_id(self) -> bool:
        is_all = all(file.has_clue("process-id") for file in self.changed)
        return bool(self.changed) and is_all and not (self.added or self.removed)


class Log(Struct, frozen=True, kw_only=True):
    """A step's lines as they were printed, and as they are compared. A long log lacks its middle."""

    lines: tuple[str, ...] = ()
    normalised: tuple[str, ...] = ()
    left_out: int = 0


class LogDiff(Struct, frozen=True, kw_only=True):
    """`gone` and `new` index the lines that only one log has, in whatever order parallel jobs printed them."""

    step: str
    a: Log
    b: Log
    gone: tuple[int, ...]
    new: tuple[int, ...]


class RunDiff(Struct, frozen=True, kw_only=True):
    a: Snapshot
    b: Snapshot
    source: tuple[ChangedValue, ...]
    files: FileChanges
    tools: tuple[ChangedValue, ...]
    packages: tuple[ChangedValue, ...]
    settings: tuple[ChangedValue, ...]
    """The container, the tools' options and what is collected."""
    environment: tuple[ChangedValue, ...]
    commands: tuple[ChangedValue, ...]
    outcome: ChangedValue | None
    same_failure: bool | None
    """None unless both runs failed, and there is something to compare the failures by."""
    undecided: bool
    """Both failed silently and alike, which shows neither one failure nor two."""
    errors: NewAndGone
    warnings: NewAndGone
    tests: tuple[ChangedValue, ...]
    artifacts: Artifacts
    host: tuple[ChangedValue, ...]
    logs: tuple[LogDiff, ...]
    notes: tuple[str, ...]

    @property
    def inputs(self) -> dict[str, tuple[ChangedValue, ...]]:
        """The kinds of input that differ."""
        kinds = ("source", "tools", "packages", "settings", "environment", "commands")
        return {kind: getattr(self, kind) for kind in kinds if getattr(self, kind)}

    @property
    def results(self) -> list[str]:
        """The kinds of result that differ."""
        found = {
            "outcome": self.outcome,
            "errors": self.errors,
            "warnings": self.warnings,
            "tests": self.tests,
            "artifacts": self.artifacts.differ,
        }
        return [kind for kind, differs in found.items() if differs]

    @property
    def same(self) -> bool:
        """Hosts, timings and logs have no say: equal runs print other speeds, seeds and thread counts."""
        return not (self.inputs or self.results or self.undecided)
