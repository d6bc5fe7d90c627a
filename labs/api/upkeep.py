"""`lab doctor` and `lab gc`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from labs.api.call import Call, Commands, Options, Sets, assignments
from labs.api.results.base import Result
from labs.model.errors import LabError, UsageError
from labs.model.units import parse_duration, parse_size

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from labs.doctor.checks import Check
    from labs.doctor.trial import TrialStage


class DoctorResult(Result, Struct, eq=False):
    ok: bool
    """Whether any engine works, no damage was found, and no stage failed."""
    checks: list[Check]
    stages: list[TrialStage]
    report: str | None

    @property
    def exit_status(self) -> int:
        return 0 if self.ok else LabError.exit_status


class GcResult(Result, Struct, eq=False):
    freed: int
    size: int
    removable: int
    runs_removed: int


def _tried(call: Call, ok: bool, checks: list[Check], sets: list[str]) -> DoctorResult:
    from labs.doctor.checks import configured_hosts
    from labs.doctor.trial import try_everything
    from labs.report.doctor import trial_markdown

    options = call.run_options()
    stages = try_everything(call.ctx, options, sets)
    urls = [host.url for host in configured_hosts(call.ctx, options.host).values()]
    statuses = {stage.status for stage in stages}
    ok = ok and "passed" in statuses and "failed" not in statuses
    return DoctorResult(ok, checks, stages, trial_markdown(checks, stages, urls))


class Upkeep(Commands):
    def doctor(
        self,
        *,
        store: bool = False,
        try_: bool = False,
        fix: bool = False,
        set: Sets = (),
        **options: Unpack[Options],
    ) -> DoctorResult:
        """Check what this machine can run.

        `store` also checks all that is stored, and drops what is damaged. `try_` builds and runs a tiny program on
        each engine, host and GPU; `set` changes its recipes. `fix` makes each advised change to this machine
        that the observer confirms.
        """
        from labs.doctor.checks import Check, check_machine
        from labs.store.audit import audit

        if set and not try_:
            raise UsageError("--set changes the recipes of --try.", "Add --try, or leave --set out.")
        with self._call(options) as call:
            checks = check_machine(call.ctx, call.options.get("host"), fix=fix)
            damage = (
                [Check(name="stored files", ok=False, detail=found) for found in audit(call.store)]
                if store
                else []
            )
            if store:
                checks += damage or [Check(name="stored files", ok=True, detail="none is damaged")]
            ok = not damage and any(check.ok and check.is_engine for check in checks)
            return _tried(call, ok, checks, assignments(set)) if try_ else DoctorResult(ok, checks, [], None)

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
        from labs.store.gc import GcPolicy, collect

        limit, age = parse_size(max_size) if max_size else None, 0 if all else parse_duration(unused_for)
        with self._call() as call:
            ctx = call.ctx
            cap = None if max_size else cap_of(call.store, self.settings)
            done = collect(call.store, GcPolicy(unused_for=age, max_size=limit, cap=cap, keep_runs=keep_runs))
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
