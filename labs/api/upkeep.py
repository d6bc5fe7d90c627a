"""`lab doctor` and `lab gc`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from labs.api.call import Commands, Options
from labs.api.results.base import Result
from labs.model.errors import LabError
from labs.model.units import parse_duration, parse_size

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from labs.doctor.checks import Check


@dataclass(frozen=True)
class DoctorResult(Result):
    ok: bool
    """Whether any engine works, and no damage was found."""
    checks: list[Check]

    @property
    def exit_status(self) -> int:
        return 0 if self.ok else LabError.exit_status


@dataclass(frozen=True)
class GcResult(Result):
    freed: int
    size: int
    removable: int
    runs_removed: int


class Upkeep(Commands):
    def doctor(self, *, store: bool = False, **options: Unpack[Options]) -> DoctorResult:
        """Check what this machine can run. `store` also checks all that is stored, and drops what is damaged."""
        from labs.doctor.checks import Check, check_machine
        from labs.store.audit import audit

        with self._call(options) as call:
            checks = check_machine(call.ctx, call.options.get("host"))
            damage = (
                [Check(name="stored files", ok=False, detail=found) for found in audit(call.store)]
                if store
                else []
            )
            if store:
                checks += damage or [Check(name="stored files", ok=True, detail="none is damaged")]
        return DoctorResult(not damage and any(check.ok and check.is_engine for check in checks), checks)

    def gc(
        self,
        *,
        all: bool = False,
        unused_for: str = "30d",
        max_size: str | None = None,
        keep_runs: int | None = None,
        docker: bool = False,
        host: str | None = None,
    ) -> GcResult:
        """Free disk. Snapshots stay unless `keep_runs` is given, and live runs are never disturbed."""
        from labs.store.cap import cap_of
        from labs.store.gc import Policy, collect

        limit, age = parse_size(max_size) if max_size else None, 0 if all else parse_duration(unused_for)
        with self._call() as call:
            ctx = call.ctx
            cap = None if max_size else cap_of(call.store, self.settings)
            done = collect(call.store, Policy(unused_for=age, max_size=limit, cap=cap, keep_runs=keep_runs))
            if docker or host:
                from labs.engines.choice import named_host
                from labs.engines.docker.daemon import Daemon
                from labs.engines.docker.transfer import remove_kept

                daemon = Daemon(ctx, named_host(ctx, host))
                daemon.sweep()
                ctx.observer.note(f"Removed {remove_kept(daemon)} images and volumes from Docker.")
        if limit is not None and done.size > limit:
            ctx.observer.warn(
                f"The store is still over {max_size}: snapshots and live runs hold the rest. See --keep-runs."
            )
        return GcResult(done.freed, done.size, done.removable, done.runs_removed)
