"""The part of a run that depends on the container's operating system."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from labs.engines.engine import Engine
from labs.inputs.locker import Locker
from labs.jobs.job import Job, RunOptions
from labs.model.plan import Plan
from labs.model.recipe import Step
from labs.store.context import Context


class Target(Protocol):
    def engine(self) -> Engine:
        """Connect, once. It comes first in a run, so that one which cannot happen downloads nothing."""

    def resolve(self, locker: Locker) -> None:
        """Find each tool's exact version, and put it in the lock."""

    @property
    def versions(self) -> dict[str, str]:
        """Each tool's exact version, once resolved."""

    @property
    def identity(self) -> object:
        """Plain data for whatever decides the tools and is not in the lock or the recipe."""

    def fetch(self) -> None:
        """Get the tools into the store."""

    def check(self) -> dict[str, str]:
        """Make sure that each tool works and is the locked version, and give what each reports."""

    def plan(self, steps: Sequence[Step]) -> Plan:
        """After `fetch` and `check`."""

    def describe(self, steps: Sequence[Step], locker: Locker) -> list[tuple[str, str]]:
        """Titled sections for `--dry-run`. It resolves what it can, marks the rest, and installs nothing."""


def target_for(ctx: Context, job: Job, options: RunOptions) -> Target:
    if job.recipe.container.os == "windows":
        from labs.platforms.windows.backend import WindowsBackend

        return WindowsBackend(ctx, job, options)
    from labs.platforms.linux.backend import LinuxBackend

    return LinuxBackend(ctx, job, options)
