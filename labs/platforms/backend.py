"""The part of a run that depends on the container's operating system."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from labs.engines.engine import Engine
from labs.inputs.locker import Locker
from labs.model.plan import Plan, StoredTree
from labs.model.recipe import Step
from labs.model.snapshot import SourceRecord

Sections = list[tuple[str, str]]
"""Titles and texts, for `--dry-run`."""


class Backend(Protocol):
    """Serves one job. The runner's stages call `resolve`, `fetch` and `provision`, in that order."""

    def engine(self) -> Engine:
        """Connect, once. It comes first in a run, so that one which cannot happen downloads nothing."""

    def resolve(self, locker: Locker) -> None:
        """Find each tool's exact version, and put it in the lock."""

    def resolve_elsewhere(self, locker: Locker) -> None:
        """For `lab lock`: add or keep the entries that the job needs on other engines."""

    @property
    def versions(self) -> dict[str, str]:
        """Each tool's exact version, once resolved."""

    @property
    def identity(self) -> object:
        """Plain data for whatever decides the tools and is not in the lock or the recipe."""

    def stored_tree(self, sources: Sequence[SourceRecord]) -> StoredTree | None:
        """Check the sources' file names. Returns the work tree if the engine reads it from the store."""

    def fetch(self) -> None:
        """Get the tools into the store."""

    def provision(self) -> tuple[Plan, dict[str, str]]:
        """Check that each tool works and is the locked version. Returns the plan, and what each tool reports."""

    def describe(self, locker: Locker) -> Sections:
        """Resolve what can be, mark the rest, and install nothing."""


def step_title(step: Step, shell: str) -> str:
    details = [shell, *([f"timeout {step.timeout}"] if step.timeout else []), *(["GPU"] if step.gpu else [])]
    return f"Step {step.name} ({', '.join(details)})"


def listed(values: Mapping[str, object], between: str) -> str:
    return "\n".join(f"{name}{between}{value}" for name, value in values.items())
